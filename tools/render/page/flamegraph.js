// The flame graph page. flamegraph.cc describes its data. Names reach the page only through
// textContent and the canvas, so they stay text.
'use strict';

(() => {
  const ROW = 19;
  const MIN_WIDTH = 0.5;  // In pixels. Narrower boxes are neither built nor drawn.
  const MAX_CHOICES = 300;
  const MODULE_HUES = [26, 150, 205, 48, 178, 95, 345];

  /** @return {any} */
  const element = (id) => document.getElementById(id);
  const data = JSON.parse(element('data').textContent);
  const canvas = element('graph');
  const scroller = element('scroller');

  // The stacks. Stack i has the names frames[starts[i]] to frames[starts[i + 1] - 1], root first.

  function unpack(packed) {
    const head = data.isDiff ? 5 : 4;
    const starts = [0];
    for (let at = 0; at < packed.length; at += head + packed[at + head - 1]) {
      starts.push(starts[starts.length - 1] + packed[at + head - 2] + packed[at + head - 1]);
    }
    const count = starts.length - 1;
    const frames = new Uint32Array(starts[count]);
    const sets = new Uint32Array(count);
    const after = new Float64Array(count);
    const before = new Float64Array(count);
    for (let i = 0, at = 0; i < count; i++) {
      sets[i] = packed[at++];
      after[i] = packed[at++];
      if (data.isDiff) before[i] = packed[at++];
      const shared = packed[at];
      at += 2;
      if (shared) frames.copyWithin(starts[i], starts[i - 1], starts[i - 1] + shared);
      for (let to = starts[i] + shared; to < starts[i + 1]; to++) frames[to] = packed[at++];
    }
    return {count, starts, frames, sets, after, before};
  }

  const stacks = unpack(data.stacks);
  data.stacks = null;
  const facetValue = (facet, stack) => facet.ofSets[stacks.sets[stack]] || 0;
  const facetText = (facet, value) => (value ? facet.values[value - 1] : `no ${facet.key}`);

  // The tree. A node lists its stacks, and gets its children when it is first wide enough to see,
  // so the work follows what is on the screen.

  const view = {
    filters: new Map(),
    group: null,
    inverted: false,
    matches: null,
    root: null,
    focus: null,
    width: 'after'
  };

  function makeNode(parent, name, text) {
    const depth = parent ? parent.depth + 1 : 0;
    return {parent, name, text, depth, stacks: [], after: 0, before: 0, self: 0, children: null};
  }

  function addStack(node, stack) {
    node.stacks.push(stack);
    node.after += stacks.after[stack];
    node.before += stacks.before[stack];
  }

  function weight(node) {
    if (view.width === 'before') return node.before;
    return view.width === 'both' ? node.before + node.after : node.after;
  }

  const framesAbove = (node) => node.depth - (view.group ? 1 : 0);

  function childrenOf(node) {
    if (node.children) return node.children;
    const index = framesAbove(node);
    const byKey = new Map();
    for (const stack of node.stacks) {
      const start = stacks.starts[stack];
      const end = stacks.starts[stack + 1];
      if (start + index >= end) {
        node.self += stacks.after[stack];
        continue;
      }
      const key = index < 0 ? facetValue(view.group, stack) :
                              stacks.frames[view.inverted ? end - 1 - index : start + index];
      let child = byKey.get(key);
      if (!child) {
        child = index < 0 ? makeNode(node, -1, facetText(view.group, key)) :
                            makeNode(node, key, data.names[key]);
        byKey.set(key, child);
      }
      addStack(child, stack);
    }
    node.children = [...byKey.values()].sort((a, b) => weight(b) - weight(a));
    return node.children;
  }

  function rebuild() {
    view.width = data.isDiff ? element('width').value : 'after';
    view.root = makeNode(null, -1, 'all');
    const filters = [...view.filters];
    for (let stack = 0; stack < stacks.count; stack++) {
      if (filters.every(([facet, value]) => facetValue(facet, stack) === value)) {
        addStack(view.root, stack);
      }
    }
    zoom(view.root);
    countMatches();
  }

  // Words and colours.

  function formatValue(value) {
    const scales = {
      nanoseconds: {step: 1000, units: ['ns', '\u00b5s', 'ms', 's']},
      bytes: {step: 1024, units: ['B', 'KiB', 'MiB', 'GiB', 'TiB']},
    };
    if (data.unit !== 'nanoseconds' && data.unit !== 'bytes') {
      return data.unit === 'count' ? `${value}` : `${value} ${data.unit}`;
    }
    const {step, units} = scales[data.unit];
    let unit = 0;
    value *= data.unitFactor;
    for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
    return `${unit && Math.abs(value) < 100 ? value.toPrecision(3) : Math.round(value)} ${
        units[unit]}`;
  }

  const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;

  function describe(node) {
    if (!data.isDiff) return `${formatValue(node.after)} (${percent(node.after, view.root.after)})`;
    const change = node.after - node.before;
    const relative =
        node.before ? `${change > 0 ? '+' : ''}${percent(change, node.before)}` : 'new';
    return `${formatValue(node.before)} \u2192 ${formatValue(node.after)} (${relative})`;
  }

  // Binaries get their hues in order of self time.
  const moduleSelf = data.modules.map(() => 0);
  for (let stack = 0; stack < stacks.count; stack++) {
    moduleSelf[data.moduleOfName[stacks.frames[stacks.starts[stack + 1] - 1]]] +=
        stacks.after[stack];
  }
  const rankedModules = [...data.modules.keys()].sort((a, b) => moduleSelf[b] - moduleSelf[a]);
  const moduleHue =
      new Map(rankedModules.map((m, rank) => [m, MODULE_HUES[rank % MODULE_HUES.length]]));

  const isDark = () => document.documentElement.dataset.theme === 'dark';
  const shade = (hue, saturation, depth) => isDark() ?
      `hsl(${hue} ${saturation * 0.62}% ${24 + depth * 0.5}%)` :
      `hsl(${hue} ${saturation}% ${92 - depth}%)`;
  const diffShade = (change) =>
      shade(change > 0 ? 2 : 216, Math.min(92, 400 * Math.abs(change)), 3 + 30 * Math.abs(change));

  // Warm hues need more saturation to look as strong.
  const moduleShade = (hue, depth) => shade(hue, hue < 60 ? 88 : 52, depth);
  const nameColours = new Map();

  function nameColour(name) {
    const text = data.names[name];
    if (/^\[[a-z ]+\]$/.test(text)) return shade(0, 0, 14);
    let hash = 0;
    for (const letter of text.slice(0, 64)) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
    return moduleShade(moduleHue.get(data.moduleOfName[name]) + hash % 19 - 9, 15 + hash % 11);
  }

  function colour(node) {
    if (view.matches && view.matches[node.name]) return isDark() ? '#9040e0' : '#d79bff';
    if (data.isDiff)
      return diffShade((node.after - node.before) / Math.max(node.after, node.before, 1));
    if (node.name < 0) return shade(218, 26, 10);
    if (!nameColours.has(node.name)) nameColours.set(node.name, nameColour(node.name));
    return nameColours.get(node.name);
  }

  function showLegend() {
    const entries = data.isDiff ?
        [['more time', diffShade(1)], ['less time', diffShade(-1)]] :
        rankedModules.slice(0, 5)
            .filter((m) => data.modules[m])
            .map((m) => [data.modules[m], moduleShade(moduleHue.get(m), 20)]);
    element('legend').replaceChildren(...entries.flatMap(([text, fill]) => {
      const swatch = document.createElement('i');
      swatch.style.background = fill;
      return [swatch, text];
    }));
  }

  // Drawing. The canvas is as large as the window, however deep the stacks are.

  let rows = [];  // Of {node, x, width}.

  function layOut() {
    const full = element('extent').clientWidth;
    rows = [];
    for (let node = view.focus; node; node = node.parent)
      rows[node.depth] = [{node, x: 0, width: full}];
    const scale = full / weight(view.focus);
    for (let row = rows[rows.length - 1]; weight(view.focus) > 0;) {
      const next = [];
      for (const box of row) {
        let x = box.x;
        for (const node of childrenOf(box.node)) {
          const width = weight(node) * scale;
          if (width < MIN_WIDTH) break;
          next.push({node, x, width});
          x += width;
        }
      }
      if (!next.length) break;
      rows.push(row = next);
    }
    element('extent').style.height = `${rows.length * ROW + 8}px`;
    draw();
  }

  function fitted(context, text, room) {
    const whole = text.slice(0, 400);
    const width = context.measureText(whole).width;
    if (width <= room) return whole;
    let length = Math.floor(whole.length * room / width);
    while (length > 1 && context.measureText(`${whole.slice(0, length)}\u2026`).width > room)
      length--;
    return length > 1 ? `${whole.slice(0, length)}\u2026` : '';
  }

  function draw() {
    const ratio = window.devicePixelRatio;
    const width = element('extent').clientWidth;
    const height = Math.min(scroller.clientHeight, rows.length * ROW);
    Object.assign(canvas, {width: width * ratio, height: height * ratio});
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    const context = canvas.getContext('2d');
    context.scale(ratio, ratio);
    context.font = '12px system-ui, sans-serif';
    context.textBaseline = 'middle';
    const ink = isDark() ? '#f4f6f9' : '#1c2128';
    const top = scroller.scrollTop;
    for (let depth = Math.floor(top / ROW); depth < rows.length && depth * ROW < top + height;
         depth++) {
      const y = depth * ROW - top;
      context.globalAlpha = depth < view.focus.depth ? 0.55 : 1;
      for (const box of rows[depth]) {
        context.fillStyle = colour(box.node);
        context.fillRect(box.x, y, box.width > 3 ? box.width - 1 : box.width, ROW - 1);
        if (box.width < 28) continue;
        context.fillStyle = ink;
        context.fillText(fitted(context, box.node.text, box.width - 8), box.x + 4, y + ROW / 2);
      }
    }
  }

  // What the user does.

  function zoom(node) {
    view.focus = node;
    element('reset').disabled = node === view.root;
    element('status').textContent =
        view.root.stacks.length ? `${node.text}: ${describe(node)}` : 'No samples';
    element('tip').hidden = true;
    layOut();
  }

  function countMatches() {
    element('matched').textContent = '';
    if (!view.matches) return;
    const matched = makeNode(null, -1, '');
    for (const stack of view.root.stacks) {
      let at = stacks.starts[stack];
      while (at < stacks.starts[stack + 1] && !view.matches[stacks.frames[at]]) at++;
      if (at < stacks.starts[stack + 1]) addStack(matched, stack);
    }
    element('matched').textContent =
        matched.stacks.length ? `Matched ${describe(matched)}` : 'No match';
  }

  // As on the command line: plain text or a regular expression, in any letter case.
  function search() {
    const text = element('search').value.trim();
    const lower = text.toLowerCase();
    let expression = null;
    try {
      if (!/^\[[\w ]*\]$/.test(text)) expression = new RegExp(text, 'i');
    } catch (error) {
      // Then it is plain text.
    }
    const isMatch = (name) =>
        name.toLowerCase().includes(lower) || (expression && expression.test(name));
    view.matches = text ? data.names.map(isMatch) : null;
    draw();
    countMatches();
  }

  function nodeAt(event) {
    const bounds = canvas.getBoundingClientRect();
    const x = event.clientX - bounds.left;
    const row = rows[Math.floor((event.clientY - bounds.top + scroller.scrollTop) / ROW)] || [];
    const box = row.find((candidate) => x >= candidate.x && x < candidate.x + candidate.width);
    return box ? box.node : null;
  }

  function showTip(event) {
    const node = nodeAt(event);
    const tip = element('tip');
    tip.hidden = !node;
    canvas.style.cursor = node ? 'pointer' : '';
    if (!node) return;
    const lines = [describe(node)];
    if (node.self && !view.inverted && !data.isDiff) lines[0] += `, self ${formatValue(node.self)}`;
    if (node.name >= 0) lines.push(data.modules[data.moduleOfName[node.name]]);
    tip.firstChild.textContent = node.text;
    tip.lastChild.textContent = lines.join('\n');
    tip.style.left = '0';
    const below = event.clientY + 18 + tip.offsetHeight < window.innerHeight;
    tip.style.top = `${below ? event.clientY + 18 : event.clientY - 8 - tip.offsetHeight}px`;
    tip.style.left =
        `${Math.max(0, Math.min(event.clientX + 12, window.innerWidth - tip.offsetWidth - 8))}px`;
  }

  function invert() {
    view.inverted = !view.inverted;
    element('invert').setAttribute('aria-pressed', `${view.inverted}`);
    scroller.scrollTop = 0;
    rebuild();
  }

  function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    nameColours.clear();
    showLegend();
    if (view.focus) draw();
  }

  // Offers a facet that splits the profile as a filter and as a grouping.
  function addFacet(facet, index) {
    const sums = new Map();
    for (let stack = 0; stack < stacks.count; stack++) {
      const value = facetValue(facet, stack);
      sums.set(value, (sums.get(value) || 0) + stacks.after[stack] + stacks.before[stack]);
    }
    if (sums.size < 2 && facet.key !== 'role') return;
    element('group').add(new Option(`Group by ${facet.key}`, `${index}`));
    if (facet.key === 'role' && !view.group) {
      view.group = facet;
      element('group').value = `${index}`;
    }
    if (sums.size < 2) return;
    const total = [...sums.values()].reduce((a, b) => a + b);
    const select = document.createElement('select');
    select.setAttribute('aria-label', facet.key);
    select.add(new Option(`Any ${facet.key}`, ''));
    for (const [value, sum] of [...sums].sort((a, b) => b[1] - a[1]).slice(0, MAX_CHOICES)) {
      select.add(new Option(`${facetText(facet, value)} (${percent(sum, total)})`, `${value}`));
    }
    select.addEventListener('change', () => {
      view.filters.delete(facet);
      if (select.value) view.filters.set(facet, Number(select.value));
      select.classList.toggle('active', select.value !== '');
      rebuild();
    });
    element('filters').append(select);
  }

  function onKey(event) {
    if (event.key === 'Escape') {
      element('search').value = '';
      search();
      zoom(view.root);
    } else if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
      if (event.target === element('search')) return;
      event.preventDefault();
      element('search').select();
    } else if (
        event.key === 'i' && !event.ctrlKey && !event.metaKey &&
        !event.target.matches('input, select')) {
      invert();
    }
  }

  document.title = `${data.title} \u2013 profrt`;
  element('title').textContent = data.title;
  element('summary').textContent = data.summary;
  element('notes').hidden = !data.notes.length;
  element('notes').firstChild.textContent = `What is missing (${data.notes.length})`;
  for (const note of data.notes) {
    element('notes').lastChild.appendChild(document.createElement('li')).textContent = note;
  }
  element('width').hidden = !data.isDiff;
  element('group').add(new Option('No grouping', ''));
  data.facets.forEach(addFacet);
  element('group').hidden = element('group').length < 2;
  setTheme(window.matchMedia('(prefers-color-scheme: dark)').matches);
  rebuild();

  element('group').addEventListener('change', () => {
    view.group = data.facets[element('group').value] || null;
    rebuild();
  });
  element('width').addEventListener('change', rebuild);
  element('search').addEventListener('input', search);
  element('invert').addEventListener('click', invert);
  element('reset').addEventListener('click', () => zoom(view.root));
  element('theme').addEventListener('click', () => setTheme(!isDark()));
  canvas.addEventListener('click', (event) => zoom(nodeAt(event) || view.focus));
  canvas.addEventListener('mousemove', showTip);
  canvas.addEventListener('mouseleave', () => (element('tip').hidden = true));
  scroller.addEventListener('scroll', draw);
  document.addEventListener('keydown', onKey);
  new ResizeObserver(layOut).observe(scroller);
})();
