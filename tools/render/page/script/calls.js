// The chosen function's hottest lines, callers and callees.
import {change} from './address.js';
import {changeCell, functionCell, rankOfChange, shareCell} from './cells.js';
import {element, make, makeName, onKeys} from './dom.js';
import {listenToList, refillList} from './function_list.js';
import {sumCalls} from './function_sums.js';
import {describeSum} from './noise.js';
import {functions} from './profile.js';
import {formatLine, formatPlace, shortPath} from './words.js';

/** @typedef {import('./selection.js').Sum} Sum */

const MAX_CALLS = 50;
const MAX_LINES = 10;

/** @param {import('./scene.js').Scene} scene */
export function showCalls({view, selection, focus}) {
  element('calls').hidden = view.chosen < 0;
  if (view.chosen < 0) return;
  const func = functions[view.chosen];
  const calls = sumCalls(selection, focus.rows, view.chosen);
  element('chosen').textContent = func.name;
  element('chosen-place').textContent = formatPlace(func);
  element('chosen-total').textContent =
      calls.total.after || calls.total.before ? describeSum(calls.total, selection) : 'no samples';
  /** @param {Sum} sum */
  const rank = (sum) => selection.before ? rankOfChange(sum, selection) : sum.after;
  /** @param {Sum} sum */
  const figure = (sum) =>
      selection.before ? changeCell(sum, selection) : shareCell(sum.after, calls.total.after);
  /**
   * @param {'lines'|'callers'|'callees'} id
   * @param {string} heading
   * @param {number} limit
   * @param {(key: number) => HTMLElement} cell
   */
  const section = (id, heading, limit, cell) => {
    const entries = [...calls[id]].sort(([, a], [, b]) => rank(b) - rank(a));
    const shown =
        entries.slice(0, limit).map(([key, sum]) => make('tr', {}, figure(sum), cell(key)));
    const count = entries.length > limit ? ` (${limit} of ${entries.length})` : '';
    return shown.length ? [make('table', {id}, make('caption', {}, heading + count), ...shown)] :
                          [];
  };
  refillList(element('call-lists'), [
    ...section(
        'lines', 'Hottest lines', MAX_LINES,
        (line) => make('td', {}, makeName(formatLine(shortPath(func.file), line)))),
    ...section('callers', 'Called by', MAX_CALLS, (caller) => functionCell(caller, '')),
    ...section('callees', 'Calls', MAX_CALLS, (callee) => functionCell(callee, '')),
  ]);
}

function closeCalls() {
  const row = element('function-rows').querySelector('[aria-current] button, [tabindex="0"]');
  if (row) row.focus({preventScroll: true});
  change({function: null});
}

export function listenToCalls() {
  listenToList(element('call-lists'));
  element('close').addEventListener('click', closeCalls);
  onKeys(element('calls'), {Escape: closeCalls});
}
