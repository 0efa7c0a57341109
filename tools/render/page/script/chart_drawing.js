// Paints the chart of the profile over time.
import {roundStep} from './bars.js';
import {roleColour, themeColour} from './colours.js';
import {prepareCanvas} from './dom.js';
import {about} from './profile.js';
import {gapsIn, gapText, lengthOf, sidesOfTwoRuns} from './spans.js';
import {formatOffset, formatRate, localTime, minutesEastAt} from './words.js';

/**
 * @typedef {import('./profile.js').Span} Span
 * @typedef {object} Chart
 * @property {number} width
 * @property {import('./bars.js').Bars} bars
 * @property {import('./bars.js').Series[]} series
 * @property {number[]} totals By bar.
 * @property {?Float64Array} marked
 */

const PLOT_TOP = 16;
const PLOT_BOTTOM = 72;
const CHART_HEIGHT = 90;

/** @type {(chart: Chart, time: number) => number} */
const xOf = ({width, bars}, time) =>
    Math.round((time - bars.axis.from) * width / lengthOf(bars.axis));

/** @type {(context: CanvasRenderingContext2D, chart: Chart) => void} */
function drawGaps(context, chart) {
  const gaps = gapsIn([chart.bars.axis]);
  for (const [index, gap] of gaps.entries()) {
    const left = xOf(chart, gap.from);
    const width = xOf(chart, gap.to) - left;
    context.fillStyle = themeColour('faint');
    context.globalAlpha = ['thinned', 'unsure'].includes(gap.kind) ? 0.08 + index % 2 * 0.05 : 0.22;
    context.fillRect(left, 0, width, PLOT_BOTTOM);
    context.globalAlpha = 1;
    // The scale is written at the right.
    const room = Math.min(width, chart.width - 90 - left) - 8;
    const texts = [gapText(gap), ...gap.kind === 'thinned' ? [`1 in ${gap.thinning}`] : []];
    const text = texts.find((candidate) => context.measureText(candidate).width <= room);
    if (text) context.fillText(text, left + 4, PLOT_TOP / 2);
  }
}

/** @type {(context: CanvasRenderingContext2D, chart: Chart) => void} */
function drawBars(context, chart) {
  const {bars, series, totals, marked} = chart;
  const highest = Math.max(...totals);
  if (highest === 0) return;
  /** @param {number} rate */
  const yOf = (rate) => Math.round(PLOT_BOTTOM - rate / highest * (PLOT_BOTTOM - PLOT_TOP));
  context.beginPath();
  bars.spans.forEach(({from, to}, bar) => {
    const [left, right] = [xOf(chart, from), xOf(chart, to)];
    let below = 0;
    for (const {rank, rates} of series) {
      const above = below + rates[bar];
      context.fillStyle = roleColour(rank);
      context.fillRect(left, yOf(above), right - left, yOf(below) - yOf(above));
      below = above;
    }
    if (marked)
      for (const x of [left, right]) context.lineTo(x, yOf(marked[bar]));
  });
  Object.assign(context, {strokeStyle: themeColour('text'), lineWidth: 1.5}).stroke();
  context.fillStyle = themeColour('line');
  context.fillRect(0, PLOT_TOP - 1, chart.width, 1);
  Object.assign(context, {fillStyle: themeColour('faint'), textAlign: 'right'});
  context.fillText(formatRate(highest), chart.width - 2, PLOT_TOP / 2);
  context.textAlign = 'left';
}

/** @type {(context: CanvasRenderingContext2D, chart: Chart) => void} */
function drawTicks(context, chart) {
  const MIN_TICK_DISTANCE = 96;
  const {axis} = chart.bars;
  const step = roundStep(lengthOf(axis) * MIN_TICK_DISTANCE / Math.max(chart.width, 100));
  context.fillStyle = themeColour('faint');
  context.fillRect(0, PLOT_BOTTOM, chart.width, 1);
  /** @type {(time: number, text: string, end: number) => void} */
  const draw = (time, text, end) => {
    const x = xOf(chart, time);
    context.fillRect(x, PLOT_BOTTOM, 1, 6);
    const fits = x + 3 + context.measureText(text).width <= xOf(chart, end);
    if (fits) context.fillText(text, x + 3, PLOT_BOTTOM + 10);
  };
  if (about.isOfTwoRuns) {
    for (const {name, from, to} of sidesOfTwoRuns()) {
      for (let time = from; time < to; time += step) {
        draw(time, time === from ? name : formatOffset(time - from), to);
      }
    }
    return;
  }
  const localStart = about.runStart + minutesEastAt(axis.from) * 60e3;
  const first = Math.ceil((localStart + axis.from) / step) * step - localStart;
  for (let time = first; time < axis.to; time += step) {
    const {day, clock, fraction} = localTime(time);
    const text = step < 1e3 ? `${clock}.${fraction}` : clock.slice(0, step < 60e3 ? 8 : 5);
    draw(time, text === '00:00' ? day : text, axis.to);
  }
}

/** @type {(canvas: HTMLCanvasElement, chart: Chart, span: ?Span) => void} */
export function drawChart(canvas, chart, span) {
  const context = prepareCanvas(canvas, chart.width, CHART_HEIGHT);
  drawGaps(context, chart);
  drawBars(context, chart);
  drawTicks(context, chart);
  if (!span || !lengthOf(span)) return;
  const [left, right] = [xOf(chart, span.from), xOf(chart, span.to)];
  Object.assign(context, {fillStyle: themeColour('page'), globalAlpha: 0.6});
  context.fillRect(0, PLOT_TOP, left, PLOT_BOTTOM - PLOT_TOP);
  context.fillRect(right, PLOT_TOP, chart.width - right, PLOT_BOTTOM - PLOT_TOP);
  Object.assign(context, {strokeStyle: themeColour('accent'), lineWidth: 2, globalAlpha: 1});
  context.strokeRect(left, PLOT_TOP - 1, right - left, PLOT_BOTTOM - PLOT_TOP + 1);
}
