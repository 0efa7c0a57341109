// The cells that the table of functions and the lists of callers share.
import {functionColour} from './colours.js';
import {make, makeName} from './dom.js';
import {describeSum, isNoise} from './noise.js';
import {functions} from './profile.js';
import {formatChange, formatShare, formatValue} from './words.js';

/**
 * @typedef {import('./selection.js').Sum} Sum
 * @typedef {import('./selection.js').Selection} Selection
 */

/** @type {(value: number) => HTMLElement} */
export const valueCell = (value) => make('td', {class: 'figure'}, formatValue(value));

/** @type {(value: number, whole: number) => HTMLElement} */
export const shareCell = (value, whole) => make(
    'td', {class: 'figure'}, formatValue(value), ' ', make('small', {}, formatShare(value, whole)));

/** @type {(sum: Sum, selection: Selection) => HTMLElement} */
export function changeCell(sum, selection) {
  const change = sum.after - sum.before;
  const isChance = isNoise(sum, selection);
  const kind = isChance || !change ? 'same' : change > 0 ? 'more' : 'less';
  return make(
      'td', {class: `figure ${kind}`, title: describeSum(sum, selection)},
      isChance && change ? 'noise' : formatChange(change));
}

/**
 * For sorting: changes by their size, and those within noise after all others.
 * @type {(sum: Sum, selection: Selection) => number}
 */
export function rankOfChange(sum, selection) {
  const size = Math.abs(sum.after - sum.before);
  return isNoise(sum, selection) || !size ? -1 / (1 + size) : size;
}

/**
 * A button that shows a function's callers and callees. Arrow keys reach it, and Tab passes it by.
 * @type {(func: number, place: string) => HTMLElement}
 */
export function functionCell(func, place) {
  const swatch = make('i', {style: `background: ${functionColour(func)}`});
  const button = make(
      'button', {'data-function': `${func}`, 'tabindex': '-1'}, swatch,
      makeName(functions[func].name));
  return make('td', {}, button, ...place ? [make('small', {class: 'place'}, makeName(place))] : []);
}
