// Reads JSON without rounding its numbers.

/** @type {JSON & {rawJSON?: (text: string) => object, isRawJSON?: (value: unknown) => boolean}} */
const { rawJSON, isRawJSON } = JSON;

/**
 * A number that JavaScript would change becomes an object that JSON.stringify writes with its digits. A browser
 * without JSON.rawJSON rounds it.
 * @param {string} text
 */
export function parseExactly(text) {
  /** @param {string} _key @param {unknown} value @param {{source?: string}} [context] */
  const keep = (_key, value, context) =>
    typeof value === "number" && rawJSON && context?.source && String(value) !== context.source
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, keep);
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isRawJSON?.(value);

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);
