// The flame graph and the line under it. The canvas is as large as its window, however deep the
// stacks are. The cursor is the box that keys act on.
import {change} from './address.js';
import {changeColour, functionColour, graphLegend, groupColour, themeColour} from './colours.js';
import {element, fillLegend, hideTip, makeName, onKeys, prepareCanvas, showTip} from './dom.js';
import {fitName, placeBoxes, ROW_HEIGHT} from './graph_layout.js';
import {describeSum} from './noise.js';
import {functions} from './profile.js';
import {findMatchingBoxes, MAX_MATCHING_BOXES} from './search.js';
import {sumRows} from './selection.js';
import {formatPlace, formatValue} from './words.js';
import {zoomTo} from './zoom.js';

/**
 * @typedef {import('./tree.js').Box} Box
 * @typedef {import('./graph_layout.js').Place} Place
 * @typedef {import('./scene.js').Scene} Scene
 */

const graphCanvas = element('graph');
const scroller = element('scroller');

/** @type {Scene} */
let graphScene = null;
/** @type {Box} */
let cursor = null;
/** @type {Place[][]} */
let levels = [];

const placeOfCursor = () => levels[cursor.depth].find(({box}) => box === cursor);

function drawGraph() {
  const {view, selection, focus, matches} = graphScene;
  const width = element('extent').clientWidth;
  const height = Math.min(scroller.clientHeight, levels.length * ROW_HEIGHT);
  const context = prepareCanvas(graphCanvas, width, height);
  const [ink, matchFill, accent] = ['text', 'match', 'accent'].map(themeColour);
  /** @param {Box} box */
  const fillOf = (box) => {
    if (matches && matches.functions[box.func]) return matchFill;
    if (selection.before) return changeColour(box, selection, focus);
    return box.func < 0 ? groupColour() : functionColour(box.func);
  };
  /** @type {(place: Place, colour: string) => void} */
  const outline = ({box, x, width: boxWidth}, colour) => {
    Object.assign(context, {strokeStyle: colour, lineWidth: 2, globalAlpha: 1});
    const y = box.depth * ROW_HEIGHT - scroller.scrollTop;
    context.strokeRect(
        Math.min(x, width - 4) + 1, y + 1, Math.max(2, boxWidth - 3), ROW_HEIGHT - 3);
  };
  const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT));
  for (const place of levels.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1).flat()) {
    const {box, x} = place;
    const y = box.depth * ROW_HEIGHT - scroller.scrollTop;
    context.globalAlpha = box.depth < focus.depth ? 0.55 : 1;
    context.fillStyle = fillOf(box);
    context.fillRect(x, y, place.width > 3 ? place.width - 1 : place.width, ROW_HEIGHT - 1);
    if (place.width >= 28) {
      context.fillStyle = ink;
      context.fillText(fitName(context, box.text, place.width - 8), x + 4, y + ROW_HEIGHT / 2);
    }
    if (box.func >= 0 && box.func === view.chosen) outline(place, accent);
  }
  if (cursor !== focus || scroller.matches(':focus-visible')) outline(placeOfCursor(), ink);
}

function layOutGraph() {
  levels = placeBoxes(graphScene.tree, graphScene.focus, cursor, element('extent').clientWidth);
  element('extent').style.height = `${levels.length * ROW_HEIGHT + 8}px`;
  drawGraph();
}

/**
 * @param {Box} box
 * @param {number} rowsBelow How many more rows should be in sight.
 */
function scrollToBox(box, rowsBelow) {
  const top = box.depth * ROW_HEIGHT;
  const bottom = top + (1 + rowsBelow) * ROW_HEIGHT;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, bottom - scroller.clientHeight));
}

/** @param {number} func An application's functions lie under dozens of its framework's. */
function scrollToFunction(func) {
  const places = func < 0 ? [] : levels.flat().filter(({box}) => box.func === func);
  if (places.length) scrollToBox(places.reduce((a, b) => b.width > a.width ? b : a).box, 4);
}

function showStatus() {
  const {selection, isZoomLost} = graphScene;
  const figures = cursor.rows.length ? describeSum(cursor, selection) : 'no samples';
  const lost = isZoomLost ? '. The box in the address is not in this profile.' : '';
  element('status').replaceChildren(
      ...selection.rows.length ? [makeName(cursor.text), `: ${figures}${lost}`] : ['No samples']);
}

/** @param {string} position */
function showMatched(position) {
  const {selection, focus, matches} = graphScene;
  const matched = matches ? focus.rows.filter(matches.holds) : [];
  const text = matched.length ?
      `Matched ${describeSum(sumRows(selection, matched), selection)}${position}` :
      'No match';
  element('matched').textContent = matches ? text : '';
  for (const id of ['previous', 'next']) element(id).disabled = !matched.length;
}

/** @param {Box=} box */
function moveCursor(box) {
  if (!box) return;
  cursor = box;
  layOutGraph();
  scrollToBox(cursor, 1);
  showStatus();
}

/** @param {number} step 1 or -1. */
export function goToMatch(step) {
  const {tree, focus, matches} = graphScene;
  const boxes = matches ? findMatchingBoxes(tree, focus, matches) : [];
  if (!boxes.length) return;
  const at = boxes.indexOf(cursor);
  const next = ((at < 0 ? Math.min(0, -step) : at) + step + boxes.length) % boxes.length;
  moveCursor(boxes[next]);
  showMatched(`, ${next + 1} of ${boxes.length}${boxes.length < MAX_MATCHING_BOXES ? '' : '+'}`);
}

/** @param {number} step 1 or -1. */
function moveSideways(step) {
  const level = levels[cursor.depth];
  const next = level[level.indexOf(placeOfCursor()) + step];
  if (next) moveCursor(next.box);
}

function moveDown() {
  const below = (levels[cursor.depth + 1] || []).find(({box}) => box.parent === cursor);
  moveCursor(below ? below.box : graphScene.tree.childrenOf(cursor)[0]);
}

/** @param {Box=} box */
function chooseFunctionOf(box) {
  if (!box || box.func < 0) return;
  // They are shown under the table.
  change({function: box.text, show: null});
}

/** @param {MouseEvent} event */
function boxAt(event) {
  const bounds = graphCanvas.getBoundingClientRect();
  const at = event.clientX - bounds.left;
  const depth = Math.floor((event.clientY - bounds.top + scroller.scrollTop) / ROW_HEIGHT);
  const place = (levels[depth] || []).find(({x, width}) => at >= x && at < x + width);
  return place && place.box;
}

/** @param {MouseEvent} event */
function showBoxTip(event) {
  const {tree, selection} = graphScene;
  const box = boxAt(event);
  graphCanvas.style.cursor = box ? 'pointer' : '';
  if (!box) return hideTip();
  const hasSelf = box.self && !tree.isInverted && !selection.before;
  showTip(event, box.text, [
    describeSum(box, selection) + (hasSelf ? `, self ${formatValue(box.self)}` : ''),
    box.func < 0 ? '' : formatPlace(functions[box.func]),
  ]);
}

/** @param {Scene} scene */
export function showGraph(scene) {
  const hasMoved = !graphScene || scene.focus !== graphScene.focus;
  const hasChosen = !graphScene || scene.view.chosen !== graphScene.view.chosen;
  graphScene = scene;
  if (hasMoved) cursor = scene.focus;
  layOutGraph();
  if (hasMoved) scrollToBox(cursor, 8);
  if (hasChosen) scrollToFunction(scene.view.chosen);
  showStatus();
  showMatched('');
  fillLegend(element('legend'), graphLegend(Boolean(scene.selection.before)));
}

export function listenToGraph() {
  graphCanvas.addEventListener('click', (/** @type {MouseEvent} */ event) => {
    const box = boxAt(event);
    if (event.shiftKey) return chooseFunctionOf(box);
    if (box) zoomTo(graphScene.tree, box);
  });
  graphCanvas.addEventListener('mousemove', showBoxTip);
  graphCanvas.addEventListener('mouseleave', hideTip);
  for (const type of ['scroll', 'focus', 'blur']) scroller.addEventListener(type, drawGraph);
  onKeys(scroller, {
    ArrowUp: () => moveCursor(cursor.parent),
    ArrowDown: moveDown,
    ArrowLeft: () => moveSideways(-1),
    ArrowRight: () => moveSideways(1),
    Enter: () => zoomTo(graphScene.tree, cursor),
    Backspace: () => zoomTo(graphScene.tree, graphScene.focus.parent || graphScene.focus),
    c: () => chooseFunctionOf(cursor),
  });
  new ResizeObserver(layOutGraph).observe(scroller);
}
