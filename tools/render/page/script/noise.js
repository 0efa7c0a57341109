// Whether a difference between the two sides of a comparison could be chance. It is the model of
// render/noise.h, for sums that exist only once the reader has chosen a span, a filter and a box.
import {about} from './profile.js';
import {formatShare, formatValue} from './words.js';

/**
 * @typedef {import('./selection.js').Sum} Sum
 * @typedef {import('./selection.js').Selection} Selection
 *
 * @typedef {object} Noise
 * @property {Sum} weights What one sample adds to each side. 0 if unknown.
 * @property {Sum} totals From before the menus.
 * @property {number} ofTotal The variance of their difference.
 */

/**
 * For one side of a span against the rest.
 * @param {number} total
 * @param {number} scale What its values were multiplied by.
 * @param {number} thinning For how many samples a timed one stands, on average.
 */
export function noiseOfSide(total, scale, thinning) {
  const weight = about.noise.after * scale;
  const byTimers = Math.min(Math.max(1, about.noise.threads) * weight / 2, total) * weight;
  return {total, weight: weight * thinning, variance: byTimers + total * weight * (thinning - 1)};
}

/** @type {(sum: Sum, selection: Selection) => boolean} */
export function isNoise({before, after}, {noise: {weights, totals, ofTotal}}) {
  const drawn = before * (1 - before / totals.before || 0) * weights.before +
      after * (1 - after / totals.after || 0) * weights.after;
  const share = (before + after) / (totals.before + totals.after);
  // A short span that has no sample of a function does not show that the function stopped.
  const ifUnchanged = (before * weights.after + after * weights.before) * (1 - share);
  const variance = Math.max(drawn, ifUnchanged) + ofTotal * share ** 2;
  return (after - before) ** 2 < about.noise.deviations ** 2 * variance;
}

/**
 * "300 ms (30.0%)", or in a comparison "100 ms → 300 ms (+200.0%)".
 * @type {(sum: Sum, selection: Selection) => string}
 */
export function describeSum(sum, selection) {
  const {before, after} = sum;
  if (!selection.before) {
    return `${formatValue(after)} (${formatShare(after, selection.total.after)})`;
  }
  const sign = after > before ? '+' : '';
  const relative = before ? sign + formatShare(after - before, before) : 'new';
  const verdict = isNoise(sum, selection) ? 'within noise' : relative;
  return `${formatValue(before)} \u2192 ${formatValue(after)} (${verdict})`;
}
