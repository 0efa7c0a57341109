// The chart above the graph, in which a span is chosen by dragging or by keys.
import {change} from './address.js';
import {barAt, divideAxis, sumMarked, sumSeries} from './bars.js';
import {drawChart} from './chart_drawing.js';
import {roleColour} from './colours.js';
import {element, fillLegend, hideTip, make, onKeys, showTip} from './dom.js';
import {about, timeline} from './profile.js';
import {gapsIn, gapText, lengthOf, overlap, sidesOfTwoRuns} from './spans.js';
import {toSeconds} from './view.js';
import {formatClocks, formatOffset, formatOffsets, formatRate, formatSpan} from './words.js';

/** @typedef {import('./profile.js').Span} Span */

const chartCanvas = element('chart');

/** @type {import('./scene.js').Scene} */
let chartScene = null;
/** @type {import('./chart_drawing.js').Chart} */
let chart = null;
/** @type {?{anchor: number, x: number, span: ?Span}} While a button or a finger is down. */
let drag = null;

function layOutChart() {
  const {view, zoom, matches} = chartScene;
  const width = element('plot').clientWidth;
  const bars = divideAxis(view.axis || timeline.extent, width);
  const series = sumSeries(bars, view.filters);
  const totals = bars.spans.map((_, bar) => series.reduce((sum, {rates}) => sum + rates[bar], 0));
  const marked = zoom.text || matches ? sumMarked(bars, view.filters, zoom, matches) : null;
  chart = {width, bars, series, totals, marked};
  drawChart(chartCanvas, chart, about.isDiff ? about : view.span);
  fillLegend(element('roles'), series.map(({text, rank}) => ({text, fill: roleColour(rank)})));
  if (marked) element('roles').prepend(make('span', {}, make('i', {class: 'line'}), markedText()));
}

const markedText = () => chartScene.matches ? 'matched' : 'zoomed';

/** @param {Span} span */
function showSpan(span) {
  element('span').textContent = `Shows ${formatSpan(span)}`;
}

/** @type {(span: ?Span, gesture?: string) => void} */
function chooseSpan(span, gesture = '') {
  if (!span) return change({from: null, to: null, compare: null});
  change({from: toSeconds(span.from), to: toSeconds(span.to)}, gesture);
}

/** @type {(one: number, other: number) => Span} From one bar to another, with both. */
function spanOfBars(one, other) {
  const {spans} = chart.bars;
  return {from: spans[Math.min(one, other)].from, to: spans[Math.max(one, other)].to};
}

/** @param {MouseEvent} event */
function barUnder(event) {
  const {axis} = chart.bars;
  const share = (event.clientX - chartCanvas.getBoundingClientRect().left) / chart.width;
  return barAt(chart.bars, axis.from + share * lengthOf(axis));
}

/** @param {Span} bar */
function describeBar(bar) {
  if (!about.isOfTwoRuns) return formatClocks(bar);
  const side = sidesOfTwoRuns()[bar.from < about.from ? 0 : 1];
  const {from, to} = overlap(bar, side);
  return `${side.name}, ${formatOffsets({from: from - side.from, to: to - side.from})}`;
}

/** @param {PointerEvent} event */
function onPointerMove(event) {
  const MIN_DRAG = 3;
  const bar = barUnder(event);
  if (drag && (drag.span || Math.abs(event.clientX - drag.x) >= MIN_DRAG)) {
    drag.span = spanOfBars(drag.anchor, bar);
    hideTip();
    drawChart(chartCanvas, chart, drag.span);
    showSpan(drag.span);
  } else if (!drag) {
    const span = chart.bars.spans[bar];
    const parts =
        [...chart.series, ...chart.marked ? [{text: markedText(), rates: chart.marked}] : []];
    showTip(event, `${describeBar(span)}: ${formatRate(chart.totals[bar])}`, [
      ...parts.map(({text, rates}) => rates[bar] ? `${text}: ${formatRate(rates[bar])}` : ''),
      ...gapsIn([span]).map(gapText),
    ]);
  }
}

/** @param {PointerEvent} event */
function endDrag(event) {
  if (!drag) return;
  const {anchor, span} = drag;
  drag = null;
  // A click chooses its bar, or takes away the span that there is.
  const clicked = chartScene.view.span ? null : spanOfBars(anchor, anchor);
  if (event.type === 'pointerup') chooseSpan(span || clicked);
  showChart(chartScene);
}

/**
 * Moves the span, or with Shift its end. If there is none, chooses the highest bar.
 * @param {number} count In bars.
 * @return {(event: KeyboardEvent) => void}
 */
const moveSpan = (count) => (event) => {
  const {span} = chartScene.view;
  const {bars, totals, marked} = chart;
  if (!span || !lengthOf(span)) {
    const heights = marked || totals;
    return chooseSpan(bars.spans[heights.indexOf(Math.max(...heights))], 'span');
  }
  const [first, last] = [barAt(bars, span.from), barAt(bars, span.to - 1)];
  const back = event.shiftKey ? first - last : -first;
  const by = Math.max(back, Math.min(count, bars.spans.length - 1 - last));
  chooseSpan(spanOfBars(event.shiftKey ? first : first + by, last + by), 'span');
};

const canMagnify = () => Boolean(chartScene.view.span && lengthOf(chartScene.view.span));

export function toggleAgainstRest() {
  const {span, isAgainstRest} = chartScene.view;
  if (span) change({compare: isAgainstRest ? null : 'rest'});
}

/** Fills the chart with the span and a little on either side, in which a shorter can be chosen. */
export function magnifyChart() {
  if (!canMagnify()) return;
  const {span} = chartScene.view;
  const margin = Math.ceil(lengthOf(span) / 4);
  change({'chart-from': toSeconds(span.from - margin), 'chart-to': toSeconds(span.to + margin)});
}

export function showWholeRun() {
  change({'from': null, 'to': null, 'compare': null, 'chart-from': null, 'chart-to': null});
}

/** The command has chosen them, so the chart of a comparison only shows where they lie. */
function showSides() {
  const [before, after] = sidesOfTwoRuns().map((side) => formatOffset(lengthOf(side)));
  element('span').textContent = about.isOfTwoRuns ? `${before} before, and then ${after} after` :
                                                    `Shows ${formatSpan(about)}, against the rest`;
  for (const id of ['hint', 'rest', 'magnify', 'whole']) element(id).hidden = true;
}

/** @param {import('./scene.js').Scene} scene */
export function showChart(scene) {
  chartScene = scene;
  const {view, selection} = scene;
  layOutChart();
  if (about.isDiff) return showSides();
  showSpan(canMagnify() ? view.span : timeline.extent);
  if (selection.before) {
    const length = formatOffset(lengthOf(view.span));
    element('span').append(`, against an average ${length} of the rest`);
  }
  element('hint').hidden = Boolean(view.span);
  element('rest').disabled = element('magnify').disabled = !canMagnify();
  element('rest').setAttribute('aria-pressed', view.isAgainstRest);
  element('whole').disabled = !view.span && !view.axis;
}

export function listenToChart() {
  chartCanvas.addEventListener('pointermove', onPointerMove);
  chartCanvas.addEventListener('pointerleave', hideTip);
  new ResizeObserver(layOutChart).observe(element('plot'));
  if (about.isDiff) return chartCanvas.setAttribute('aria-label', 'Both sides over time');
  chartCanvas.addEventListener('pointerdown', (/** @type {PointerEvent} */ event) => {
    if (event.button !== 0) return;
    chartCanvas.setPointerCapture(event.pointerId);
    drag = {anchor: barUnder(event), x: event.clientX, span: null};
  });
  chartCanvas.addEventListener('pointerup', endDrag);
  chartCanvas.addEventListener('pointercancel', endDrag);
  onKeys(chartCanvas, {
    ArrowLeft: moveSpan(-1),
    ArrowRight: moveSpan(1),
    PageUp: moveSpan(-10),
    PageDown: moveSpan(10),
    Home: moveSpan(-Infinity),
    End: moveSpan(Infinity),
    Escape: showWholeRun,
  });
  element('rest').addEventListener('click', toggleAgainstRest);
  element('magnify').addEventListener('click', magnifyChart);
  element('whole').addEventListener('click', showWholeRun);
}
