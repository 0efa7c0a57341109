// The view lives in the address, after the "#". Controls only change it, and all that is on the
// screen is drawn from it, so Back, Forward, a reload and a link show the same.

let current = new URLSearchParams(location.hash.slice(1));
let lastGesture = '';
let retryTimer = 0;
let onChange = () => {};

/** @type {(key: string) => ?string} */
export const parameter = (key) => current.get(key);

/** @param {boolean} isNewStep */
function store(isNewStep) {
  const hash = `#${current}`;
  clearTimeout(retryTimer);
  try {
    history[isNewStep ? 'pushState' : 'replaceState'](null, '', hash);
  } catch (error) {
    // Safari throws where other browsers ignore the call; both are handled below.
  }
  // Browsers refuse changes that come as fast as those of a key that is held down.
  if ((location.hash || '#') !== hash) retryTimer = window.setTimeout(store, 500, isNewStep);
}

/**
 * @param {Object<string, ?string>} changes Null takes a parameter out.
 * @param {string=} gesture Consecutive changes of one gesture, such as typing, are one step back.
 */
export function change(changes, gesture = '') {
  const next = new URLSearchParams(current);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) {
      next.delete(key);
    } else {
      next.set(key, value);
    }
  }
  if (`${next}` === `${current}`) return;
  current = next;
  store(!gesture || gesture !== lastGesture);
  lastGesture = gesture;
  onChange();
}

/** @param {() => void} show Is called now, and after every change. */
export function followAddress(show) {
  onChange = show;
  window.addEventListener('popstate', () => {
    clearTimeout(retryTimer);
    current = new URLSearchParams(location.hash.slice(1));
    lastGesture = '';
    show();
  });
  show();
}
