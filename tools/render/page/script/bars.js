// The bars of the chart: the timed samples added up by time and by role.
import {COLOURED_ROLES} from './colours.js';
import {memo} from './memo.js';
import {facetText, roleFacet, rows, timeline, valueOfRow} from './profile.js';
import {setsWith} from './selection.js';
import {lengthOf, overlap, shareIn} from './spans.js';

/**
 * @typedef {import('./profile.js').Span} Span
 * @typedef {import('./view.js').Choices} Choices
 * @typedef {{holds: (row: number) => boolean}} Rows
 * @typedef {{axis: Span, step: number, spans: Span[]}} Bars
 * @typedef {{text: string, rank: number, rates: Float64Array}} Series Rates are per second.
 */

const ROUND_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1e3, 60e3].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600e3),
];

/** @type {(milliseconds: number) => number} The next round length of time. */
export const roundStep = (milliseconds) =>
    ROUND_STEPS.find((step) => step >= milliseconds) || Math.ceil(milliseconds / 86400e3) * 86400e3;

/**
 * Bars begin at round offsets, so that a span of them is easy to read and to type.
 * @type {(axis: Span, width: number) => Bars}
 */
export const divideAxis = memo((axis, width) => {
  const MIN_BAR_WIDTH = 3;
  // Bars of few samples show only chance, so they are made wider while enough of them remain.
  const SAMPLES_PER_BAR = 10;
  const ENOUGH_BARS = 100;
  const length = lengthOf(axis);
  const samples = timeline.begins.filter((time) => axis.from <= time && time < axis.to).length;
  const wanted = Math.max(ENOUGH_BARS, samples / SAMPLES_PER_BAR);
  const step = roundStep(length / Math.min(wanted, Math.max(width, 100) / MIN_BAR_WIDTH));
  const spans = [];
  for (let from = Math.floor(axis.from / step) * step; from < axis.to; from += step) {
    spans.push(overlap({from, to: from + step}, axis));
  }
  return {axis, step, spans};
});

/** @type {(bars: Bars, time: number) => number} The nearest, if none has that time. */
export const barAt = ({axis, step, spans}, time) =>
    Math.max(0, Math.min(spans.length - 1, Math.floor(time / step) - Math.floor(axis.from / step)));

/**
 * @param {Bars} bars
 * @param {number} count
 * @param {(row: number) => number} seriesOf -1 leaves a row out.
 */
function sumRates(bars, count, seriesOf) {
  const rates = Array.from({length: count}, () => new Float64Array(bars.spans.length));
  for (let i = 0; i < timeline.rows.length && timeline.begins[i] < bars.axis.to; i++) {
    const end = timeline.begins[i] + timeline.lengths[i];
    const series = end < bars.axis.from ? -1 : seriesOf(timeline.rows[i]);
    if (series < 0) continue;
    for (let bar = barAt(bars, timeline.begins[i]); bar <= barAt(bars, end); bar++) {
      // One sample in a sliver at an end of the axis must not look like a spike.
      const length = Math.max(lengthOf(bars.spans[bar]), bars.step / 2);
      rates[series][bar] += timeline.values[i] * shareIn(i, bars.spans[bar]) * 1000 / length;
    }
  }
  return rates;
}

/** Each role's rank in the whole profile, so that it keeps its colour under a filter. */
const rankRoles = memo(() => {
  const sums = roleFacet.values.map(() => 0);
  rows.after.forEach((value, row) => sums[valueOfRow(roleFacet, row)] += value);
  const ranked = [...sums.keys()].sort((a, b) => sums[b] - sums[a]).slice(0, COLOURED_ROLES);
  const ranks = sums.map(() => COLOURED_ROLES);
  ranked.forEach((role, rank) => ranks[role] = rank);
  return {ranks, texts: ranked.map((role) => facetText(roleFacet, role))};
});

/** @type {(bars: Bars, filters: Choices) => Series[]} */
export const sumSeries = memo((bars, filters) => {
  const isKept = setsWith(filters);
  const {ranks, texts} = roleFacet ? rankRoles() : {ranks: [0], texts: ['all']};
  /** @param {number} row */
  const rankOf = (row) => ranks[roleFacet ? valueOfRow(roleFacet, row) : 0];
  return sumRates(bars, COLOURED_ROLES + 1, (row) => isKept[rows.sets[row]] ? rankOf(row) : -1)
      .map((rates, rank) => ({text: texts[rank] || 'other roles', rank, rates}))
      .filter(({rates}) => rates.some(Boolean));
});

/**
 * The part of each bar that is in the zoom and matches the search.
 * @type {(bars: Bars, filters: Choices, zoom: Rows, matches: ?Rows) => Float64Array}
 */
export const sumMarked = memo((bars, filters, zoom, matches) => {
  const isKept = setsWith(filters);
  const series = rows.sets.map(
      (set, row) => isKept[set] && (!matches || matches.holds(row)) && zoom.holds(row) ? 0 : -1);
  return sumRates(bars, 1, (row) => series[row])[0];
});
