// Where the boxes of the graph go.
import {lineageOf} from './tree.js';

/**
 * @typedef {import('./tree.js').Box} Box
 * @typedef {{box: Box, x: number, width: number}} Place
 */

export const ROW_HEIGHT = 19;
const MIN_BOX_WIDTH = 0.5;  // In pixels. Narrower boxes are neither opened nor drawn.

/**
 * @param {import('./tree.js').Tree} tree
 * @param {Box} focus It and its callers fill the width.
 * @param {Box} cursor Gets a place however narrow it is.
 * @param {number} fullWidth
 * @return {Place[][]} By depth, from left to right.
 */
export function placeBoxes(tree, focus, cursor, fullWidth) {
  const levels = lineageOf(focus).map((box) => [{box, x: 0, width: fullWidth}]);
  if (tree.weightOf(focus) === 0) return levels;
  const toCursor = new Set(lineageOf(cursor));
  const scale = fullWidth / tree.weightOf(focus);
  for (;;) {
    const level = [];
    for (const parent of levels[levels.length - 1]) {
      let x = parent.x;
      for (const box of tree.childrenOf(parent.box)) {
        const width = tree.weightOf(box) * scale;
        if (width >= MIN_BOX_WIDTH || toCursor.has(box)) level.push({box, x, width});
        x += width;
      }
    }
    if (!level.length) return levels;
    levels.push(level);
  }
}

/**
 * As much of a name as fits. It loses its middle, as the end tells most names apart.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
export function fitName(context, text, room) {
  const MAX_LETTERS = 400;
  /** @param {number} length */
  const cut = (length) => {
    if (length >= text.length) return text;
    const head = Math.floor(length / 3);
    const shortened = `${text.slice(0, head)}\u2026${text.slice(text.length - length + head)}`;
    return shortened.replace(/\p{Surrogate}/gu, '');
  };
  let length = Math.min(text.length, MAX_LETTERS);
  for (let width; (width = context.measureText(cut(length)).width) > room;) {
    length = Math.min(length - 1, Math.floor(length * room / width));
    if (length < 3) return '';
  }
  return cut(length);
}
