// What the parameters of the address mean. Anyone may have typed them, so a value that means
// nothing counts as left out.
import {parameter} from './address.js';
import {memo} from './memo.js';
import {about, facets, functions, hasSource, roleFacet, timeline} from './profile.js';
import {lengthOf, overlap} from './spans.js';

/**
 * @typedef {import('./profile.js').Facet} Facet
 * @typedef {import('./profile.js').Span} Span
 * @typedef {Map<Facet, number>} Choices A value for some facets; -1 if the profile lacks it.
 * @typedef {ReturnType<typeof readView>} View
 */

/** @type {(key: string, allowed: string[]) => string} The first is the default. */
const oneOf = (key, allowed) => allowed.includes(parameter(key)) ? parameter(key) : allowed[0];

/** @type {(...values: ?string[]) => Choices} */
const choicesOf = (...values) => new Map(facets.flatMap(
    (facet, i) => values[i] === null ? [] : [[facet, facet.values.indexOf(values[i])]]));

/**
 * Null if neither end is given. It is empty if it lies outside the profile.
 * @param {?string} from In seconds since the run began, as is the next.
 * @param {?string} to
 * @return {?Span}
 */
function spanOf(from, to) {
  const [first, last] = [from, to].map((text) => Math.round(parseFloat(text) * 1000));
  if (!timeline || about.isDiff || (isNaN(first) && isNaN(last))) return null;
  const given = {from: isNaN(first) ? -Infinity : first, to: isNaN(last) ? Infinity : last};
  const span = overlap(given, timeline.extent);
  return lengthOf(span) === lengthOf(timeline.extent) ? null : span;
}

const readFilters = memo(choicesOf);
const readZoomedGroups = memo(choicesOf);
const readSpan = memo(spanOf);
const readAxis = memo(spanOf);
const findFunction =
    memo((/** @type {?string} */ name) => functions.findIndex((func) => func.name === name));

/** @type {(milliseconds: number) => string} */
export const toSeconds = (milliseconds) => `${milliseconds / 1000}`;

/** Parts whose parameters have not changed are the same objects as before. */
export function readView() {
  const isInverted = parameter('invert') === '1';
  // Inverted, the hottest leaves come first, whichever role ran them.
  const defaultGroup = roleFacet && !isInverted ? roleFacet.key : 'none';
  const group = oneOf('group', [defaultGroup, 'none', ...facets.map((facet) => facet.key)]);
  const span = readSpan(parameter('from'), parameter('to'));
  const axis = readAxis(parameter('chart-from'), parameter('chart-to'));
  const isAgainstRest = Boolean(span) && parameter('compare') === 'rest';
  const prefersDark = window.matchMedia('(prefers-color-scheme: dark)').matches;
  return {
    filters: readFilters(...facets.map((facet) => parameter(facet.key))),
    span,
    isAgainstRest,
    /** What the chart shows, if not all. */
    axis: axis && lengthOf(axis) ? axis : null,
    group: facets.find((facet) => facet.key === group) || null,
    isInverted,
    width: about.isDiff || isAgainstRest ? oneOf('width', ['both', 'after', 'before']) : 'after',
    zoomedGroups: readZoomedGroups(...facets.map((facet) => parameter(`zoom.${facet.key}`))),
    zoomedRoots: parameter('zoom'),
    zoomedLeaves: parameter('zoom-leaves'),
    search: parameter('search') || '',
    /** The function whose callers and callees are shown, or -1. */
    chosen: findFunction(parameter('function')),
    listsAll: !hasSource || parameter('list') === 'all',
    sort: parameter('sort') || '',
    show: oneOf('show', ['both', 'graph', 'table']),
    theme: oneOf('theme', prefersDark ? ['dark', 'light'] : ['light', 'dark']),
  };
}
