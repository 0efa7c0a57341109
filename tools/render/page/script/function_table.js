// The sortable table of functions.
import {change} from './address.js';
import {changeCell, functionCell, rankOfChange, shareCell, valueCell} from './cells.js';
import {element, make} from './dom.js';
import {listenToList, refillList} from './function_list.js';
import {sumFunctions} from './function_sums.js';
import {about, functions, hasSource} from './profile.js';
import {formatLine, shortPath} from './words.js';

/**
 * @typedef {import('./function_sums.js').FunctionSum} FunctionSum
 * @typedef {object} Column
 * @property {string} key What the address calls it.
 * @property {string} heading
 * @property {(sum: FunctionSum) => HTMLElement} cell
 * @property {?(sum: FunctionSum) => number} rank The highest comes first. Null sorts by name.
 */

const MAX_TABLE_ROWS = 200;

/** @param {FunctionSum} sum A script's function is shown with its hottest line. */
function placeOfSum({func, lines}) {
  const {file, firstLine, module} = functions[func];
  if (!file) return hasSource ? module : '';
  const [hottest] = [...lines || []].sort(([, a], [, b]) => b.after - a.after);
  return formatLine(shortPath(file), hottest ? hottest[0] : firstLine);
}

/** @type {(selection: import('./selection.js').Selection, listsAll: boolean) => Column[]} */
function columnsFor(selection, listsAll) {
  /** @type {Column} */
  const name = {
    key: 'name',
    heading: 'Function',
    cell: (sum) => functionCell(sum.func, placeOfSum(sum)),
    rank: null,
  };
  /** @type {(key: 'self'|'total', heading: string) => Column} */
  const share = (key, heading) => ({
    key,
    heading,
    cell: (sum) => shareCell(sum[key].after, selection.total.after),
    rank: (sum) => sum[key].after,
  });
  /** @type {(key: 'self'|'total', heading: string) => Column} */
  const difference = (key, heading) => ({
    key,
    heading,
    cell: (sum) => changeCell(sum[key], selection),
    rank: (sum) => rankOfChange(sum[key], selection),
  });
  /** @type {(key: 'before'|'after', heading: string) => Column} */
  const side = (key, heading) =>
      ({key, heading, cell: (sum) => valueCell(sum.self[key]), rank: (sum) => sum.self[key]});
  if (!selection.before)
    return [share('self', listsAll ? 'Self' : 'Self + libs'), share('total', 'Total'), name];
  return [
    side('before', about.isOfTwoRuns ? 'Before' : 'Rest'),
    side('after', about.isOfTwoRuns ? 'After' : 'Span'),
    difference('self', '\u0394 self'),
    difference('total', '\u0394 total'),
    name,
  ];
}

/** @type {(sums: FunctionSum[], column: Column) => FunctionSum[]} */
function sortSums(sums, {rank}) {
  /** @type {(a: FunctionSum, b: FunctionSum) => number} */
  const byName = (a, b) => functions[a.func].name < functions[b.func].name ? -1 : 1;
  if (!rank) return [...sums].sort(byName);
  const ranked = sums.map((sum) => ({sum, rank: rank(sum), total: sum.total.after}));
  // On a tie, the application's function comes before the library's that it calls.
  ranked.sort((a, b) => {
    const byOwner = Number(b.sum.isOwner) - Number(a.sum.isOwner);
    return b.rank - a.rank || byOwner || b.total - a.total || byName(a.sum, b.sum);
  });
  return ranked.map(({sum}) => sum);
}

/** @type {(columns: Column[], sorted: Column, isReversed: boolean) => void} */
function showHeadings(columns, sorted, isReversed) {
  const row = element('headings');
  const focused = /** @type {HTMLElement} */ (document.activeElement).dataset.column;
  row.replaceChildren(...columns.map((column) => {
    const button = make('button', {'data-column': column.key}, column.heading);
    const turnsRound = column === sorted && !isReversed;
    button.addEventListener('click', () => change({sort: (turnsRound ? '-' : '') + column.key}));
    const order = Boolean(column.rank) === isReversed ? 'ascending' : 'descending';
    const heading = make('th', {scope: 'col', class: column.rank ? 'figure' : ''}, button);
    if (column === sorted) heading.setAttribute('aria-sort', order);
    return heading;
  }));
  const same = focused && row.querySelector(`[data-column=${focused}]`);
  if (same) same.focus({preventScroll: true});
}

/** @param {import('./scene.js').Scene} scene */
export function showTable({view, selection, focus, zoom, matches}) {
  const columns = columnsFor(selection, view.listsAll);
  const isReversed = view.sort.startsWith('-');
  const sorted = columns.find(({key}) => key === view.sort.replace(/^-/, '')) ||
      columns.find(({key}) => key === 'self');
  showHeadings(columns, sorted, isReversed);
  const listed = sumFunctions(selection, focus.rows, view.listsAll).filter(({func, isOwner}) => {
    return matches ? matches.functions[func] : view.listsAll || isOwner || functions[func].file;
  });
  const sums = sortSums(listed, sorted);
  if (isReversed) sums.reverse();
  refillList(element('function-rows'), sums.slice(0, MAX_TABLE_ROWS).map((sum) => {
    const row = make('tr', {}, ...columns.map(({cell}) => cell(sum)));
    if (sum.func === view.chosen) row.setAttribute('aria-current', 'true');
    return row;
  }));
  const count =
      `${sums.length}${matches ? ' matching' : ''} function${sums.length === 1 ? '' : 's'}`;
  const shown = sums.length > MAX_TABLE_ROWS ? `The first ${MAX_TABLE_ROWS} of ` : '';
  element('scope').textContent = element('scope').title = `${shown}${count} ${zoom.text}`.trim();
  element('functions').classList.toggle('comparison', Boolean(selection.before));
}

export function listenToTable() {
  listenToList(element('function-rows'));
}
