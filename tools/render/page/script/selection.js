// The samples that the menus and the span leave, and sums of them.
import {memo} from './memo.js';
import {noiseOfSide} from './noise.js';
import {about, rows, setCount, timeline} from './profile.js';
import {doubtsAbout, gapsIn, lengthOf, restOf, shareIn, timedLength} from './spans.js';

/**
 * @typedef {import('./profile.js').Span} Span
 * @typedef {{after: number, before: number}} Sum Outside a comparison, `before` is 0.
 *
 * @typedef {object} Values
 * @property {Float64Array} after By row.
 * @property {?Float64Array} before By row. Null outside a comparison.
 * @property {import('./noise.js').Noise} noise
 * @property {string[]} doubts
 *
 * @typedef {Values & {rows: number[], total: Sum}} Selection
 */

/** @type {(parts: Span[], scale: number) => Float64Array} */
function sumTimed(parts, scale) {
  const sums = new Float64Array(rows.stacks.length);
  for (const part of parts) {
    for (let i = 0; i < timeline.rows.length && timeline.begins[i] < part.to; i++) {
      sums[timeline.rows[i]] += timeline.values[i] * shareIn(i, part) * scale;
    }
  }
  return sums;
}

/** @type {(values: ?Float64Array) => number} */
const totalOf = (values) => values ? values.reduce((sum, value) => sum + value, 0) : 0;

/** @type {(parts: Span[], scale: number) => {values: Float64Array} & ReturnType<noiseOfSide>} */
function sideOf(parts, scale) {
  const values = sumTimed(parts, scale);
  const leftOut = gapsIn(parts).reduce((sum, gap) => sum + lengthOf(gap) * (gap.thinning - 1), 0);
  return {values, ...noiseOfSide(totalOf(values), scale, 1 + leftOut / timedLength(parts))};
}

/** @type {(span: ?Span, isAgainstRest: boolean) => Values} */
const valuesIn = memo((span, isAgainstRest) => {
  const noise = {
    weights: about.noise,
    totals: {before: totalOf(rows.before), after: totalOf(rows.after)},
    ofTotal: about.noise.ofTotal,
  };
  const whole = {after: rows.after, before: rows.before, noise};
  if (!span) return {...whole, doubts: []};
  if (!lengthOf(span)) {
    return {...whole, doubts: ['The span in the address is not in this profile, so all is shown.']};
  }
  const rest = restOf(span);
  if (!isAgainstRest || !timedLength(rest) || !timedLength([span])) {
    const refusal = isAgainstRest ? ['One side has no times, so nothing is compared.'] : [];
    return {...whole, after: sumTimed([span], 1), doubts: [...doubtsAbout([span]), ...refusal]};
  }
  const after = sideOf([span], 1);
  const before = sideOf(rest, timedLength([span]) / timedLength(rest));
  return {
    after: after.values,
    before: before.values,
    noise: {
      weights: {before: before.weight, after: after.weight},
      totals: {before: before.total, after: after.total},
      ofTotal: before.variance + after.variance,
    },
    doubts: doubtsAbout([timeline.extent]),
  };
});

/**
 * By label set, 1 if it has all the values.
 * @param {Iterable<[import('./profile.js').Facet, number]>} choices
 */
export function setsWith(choices) {
  const kept = new Uint8Array(setCount).fill(1);
  for (const [facet, value] of choices) {
    for (let set = 0; set < setCount; set++)
      if (facet.ofSets[set] !== value) kept[set] = 0;
  }
  return kept;
}

/** @type {() => Sum} */
const emptySum = () => ({after: 0, before: 0});

/** @type {(sum: Sum, values: Values, row: number) => void} */
export function addRow(sum, values, row) {
  sum.after += values.after[row];
  if (values.before) sum.before += values.before[row];
}

/** @type {(values: Values, some: number[]) => Sum} */
export function sumRows(values, some) {
  const sum = emptySum();
  for (const row of some) addRow(sum, values, row);
  return sum;
}

/** @type {(values: Values, filters: import('./view.js').Choices) => Selection} */
const filterRows = memo((values, filters) => {
  const isKept = setsWith(filters);
  const kept = [];
  for (let row = 0; row < rows.sets.length; row++) {
    const hasValue = values.after[row] || (values.before && values.before[row]);
    if (hasValue && isKept[rows.sets[row]]) kept.push(row);
  }
  return {...values, rows: kept, total: sumRows(values, kept)};
});

/** @type {(view: import('./view.js').View) => Selection} */
export const select = (view) => filterRows(valuesIn(view.span, view.isAgainstRest), view.filters);
