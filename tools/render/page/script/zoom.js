// A zoom is a set of stacks: those of some groups that begin, or end, with some functions. So it
// outlasts a change of the filters, the span, the grouping or the direction. The part of it that
// the tree has boxes for leads to the focus, and the rest narrows the root.
import {change} from './address.js';
import {memo} from './memo.js';
import {facets, facetText, functions, rows, stacks} from './profile.js';
import {setsWith} from './selection.js';
import {functionAt, lineageOf, Tree} from './tree.js';

/**
 * @typedef {import('./tree.js').Box} Box
 * @typedef {import('./view.js').Choices} Choices
 * @typedef {import('./selection.js').Selection} Selection
 */

const FNV_PRIME = 16777619;

/** @type {Map<number, number>} */
const functionHashes = new Map();

/** @param {number} func */
function hashOfFunction(func) {
  if (!functionHashes.has(func)) {
    const letters = [...functions[func].name];
    functionHashes.set(
        func, letters.reduce((hash, c) => Math.imul(hash ^ c.codePointAt(0), FNV_PRIME), 1));
  }
  return functionHashes.get(func);
}

/**
 * What the address calls a path of functions: "DEPTH.HASH.NAME". It is short however deep the path
 * is, and holds in another profile of the program, as when `serve` is reloaded.
 * @param {number[]} path
 */
function nameOfPath(path) {
  const hash = path.reduce((sum, func) => Math.imul(sum ^ hashOfFunction(func), FNV_PRIME), 1);
  return `${path.length}.${(hash >>> 0).toString(36)}.${functions[path[path.length - 1]].name}`;
}

/** @type {(name: ?string, fromLeaf: boolean) => number[]} Empty if no stack has it. */
function findPath(name, fromLeaf) {
  const [, depth, last] = /^([1-9]\d{0,5})\.\w+\.(.*)$/s.exec(name || '') || [];
  for (let stack = 0; depth && stack < stacks.count; stack++) {
    const func = functionAt(stack, Number(depth) - 1, fromLeaf);
    if (func < 0 || functions[func].name !== last) continue;
    const path = Array.from({length: Number(depth)}, (_, i) => functionAt(stack, i, fromLeaf));
    if (nameOfPath(path) === name) return path;
  }
  return [];
}

const findRoots = memo((/** @type {?string} */ name) => findPath(name, false));
const findLeaves = memo((/** @type {?string} */ name) => findPath(name, true));

/** @type {(groups: Choices, roots: number[], leaves: number[]) => (row: number) => boolean} */
function zoomTest(groups, roots, leaves) {
  const isInGroups = setsWith(groups);
  return (row) => isInGroups[rows.sets[row]] === 1 &&
      roots.every((func, i) => functionAt(rows.stacks[row], i, false) === func) &&
      leaves.every((func, i) => functionAt(rows.stacks[row], i, true) === func);
}

/** @type {(groups: Choices, roots: number[], leaves: number[]) => string} */
function zoomText(groups, roots, leaves) {
  const words = [...groups].map(([f, value]) => `in ${value < 0 ? f.title : facetText(f, value)}`);
  if (roots.length) words.push(`under ${functions[roots[roots.length - 1]].name}`);
  if (leaves.length) words.push(`ending in ${functions[leaves[0]].name}`);
  return words.join(' ');
}

/** @type {number[]} */
const NO_PATH = [];

const growTree = memo(
    /**
     * @param {Selection} selection
     * @param {?import('./profile.js').Facet} group
     * @param {boolean} isInverted
     * @param {string} width
     * @param {number[]} roots
     * @param {number[]} leaves
     * @param {...number} values For each facet, the root's value of it, if it has one.
     */
    (selection, group, isInverted, width, roots, leaves, ...values) => {
      /** @type {Choices} */
      const groups = new Map(facets.flatMap((f, i) => values[i] === null ? [] : [[f, values[i]]]));
      const text = zoomText(groups, roots, leaves);
      const kept = text ? selection.rows.filter(zoomTest(groups, roots, leaves)) : selection.rows;
      return new Tree(
          selection, {rows: kept, text: `all ${text}`.trim()}, {group, isInverted, width});
    });

/** The text is such as "in nginx: worker under ngx_http_handler", or "" if there is no zoom. */
const describeZoom = memo((/** @type {Choices} */ groups, roots, leaves) => {
  return {text: zoomText(groups, roots, leaves), holds: zoomTest(groups, roots, leaves)};
});

/** @type {(tree: Tree, path: number[], value?: number) => Box} */
const findFocus =
    memo((tree, path, value) => tree.descend(value === undefined ? path : [value, ...path]));

/**
 * @param {import('./view.js').View} view
 * @param {Selection} selection
 */
export function applyZoom(view, selection) {
  const {group, isInverted, zoomedGroups} = view;
  const paths = [findRoots(view.zoomedRoots), findLeaves(view.zoomedLeaves)];
  const [roots, leaves] = paths.map((path) => path.length ? path : NO_PATH);
  // Under groups of which none is chosen, the path is in many places.
  const hasBox = !group || zoomedGroups.has(group);
  const tree = growTree(
      selection, group, isInverted, view.width, hasBox && !isInverted ? NO_PATH : roots,
      hasBox && isInverted ? NO_PATH : leaves,
      ...facets.map((f) => f !== group && zoomedGroups.has(f) ? zoomedGroups.get(f) : null));
  const path = isInverted ? leaves : roots;
  return {
    tree,
    focus: findFocus(tree, hasBox ? path : NO_PATH, zoomedGroups.get(group)),
    zoom: describeZoom(zoomedGroups, roots, leaves),
    isZoomLost:
        Boolean((view.zoomedRoots && !roots.length) || (view.zoomedLeaves && !leaves.length)),
  };
}

/** The changes to the address that take every zoom away. */
export const NO_ZOOM = Object.fromEntries(
    ['zoom', 'zoom-leaves', ...facets.map(({key}) => `zoom.${key}`)].map((key) => [key, null]));

/** @type {(tree: Tree, box: Box) => void} */
export function zoomTo(tree, box) {
  if (!box.parent) return change(NO_ZOOM);
  const keys = lineageOf(box).slice(1).map(({key}) => key);
  /** @type {Object<string, ?string>} */
  const changes = {};
  if (tree.group) changes[`zoom.${tree.group.key}`] = tree.group.values[keys.shift()] || '';
  changes[tree.isInverted ? 'zoom-leaves' : 'zoom'] = keys.length ? nameOfPath(keys) : null;
  change(changes);
}
