// The profile that page.cc put into the page.
import {element} from './dom.js';

/**
 * @typedef {object} Func
 * @property {string} name No other has it.
 * @property {string} module The file name of its binary, or such as "[python]".
 * @property {string} file Only an interpreter's functions have this and the next.
 * @property {number} firstLine
 *
 * @typedef {object} Facet Something to filter and group by.
 * @property {string} key What the address calls it.
 * @property {string} title
 * @property {string[]} values The first is "", which stands for no value.
 * @property {string[]} captions For each value, what to show after it.
 * @property {Float64Array} ofSets Each label set's value.
 *
 * @typedef {{from: number, to: number}} Span In milliseconds since the run began.
 * @typedef {'thinned'|'untimed'|'paused'|'collected'|'unsure'|'guess'} GapKind The file lacks the
 *     times of the pauses in an unsure gap. Guesses stand in for them, and serve only for rates.
 * @typedef {Span & {kind: GapKind, thinning: number}} Gap
 *
 * @typedef {object} Timeline
 * @property {Span} extent
 * @property {Gap[]} gaps
 * @property {Float64Array} begins This and the rest have an entry for each timed sample.
 * @property {Float64Array} lengths 0 for an instant.
 * @property {Float64Array} rows
 * @property {Float64Array} values
 */

/**
 * The inverse of Pack() in packing.h.
 * @param {string} text
 */
function unpack(text) {
  const FIRST_DIGIT = 63;
  const numbers = new Float64Array(text.length);
  let count = 0;
  for (let at = 0, scale = 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const digit = code === 62 ? 92 - FIRST_DIGIT : code - FIRST_DIGIT;
    numbers[count] += (digit & 31) * scale;
    scale = digit < 32 ? 1 : scale * 32;
    if (digit < 32) count++;
  }
  return numbers.slice(0, count);
}

/**
 * The inverse of PackRepeated().
 * @param {[string, string]} packed
 */
function unpackRepeated([distinct, indexes]) {
  const values = unpack(distinct);
  return unpack(indexes).map((index) => values[index]);
}

/** @param {string} text */
function unpackRising(text) {
  let sum = 0;
  return unpack(text).map((step) => sum += step);
}

/** @type {(packed: any) => Func[]} */
function unpackFunctions(packed) {
  const [modules, files, lines] = [packed.module, packed.file, packed.firstLine].map(unpack);
  return Array.from(packed.names, (name, i) => {
    const module = packed.modules[modules[i]];
    return {name, module, file: packed.files[files[i]], firstLine: lines[i]};
  });
}

/** @param {any} packed */
function unpackStacks(packed) {
  const [shared, added, sites] = [packed.shared, packed.added, packed.sites].map(unpack);
  const starts = new Uint32Array(shared.length + 1);
  shared.forEach((count, i) => starts[i + 1] = starts[i] + count + added[i]);
  const frames = new Uint32Array(starts[shared.length]);
  for (let i = 0, at = 0; i < shared.length; i++) {
    if (shared[i]) frames.copyWithin(starts[i], starts[i - 1], starts[i - 1] + shared[i]);
    for (let to = starts[i] + shared[i]; to < starts[i + 1]; to++) frames[to] = sites[at++];
  }
  const [functionOfSite, lineOfSite] = [packed.functionOfSite, packed.lineOfSite].map(unpack);
  return {
    count: shared.length,
    /** Stack i has the frames from starts[i] up to starts[i + 1], root first. */
    starts,
    /** Each frame's function. */
    functions: frames.map((site) => functionOfSite[site]),
    /** @type {(frame: number) => number} */
    lineAt: (frame) => lineOfSite[frames[frame]],
    /** How far above its leaf each stack has the frame that a report charges it to. */
    ownerHeights: unpack(packed.ownerHeights),
  };
}

/** @type {(packed: any) => Facet} */
function unpackFacet({key, title, values, captions, captionOfValue, ofSets}) {
  const ofValues = Array.from(unpack(captionOfValue), (index) => captions[index]);
  return {key, title, values, captions: ofValues, ofSets: unpack(ofSets)};
}

/** @type {(packed: any) => Timeline} */
function unpackTimeline({from, to, gaps, begins, lengths, rows, values}) {
  return {
    extent: {from, to},
    gaps,
    begins: unpackRising(begins),
    lengths: unpack(lengths),
    rows: unpack(rows),
    values: unpackRepeated(values),
  };
}

const embedded = JSON.parse(element('data').textContent);

/**
 * @type {{title: string, summary: string, selectors: string, remarks: string[], notes: string[],
 *     type: string, unit: string, unitFactor: number, runStart: number, isDiff: boolean,
 *     isOfTwoRuns: boolean,
 *     noise: Record<'deviations'|'before'|'after'|'ofTotal'|'threads', number>} & Span}
 */
export const about = embedded.about;
export const functions = unpackFunctions(embedded.functions);
export const stacks = unpackStacks(embedded.stacks);
/** @type {Facet[]} */
export const facets = embedded.facets.map(unpackFacet);
/** @type {number} */
export const setCount = embedded.setCount;
/** A row is a stack with a label set. Only a diff has values before. */
export const rows = {
  stacks: unpackRising(embedded.rows.stacks),
  sets: unpack(embedded.rows.sets),
  after: unpackRepeated(embedded.rows.after),
  before: about.isDiff ? unpackRepeated(embedded.rows.before) : null,
};
/** Null if the profile does not say when its samples were taken. */
export const timeline = embedded.timeline && unpackTimeline(embedded.timeline);
export const hasSource = functions.some((func) => func.file);
export const roleFacet = facets.find((facet) => facet.key === 'role');

/** @type {(facet: Facet, row: number) => number} */
export const valueOfRow = (facet, row) => facet.ofSets[rows.sets[row]];

/** @type {(facet: Facet, value: number) => string} */
export const facetText = (facet, value) =>
    value ? `${facet.values[value]} ${facet.captions[value]}`.trim() : `no ${facet.title}`;
