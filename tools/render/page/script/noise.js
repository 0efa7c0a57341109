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
  const byTimers = Math.min(Math.max(3, about.noise.threads / 2) * weight, total) * weight;
  return {total, weight: weight * thinning, variance: byTimers + total * weight * (thinning - 1)};
}

/**
 * As VarianceRatioIfUnchanged() in render/noise.h.
 * @type {(sum: Sum, weights: Sum) => number}
 */
function varianceRatioIfUnchanged({before, after}, weights) {
  if (Math.min(weights.before, weights.after) <= 0 || Math.min(before, after) < 0) return 1;
  const count = before / weights.before + after / weights.after;
  const expected = count * weights.before / (weights.before + weights.after);
  const excess = after / weights.after - expected;
  if (Math.abs(excess) <= 0.5) return Infinity;
  const seen = expected + excess - Math.sign(excess) / 2;
  const others = count - seen;
  const deviance =
      2 * (seen * Math.log(seen / expected) + others * Math.log(others / (count - expected)));
  if (deviance <= 0) return Infinity;
  return (after - before) ** 2 / deviance / (before * weights.before + after * weights.after);
}

/** @type {(sum: Sum, selection: Selection) => boolean} */
export function isNoise(sum, {noise: {weights, totals, ofTotal}}) {
  const spreadOfAll = totals.before * weights.before + totals.after * weights.after;
  /** @type {(side: 'before'|'after') => number} */
  const varianceOf = (side) => {
    const share = sum[side] / totals[side] || 0;
    return sum[side] * weights[side] * (1 - share + share * (ofTotal / spreadOfAll || 0));
  };
  const ratio = varianceRatioIfUnchanged(sum, weights);
  const variance = (varianceOf('before') + varianceOf('after')) * ratio;
  return (sum.after - sum.before) ** 2 < about.noise.deviations ** 2 * variance;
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
