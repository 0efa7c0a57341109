// The menus that filter and group. Each offers what the span and the other menus leave.
import {change, parameter} from './address.js';
import {element} from './dom.js';
import {memo} from './memo.js';
import {facets, facetText, rows, setCount} from './profile.js';
import {setsWith} from './selection.js';
import {formatShare} from './words.js';

/**
 * @typedef {import('./profile.js').Facet} Facet
 * @typedef {import('./view.js').Choices} Choices
 */

const MAX_CHOICES = 300;

/** @type {(facet: Facet) => boolean} */
const splitsProfile = (facet) => facet.ofSets.some((value) => value !== facet.ofSets[0]);

/** @type {(facet: Facet, option: string) => void} An option is "" or "=VALUE". */
function chooseFilter(facet, option) {
  const value = option ? option.slice(1) : null;
  const zoomKey = `zoom.${facet.key}`;
  // A zoom into another role's box would show nothing.
  const movesZoom = value !== null && parameter(zoomKey) !== null;
  change({[facet.key]: value, [zoomKey]: movesZoom ? value : parameter(zoomKey)});
}

/** @type {Map<Facet, HTMLSelectElement>} */
const filterMenus = new Map(facets.map((facet) => [facet, document.createElement('select')]));

/** @type {(facet: Facet, filters: Choices, setSums: Float64Array) => void} */
function fillFilterMenu(facet, filters, setSums) {
  const isKept = setsWith([...filters].filter(([other]) => other !== facet));
  const sums = new Float64Array(facet.values.length);
  setSums.forEach((sum, set) => sums[facet.ofSets[set]] += isKept[set] * sum);
  const total = sums.reduce((a, b) => a + b);
  const offered = [...sums.keys()]
                      .filter((value) => sums[value])
                      .sort((a, b) => sums[b] - sums[a])
                      .slice(0, MAX_CHOICES);
  const chosen = filters.get(facet);
  if (chosen >= 0 && !offered.includes(chosen)) offered.push(chosen);
  const menu = filterMenus.get(facet);
  menu.replaceChildren(
      new Option(`Any ${facet.title}`, ''),
      ...offered.map(
          (value) => new Option(
              `${facetText(facet, value)} (${formatShare(sums[value], total)})`,
              `=${facet.values[value]}`)));
  const given = parameter(facet.key);
  if (chosen < 0) menu.add(new Option(`${given} (not in this profile)`, `=${given}`));
  menu.classList.toggle('active', filters.has(facet));
  menu.hidden = !filters.has(facet) && !splitsProfile(facet);
}

/** @type {(selection: import('./selection.js').Selection, filters: Choices) => void} */
const fillFilterMenus = memo(({after, before}, filters) => {
  const setSums = new Float64Array(setCount);
  rows.sets.forEach((set, row) => setSums[set] += after[row] + (before ? before[row] : 0));
  for (const facet of facets) fillFilterMenu(facet, filters, setSums);
});

/** @param {import('./scene.js').Scene} scene */
export function showMenus({view, selection}) {
  fillFilterMenus(selection, view.filters);
  for (const [facet, menu] of filterMenus) {
    menu.value = view.filters.has(facet) ? `=${parameter(facet.key)}` : '';
  }
  const group = element('group');
  for (const option of group.options) {
    const facet = facets.find(({key}) => key === option.value);
    option.hidden = facet && facet !== view.group && facet.key !== 'role' && !splitsProfile(facet);
  }
  group.value = view.group ? view.group.key : 'none';
}

export function listenToMenus() {
  const group = element('group');
  group.append(...facets.map(({key, title}) => new Option(`Group by ${title}`, key)));
  group.hidden = !facets.length;
  group.addEventListener('change', () => change({group: group.value}));
  for (const [facet, menu] of filterMenus) {
    menu.setAttribute('aria-label', facet.title);
    menu.setAttribute('autocomplete', 'off');
    menu.addEventListener('change', () => chooseFilter(facet, menu.value));
    element('filters').append(menu);
  }
}
