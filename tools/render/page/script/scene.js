// All that the parts of the page are drawn from.
import {findMatches} from './search.js';
import {select} from './selection.js';
import {readView} from './view.js';
import {applyZoom} from './zoom.js';

/** @typedef {ReturnType<typeof currentScene>} Scene */

/** Cheap while the address stays the same, so a handler of an event may ask for it. */
export function currentScene() {
  const view = readView();
  const selection = select(view);
  return {view, selection, matches: findMatches(view.search), ...applyZoom(view, selection)};
}
