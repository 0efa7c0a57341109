// Starts the page, and draws it anew whenever its address changes.
import {followAddress} from './address.js';
import {listenToCalls, showCalls} from './calls.js';
import {listenToChart, showChart} from './chart.js';
import {listenToControls, showControls} from './controls.js';
import {element, hideTip, make} from './dom.js';
import {listenToTable, showTable} from './function_table.js';
import {listenToGraph, showGraph} from './graph.js';
import {listenToMenus, showMenus} from './menus.js';
import {about, timeline} from './profile.js';
import {currentScene} from './scene.js';
import {formatSpan, formatZone, localTime} from './words.js';

function showHeader() {
  document.title = `${about.title} \u2013 profrt`;
  element('title').textContent = about.title;
  element('summary').textContent = about.summary;
  const {day, clock} = localTime(0);
  // A chart has its own line for the span.
  const span = !timeline && about.to > about.from ? ` Shows ${formatSpan(about)}.` : '';
  element('when').hidden = !about.runStart || about.isDiff;
  element('when').textContent = `The run began at ${day} ${clock} ${formatZone(0)}.${span}`;
  element('remarks').append(...about.remarks.map((remark) => make('div', {}, remark)));
  element('remarks').classList.toggle('sides', about.isDiff);
  element('selectors').hidden = !about.selectors;
  element('selectors').lastChild.textContent = about.selectors;
  const notes = element('notes');
  notes.hidden = !about.notes.length;
  notes.firstChild.textContent = `What is missing (${about.notes.length})`;
  notes.lastChild.append(...about.notes.map((note) => make('li', {}, note)));
  element('time').hidden = !timeline;
}

function showPage() {
  const scene = currentScene();
  const {view, selection} = scene;
  Object.assign(document.documentElement.dataset, {theme: view.theme, show: view.show});
  hideTip();
  element('doubts').textContent = selection.doubts.join(' ');
  showControls(scene);
  showMenus(scene);
  if (timeline) showChart(scene);
  if (view.show !== 'graph') {
    showTable(scene);
    showCalls(scene);
  }
  showGraph(scene);
}

showHeader();
listenToMenus();
listenToControls();
if (timeline) listenToChart();
listenToGraph();
listenToTable();
listenToCalls();
followAddress(showPage);
// After Back, a browser may put into the menus what they held when the page was left.
window.addEventListener('pageshow', (event) => event.persisted && showPage());
window.matchMedia('(prefers-color-scheme: dark)').addEventListener('change', showPage);
