// Values, times and places in words.
import {about} from './profile.js';

/** @type {Map<string, {step: number, units: string[]}>} */
const SCALES = new Map([
  ['nanoseconds', {step: 1000, units: ['ns', '\u00b5s', 'ms', 's']}],
  ['bytes', {step: 1024, units: ['B', 'KiB', 'MiB', 'GiB', 'TiB']}],
]);

/** @param {number} value In the profile's unit. */
export function formatValue(value) {
  if (!SCALES.has(about.unit)) {
    const number = Math.abs(value) < 10 ? Number(value.toPrecision(2)) : Math.round(value);
    return about.unit === 'count' ? `${number}` : `${number} ${about.unit}`;
  }
  if (value === 0 && about.unit === 'nanoseconds') return '0 s';
  const {step, units} = SCALES.get(about.unit);
  let unit = 0;
  let scaled = value * about.unitFactor;
  for (; Math.abs(scaled) >= 999.5 && unit + 1 < units.length; unit++) scaled /= step;
  const digits = unit && Math.abs(scaled) < 100 ? scaled.toPrecision(3) : Math.round(scaled);
  return `${digits} ${units[unit]}`;
}

/** @type {(change: number) => string} */
export const formatChange = (change) => (change > 0 ? '+' : '') + formatValue(change);

/** @type {(part: number, whole: number) => string} */
export const formatShare = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;

/** @param {number} rate A value for each second. */
export function formatRate(rate) {
  if (about.unit !== 'nanoseconds') return `${formatValue(rate)}/s`;
  const busy = Number((rate * about.unitFactor / 1e9).toPrecision(3));
  return `${busy} ${about.type === 'cpu' ? 'CPU' : 'thread'}${busy === 1 ? '' : 's'}`;
}

/**
 * "1m30.5s", as --from reads it.
 * @param {number} milliseconds
 */
export function formatOffset(milliseconds) {
  const whole = Math.round(milliseconds);
  const parts = [Math.floor(whole / 3600e3), Math.floor(whole / 60e3) % 60, whole % 60e3 / 1000];
  return parts.map((part, i) => part ? part + 'hms'[i] : '').join('') || '0s';
}

/** @type {(span: import('./profile.js').Span) => string} */
export const formatOffsets = ({from, to}) => `${formatOffset(from)} to ${formatOffset(to)}`;

/** @type {(offset: number) => number} */
export const minutesEastAt = (offset) => -new Date(about.runStart + offset).getTimezoneOffset();

/**
 * In the reader's time zone.
 * @param {number} offset Milliseconds since the run began.
 */
export function localTime(offset) {
  const text = new Date(about.runStart + offset + minutesEastAt(offset) * 60e3).toISOString();
  const [day, clock, fraction] = text.split(/[T.Z]/);
  return {day, clock, fraction};
}

/** @param {number} offset */
export function formatZone(offset) {
  const east = minutesEastAt(offset);
  const hoursAndMinutes = new Date(Math.abs(east) * 60e3).toISOString().slice(11, 16);
  return east ? `UTC${east < 0 ? '-' : '+'}${hoursAndMinutes}` : 'UTC';
}

/**
 * "09:35:17 to 09:36:17", with the day where that is not the one before it, or the run's first.
 * @param {import('./profile.js').Span} span
 */
export function formatClocks({from, to}) {
  const [start, first, last] = [0, from, to].map(localTime);
  /** @type {(time: typeof start, earlier: typeof start) => string} */
  const format = (time, earlier) => (time.day === earlier.day ? '' : `${time.day} `) + time.clock +
      (to - from < 2000 ? `.${time.fraction}` : '');
  return `${format(first, start)} to ${format(last, first)}`;
}

/** @type {(span: import('./profile.js').Span) => string} */
export const formatSpan = (span) => `${formatClocks(span)} (${formatOffsets(span)} into the run)`;

/** @type {(file: string, line: number) => string} */
export const formatLine = (file, line) => line ? `${file}:${line}` : file;

/** @type {(file: string) => string} */
export const shortPath = (file) => file.split('/').slice(-2).join('/');

/** @type {(func: import('./profile.js').Func) => string} */
export const formatPlace = (func) => formatLine(func.file, func.firstLine) || func.module;
