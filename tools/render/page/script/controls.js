// The search field, the buttons, and the keys that work anywhere on the page.
import {change, parameter} from './address.js';
import {magnifyChart, showWholeRun, toggleAgainstRest} from './chart.js';
import {element, isShortcut, onKeys} from './dom.js';
import {goToMatch} from './graph.js';
import {hasSource, timeline} from './profile.js';
import {readView} from './view.js';
import {NO_ZOOM} from './zoom.js';

const searchField = element('search');

const invert = () => change({invert: readView().isInverted ? null : '1'});

/** @type {(shows: string, id: string) => void} */
function focusPart(shows, id) {
  if (!['both', shows].includes(readView().show)) change({show: null});
  const part = element(id);
  (part.querySelector('[tabindex="0"]') || part).focus();
}

/** @type {Object<string, () => void>} */
const PAGE_KEYS = {
  '/': () => searchField.select(),
  'n': () => goToMatch(1),
  'N': () => goToMatch(-1),
  'i': invert,
  'g': () => focusPart('graph', 'scroller'),
  'f': () => focusPart('table', 'function-rows'),
  '?': () => element('help').showModal(),
};
if (timeline) {
  const t = () => element('chart').focus();
  Object.assign(PAGE_KEYS, {t, r: toggleAgainstRest, m: magnifyChart, w: showWholeRun});
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (element('help').open) return;
  if (event.key === 'Escape') return change({...NO_ZOOM, search: null});
  // The browser's own search cannot read a canvas.
  const isFind = event.key === 'f' && (event.ctrlKey || event.metaKey) && target !== searchField;
  const isOurs =
      !isShortcut(event) && !target.matches(event.key === '/' ? 'input' : 'input, select');
  const action = isFind ? PAGE_KEYS['/'] : isOurs && PAGE_KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

/** @param {import('./scene.js').Scene} scene */
export function showControls({view, selection}) {
  if (searchField.value !== view.search) searchField.value = view.search;
  element('invert').setAttribute('aria-pressed', view.isInverted);
  element('reset').disabled = Object.keys(NO_ZOOM).every((key) => parameter(key) === null);
  element('width').hidden = !selection.before;
  element('width').value = view.width;
  element('show').value = view.show;
  element('list').hidden = !hasSource;
  element('list').value = view.listsAll ? 'all' : 'scripts';
}

export function listenToControls() {
  for (const id of ['width', 'show', 'list']) {
    const menu = element(id);
    menu.addEventListener('change', () => change({[id]: menu.selectedIndex ? menu.value : null}));
  }
  searchField.addEventListener(
      'input', () => change({search: searchField.value || null}, 'search'));
  onKeys(searchField, {Enter: (event) => goToMatch(event.shiftKey ? -1 : 1)});
  const clicks = {
    previous: PAGE_KEYS.N,
    next: PAGE_KEYS.n,
    invert,
    reset: () => change(NO_ZOOM),
    theme: () => change({theme: readView().theme === 'dark' ? 'light' : 'dark'}),
    keys: PAGE_KEYS['?'],
  };
  for (const [id, action] of Object.entries(clicks)) element(id).addEventListener('click', action);
  document.addEventListener('keydown', onPageKey);
}
