// The boxes of the graph. A box lists its rows, and gets its children when they are first asked
// for, so the work follows what is on the screen.
import {facetText, functions, rows, stacks, valueOfRow} from './profile.js';
import {addRow} from './selection.js';

/**
 * @typedef {object} Box
 * @property {?Box} parent
 * @property {number} depth
 * @property {number} key Its function, or its group's value.
 * @property {number} func -1 for the root and for a group.
 * @property {string} text
 * @property {number[]} rows
 * @property {number} after
 * @property {number} before
 * @property {number} self Of `after`, what no child has. Set with `children`.
 * @property {?Box[]} children
 */

/**
 * The function `index` frames from a stack's root or leaf, or -1 if it has too few.
 * @type {(stack: number, index: number, fromLeaf: boolean) => number}
 */
export function functionAt(stack, index, fromLeaf) {
  const start = stacks.starts[stack];
  const end = stacks.starts[stack + 1];
  if (start + index >= end) return -1;
  return stacks.functions[fromLeaf ? end - 1 - index : start + index];
}

/** @type {(parent: ?Box, key: number, func: number, text: string) => Box} */
function makeBox(parent, key, func, text) {
  const depth = parent ? parent.depth + 1 : 0;
  return {parent, depth, key, func, text, rows: [], after: 0, before: 0, self: 0, children: null};
}

/** @type {(box: Box) => Box[]} From the root down to the box itself. */
export function lineageOf(box) {
  const lineage = [];
  for (let next = box; next; next = next.parent) lineage.push(next);
  return lineage.reverse();
}

export class Tree {
  /**
   * @param {import('./selection.js').Selection} selection
   * @param {{rows: number[], text: string}} top What the root holds, and is called.
   * @param {{group: ?import('./profile.js').Facet, isInverted: boolean, width: string}} shape
   */
  constructor(selection, top, {group, isInverted, width}) {
    this.selection = selection;
    this.group = group;
    this.isInverted = isInverted;
    this.width = selection.before ? width : 'after';
    this.root = makeBox(null, -1, -1, top.text);
    this.root.rows = top.rows;
    for (const row of top.rows) addRow(this.root, selection, row);
  }

  /** @param {Box} box */
  weightOf(box) {
    return (this.width === 'before' ? 0 : box.after) + (this.width === 'after' ? 0 : box.before);
  }

  /** @type {(parent: Box, key: number) => Box} */
  makeChild(parent, key) {
    if (!this.group || parent.parent) return makeBox(parent, key, key, functions[key].name);
    return makeBox(parent, key, -1, key < 0 ? this.group.title : facetText(this.group, key));
  }

  /** @type {(box: Box) => Box[]} The widest first. */
  childrenOf(box) {
    if (box.children) return box.children;
    const index = box.depth - (this.group ? 1 : 0);
    /** @type {Map<number, Box>} */
    const byKey = new Map();
    for (const row of box.rows) {
      const key = index < 0 ? valueOfRow(this.group, row) :
                              functionAt(rows.stacks[row], index, this.isInverted);
      if (key < 0) {
        box.self += this.selection.after[row];
        continue;
      }
      let child = byKey.get(key);
      if (!child) byKey.set(key, child = this.makeChild(box, key));
      child.rows.push(row);
      addRow(child, this.selection, row);
    }
    box.children = [...byKey.values()].sort((a, b) => this.weightOf(b) - this.weightOf(a));
    return box.children;
  }

  /**
   * The box that `keys` lead to from the root. It is empty if the selection has nothing there.
   * @param {number[]} keys
   */
  descend(keys) {
    return keys.reduce(
        (box, key) =>
            this.childrenOf(box).find((child) => child.key === key) || this.makeChild(box, key),
        this.root);
  }
}
