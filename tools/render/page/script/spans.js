// Spans of the timeline, and what the profile knows of them.
import {about, timeline} from './profile.js';
import {formatOffsets} from './words.js';

/** @typedef {import('./profile.js').Span} Span */

/** @type {(span: Span) => number} */
export const lengthOf = ({from, to}) => Math.max(0, to - from);

/** @type {(a: Span, b: Span) => Span} */
export const overlap = (a, b) => ({from: Math.max(a.from, b.from), to: Math.min(a.to, b.to)});

/** @type {(span: Span) => Span[]} */
export const restOf =
    ({from, to}) => [{from: timeline.extent.from, to: from}, {from: to, to: timeline.extent.to}];

/** A comparison of two runs has one after the other on its timeline. */
export const sidesOfTwoRuns = () =>
    [{name: 'before', from: timeline.extent.from, to: about.from},
     {name: 'after', from: about.from, to: timeline.extent.to}];

/**
 * How much of a timed sample lies in a span, from 0 to 1.
 * @param {number} sample
 * @param {Span} span
 */
export function shareIn(sample, {from, to}) {
  const begin = timeline.begins[sample];
  const length = timeline.lengths[sample];
  if (length === 0) return from <= begin && begin < to ? 1 : 0;
  return Math.max(0, Math.min(begin + length, to) - Math.max(begin, from)) / length;
}

/** @type {(parts: Span[]) => import('./profile.js').Gap[]} */
const piecesIn = (parts) =>
    timeline.gaps.flatMap((gap) => parts.map((part) => ({...gap, ...overlap(gap, part)})))
        .filter(lengthOf);

/**
 * The pieces of the timeline's gaps that lie in `parts`, without guesses.
 * @param {Span[]} parts
 */
export const gapsIn = (parts) => piecesIn(parts).filter(({kind}) => kind !== 'guess');

/**
 * For how many milliseconds of `parts` there are timed samples.
 * @param {Span[]} parts
 */
export function timedLength(parts) {
  let length = parts.reduce((sum, part) => sum + lengthOf(part), 0);
  let counted = -Infinity;
  const blanks = piecesIn(parts).filter(({kind}) => ['untimed', 'paused', 'guess'].includes(kind));
  for (const {from, to} of blanks.sort((a, b) => a.from - b.from)) {
    length -= lengthOf({from: Math.max(from, counted), to});
    counted = Math.max(counted, to);
  }
  return length;
}

/** @param {import('./profile.js').Gap} gap */
export const gapText = ({kind, thinning}) => ({
  thinned: `thinned to 1 sample in ${thinning}`,
  untimed: 'out of reach',
  paused: 'paused',
  unsure: 'paused at unknown times',
  collected: 'stacks out of reach',
})[kind];

/**
 * What a reader of figures for `parts` must be told.
 * @param {Span[]} parts
 */
export function doubtsAbout(parts) {
  const MAX_PAUSES = 3;
  let pauses = 0;
  const gaps = gapsIn(parts).filter(({kind}) => kind !== 'paused' || ++pauses <= MAX_PAUSES);
  const doubts = gaps.map(
      (gap) => ({
        thinned: `${formatOffsets(gap)} is ${gapText(gap)}, so its figures are estimates.`,
        untimed: `${formatOffsets(gap)} is out of reach: the file no longer has its times.`,
        paused: `Sampling was paused from ${formatOffsets(gap)}.`,
        unsure: `The times of the pauses in ${formatOffsets(gap)} are unknown.`,
        collected:
            `The stacks of ${formatOffsets(gap)} are out of reach: a collector has taken them.`,
      })[gap.kind]);
  const bound = gaps.some(({kind}) => kind === 'unsure') ? 'or more' : 'in all';
  if (pauses > MAX_PAUSES) doubts.push(`It was paused ${pauses} times ${bound}.`);
  return doubts;
}
