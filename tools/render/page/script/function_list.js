// Keys and focus in a part of the page that lists functions and is made anew after every change.
import {change} from './address.js';
import {onKeys} from './dom.js';
import {functions} from './profile.js';

/** @type {(list: HTMLElement) => HTMLElement[]} */
const buttonsOf = (list) => Array.from(list.querySelectorAll('button[data-function]'));

/** @type {(buttons: HTMLElement[], stop: HTMLElement) => void} */
function moveTabStop(buttons, stop) {
  for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
}

/**
 * Keeps the focus on the same function if it is still listed, and else in the list.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} children
 */
export function refillList(list, children) {
  const focused = buttonsOf(list).find((button) => button === document.activeElement);
  list.replaceChildren(...children);
  const buttons = buttonsOf(list);
  const same =
      buttons.find(({dataset}) => focused && dataset.function === focused.dataset.function);
  const stop = same || buttons[0];
  moveTabStop(buttons, stop);
  if (focused && stop) stop.focus({preventScroll: true});
}

/** @param {HTMLElement} list */
export function listenToList(list) {
  /** @param {number} count */
  const moveBy = (count) => () => {
    const buttons = buttonsOf(list);
    const at = buttons.findIndex((button) => button === document.activeElement);
    const next = buttons[Math.max(0, Math.min(buttons.length - 1, at + count))];
    moveTabStop(buttons, next);
    if (next) next.focus();
  };
  onKeys(list, {
    ArrowUp: moveBy(-1),
    ArrowDown: moveBy(1),
    PageUp: moveBy(-10),
    PageDown: moveBy(10),
    Home: moveBy(-Infinity),
    End: moveBy(Infinity),
  });
  list.addEventListener('click', (event) => {
    const row = /** @type {HTMLElement} */ (event.target).closest('tr');
    const [button] = row ? buttonsOf(row) : [];
    if (button) change({function: functions[Number(button.dataset.function)].name});
  });
}
