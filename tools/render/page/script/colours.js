// The colours of boxes and bars, in the theme that the page has now.
import {isNoise} from './noise.js';
import {functions, rows, stacks} from './profile.js';

const HUES = [26, 150, 205, 48, 178, 95, 345];

const isDark = () => document.documentElement.dataset.theme === 'dark';

/** @type {(name: string) => string} One of the style sheet's. */
export const themeColour = (name) =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @type {(hue: number, saturation: number, depth: number) => string} */
const shade = (hue, saturation, depth) => isDark() ?
    `hsl(${hue} ${saturation * 0.62}% ${24 + depth * 0.5}%)` :
    `hsl(${hue} ${saturation}% ${92 - depth}%)`;

/**
 * Warm hues need more saturation to look as strong.
 * @type {(hue: number, depth: number) => string}
 */
const evenShade = (hue, depth) => shade(hue, hue < 60 ? 88 : 52, depth);

/** The binaries and languages, the one with most self time first. */
function rankModules() {
  const sums = new Map(functions.map(({module}) => [module, 0]));
  rows.stacks.forEach((stack, row) => {
    const {module} = functions[stacks.functions[stacks.starts[stack + 1] - 1]];
    sums.set(module, sums.get(module) + rows.after[row]);
  });
  return [...sums.keys()].sort((a, b) => sums.get(b) - sums.get(a));
}

const moduleHues = new Map(rankModules().map((module, rank) => [module, HUES[rank % HUES.length]]));

/** @type {(module: string) => string} */
export const moduleColour = (module) => evenShade(moduleHues.get(module), 20);

export const groupColour = () => shade(218, 26, 10);

/** @param {number} func */
export function functionColour(func) {
  const {name, module} = functions[func];
  if (/^\[[a-z ]+\]$/i.test(name)) return shade(0, 0, 14);
  let hash = 0;
  for (let i = 0; i < name.length && i < 64; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return evenShade(moduleHues.get(module) + hash % 19 - 9, 15 + hash % 11);
}

/** @param {number} strength From -1, the deepest blue, to 1, the deepest red. */
const changeShade = (strength) => strength === 0 ?
    shade(0, 0, 3) :
    shade(strength > 0 ? 2 : 216, 55 + 37 * Math.abs(strength), 5 + 28 * Math.abs(strength));

/**
 * By the size of the change and not by its ratio, which is largest where there are fewest samples.
 * @param {import('./selection.js').Sum} sum
 * @param {import('./selection.js').Selection} selection
 * @param {import('./selection.js').Sum} whole What fills the graph's width.
 */
export function changeColour(sum, selection, whole) {
  const DEEPEST_SHARE = 0.25;
  const change = isNoise(sum, selection) ? 0 : sum.after - sum.before;
  const share = Math.abs(change) / Math.max(whole.after, whole.before, Number.MIN_VALUE);
  return changeShade(Math.sign(change) * Math.sqrt(Math.min(1, share / DEEPEST_SHARE)));
}

/** @param {boolean} isComparison */
export function graphLegend(isComparison) {
  if (isComparison) {
    return Object.entries({'more': 1, 'less': -1, 'same, or within noise': 0})
        .map(([text, strength]) => ({text, fill: changeShade(strength)}));
  }
  const modules = [...moduleHues.keys()].slice(0, 5).filter(Boolean);
  return modules.map((text) => ({text, fill: moduleColour(text)}));
}

const ROLE_HUES = [212, 32, 150, 350, 52, 185];
export const COLOURED_ROLES = ROLE_HUES.length;

/** @param {number} rank The roles past COLOURED_ROLES share a grey. */
export const roleColour = (rank) =>
    rank < COLOURED_ROLES ? `hsl(${ROLE_HUES[rank]} 58% ${isDark() ? 50 : 58}%)` : 'hsl(0 0% 60%)';
