// The page is computed from its view after every change. This spares the parts that are the same.

/**
 * Wraps `compute` so that it runs only when an argument is not the one of the call before.
 * @template {(...inputs: any[]) => any} F
 * @param {F} compute
 * @return {F}
 */
export function memo(compute) {
  /** @type {any[]} */
  let lastInputs = null;
  /** @type {any} */
  let result = null;
  return /** @type {F} */ ((...inputs) => {
    if (!lastInputs || inputs.some((input, i) => input !== lastInputs[i])) {
      result = compute(...inputs);
      lastInputs = inputs;
    }
    return result;
  });
}
