// What the table adds up, of the rows that are in the zoom.
import {memo} from './memo.js';
import {functions, rows, stacks} from './profile.js';
import {addRow} from './selection.js';

/**
 * @typedef {import('./selection.js').Sum} Sum
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {Sum & {lastRow: number}} Tally A sum that counts a row once, however it recurses.
 *
 * @typedef {object} FunctionSum
 * @property {number} func
 * @property {Tally} self
 * @property {Tally} total
 * @property {?Map<number, Tally>} lines A script's self time, by line.
 * @property {boolean} isOwner For native code, whether some of its self time is no script's.
 */

/** @type {() => Tally} */
const emptyTally = () => ({after: 0, before: 0, lastRow: -1});

/** @type {(tally: Tally, selection: Selection, row: number) => void} */
function addOnce(tally, selection, row) {
  if (tally.lastRow !== row) addRow(tally, selection, row);
  tally.lastRow = row;
}

/** @type {(tallies: Map<number, Tally>, key: number, selection: Selection, row: number) => void} */
function addOnceTo(tallies, key, selection, row) {
  if (!tallies.has(key)) tallies.set(key, emptyTally());
  addOnce(tallies.get(key), selection, row);
}

/**
 * The frames that answer for a stack, as in a report: the application's innermost, the innermost of
 * any script, and the leaf. Two of them may be the same.
 * @param {number} stack
 */
function ownersOf(stack) {
  const leaf = stacks.starts[stack + 1] - 1;
  const outermost = leaf - stacks.ownerHeights[stack];
  let script = leaf;
  while (script > outermost && !functions[stacks.functions[script]].file) script--;
  return [outermost, script, leaf];
}

/** @type {(func: number) => FunctionSum} */
const emptyFunctionSum = (func) =>
    ({func, self: emptyTally(), total: emptyTally(), lines: null, isOwner: false});

/**
 * Unless `listsAll`, a script's self time includes that of the libraries that it called.
 * @type {(selection: Selection, some: number[], listsAll: boolean) => FunctionSum[]}
 */
export const sumFunctions = memo((selection, some, listsAll) => {
  const sums = functions.map((_, func) => emptyFunctionSum(func));
  for (const row of some) {
    const stack = rows.stacks[row];
    const leaf = stacks.starts[stack + 1] - 1;
    for (let frame = stacks.starts[stack]; frame <= leaf; frame++) {
      addOnce(sums[stacks.functions[frame]].total, selection, row);
    }
    const owners = listsAll ? [leaf] : ownersOf(stack);
    sums[stacks.functions[owners[0]]].isOwner = true;
    for (const frame of owners) {
      const owner = sums[stacks.functions[frame]];
      addOnce(owner.self, selection, row);
      if (!stacks.lineAt(frame)) continue;
      owner.lines = owner.lines || new Map();
      addOnceTo(owner.lines, stacks.lineAt(frame), selection, row);
    }
  }
  return sums.filter(({total}) => total.lastRow >= 0);
});

/**
 * Callers and callees are by function, and lines by number. A line has all that ran under it.
 * @type {(selection: Selection, some: number[], func: number) =>
 *     {total: Sum} & Record<'callers'|'callees'|'lines', Map<number, Tally>>}
 */
export const sumCalls = memo((selection, some, func) => {
  const calls = {total: emptyTally(), callers: new Map(), callees: new Map(), lines: new Map()};
  for (const row of some) {
    const start = stacks.starts[rows.stacks[row]];
    const end = stacks.starts[rows.stacks[row] + 1];
    for (let frame = start; frame < end; frame++) {
      if (stacks.functions[frame] !== func) continue;
      addOnce(calls.total, selection, row);
      if (frame > start) addOnceTo(calls.callers, stacks.functions[frame - 1], selection, row);
      if (frame + 1 < end) addOnceTo(calls.callees, stacks.functions[frame + 1], selection, row);
      if (stacks.lineAt(frame)) addOnceTo(calls.lines, stacks.lineAt(frame), selection, row);
    }
  }
  return calls;
});
