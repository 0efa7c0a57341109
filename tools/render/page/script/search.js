// Which functions, rows and boxes the search text matches.
import {memo} from './memo.js';
import {matcherFor} from './pattern.js';
import {functions, rows, stacks} from './profile.js';

/**
 * @typedef {import('./tree.js').Box} Box
 * @typedef {object} Matches
 * @property {boolean[]} functions
 * @property {(row: number) => boolean} holds Whether a row's stack has such a function.
 */

export const MAX_MATCHING_BOXES = 1000;

/** @type {(search: string) => ?Matches} */
export const findMatches = memo((search) => {
  if (!search.trim()) return null;
  const isMatch = matcherFor(search.trim());
  const matching = functions.map(({name}) => isMatch(name));
  const ofStacks = new Uint8Array(stacks.count);
  for (let stack = 0; stack < stacks.count; stack++) {
    let frame = stacks.starts[stack];
    while (frame < stacks.starts[stack + 1] && !matching[stacks.functions[frame]]) frame++;
    ofStacks[stack] = frame < stacks.starts[stack + 1] ? 1 : 0;
  }
  return {functions: matching, holds: (row) => ofStacks[rows.stacks[row]] === 1};
});

/**
 * The matching boxes from `focus` down, however narrow, from left to right.
 * @type {(tree: import('./tree.js').Tree, focus: Box, matches: Matches) => Box[]}
 */
export const findMatchingBoxes = memo((tree, focus, matches) => {
  const found = [];
  for (const waiting = [focus]; waiting.length && found.length < MAX_MATCHING_BOXES;) {
    const box = waiting.pop();
    if (!box.rows.some(matches.holds)) continue;
    if (matches.functions[box.func]) found.push(box);
    const children = tree.childrenOf(box);
    for (let i = children.length; i--;) waiting.push(children[i]);
  }
  return found;
});
