// Finding and making elements. Names from the profile reach the page only as text nodes, as values
// of attributes and on a canvas, so they stay text.

/** @type {(id: string) => any} */
export const element = (id) => document.getElementById(id);

/**
 * @param {string} tag
 * @param {Object<string, string>} attributes
 * @param {...(Node|string)} children
 * @return {HTMLElement}
 */
export function make(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * A name that loses its middle where there is no room, as the end tells most names apart.
 * @param {string} text
 */
export function makeName(text) {
  const letters = [...text];
  const cut = Math.max(0, letters.length - 12);
  return make(
      'span', {class: 'name', title: text}, make('span', {}, letters.slice(0, cut).join('')),
      make('span', {}, letters.slice(cut).join('')));
}

/**
 * Clears a canvas and gives it a size in CSS pixels, sharp on any screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  Object.assign(canvas, {width: width * ratio, height: height * ratio});
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const context = canvas.getContext('2d');
  context.scale(ratio, ratio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

/**
 * @param {HTMLElement} legend
 * @param {{text: string, fill: string}[]} entries
 */
export function fillLegend(legend, entries) {
  legend.replaceChildren(...entries.map(
      ({text, fill}) => make('span', {}, make('i', {style: `background: ${fill}`}), text)));
}

export function hideTip() {
  element('tip').hidden = true;
}

/**
 * @param {MouseEvent} event
 * @param {string} heading
 * @param {string[]} lines
 */
export function showTip(event, heading, lines) {
  const tip = element('tip');
  tip.hidden = false;
  tip.firstChild.textContent = heading;
  tip.lastChild.textContent = lines.filter(Boolean).join('\n');
  tip.style.left = '0';
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < window.innerHeight;
  const lastLeft = window.innerWidth - tip.offsetWidth - 8;
  tip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - 8 - tip.offsetHeight}px`;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, lastLeft))}px`;
}

/**
 * Whether the browser has a use for a key, as for Alt+Left.
 * @param {KeyboardEvent} event
 */
export const isShortcut = (event) => event.altKey || event.ctrlKey || event.metaKey;

/**
 * Runs the action that has the name of a pressed key, in place of whatever else the key would do.
 * @param {HTMLElement} target
 * @param {Object<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener('keydown', (event) => {
    if (isShortcut(event) || !actions[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}
