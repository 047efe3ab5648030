// Turns values into words.

const hidden = /[^\P{Cc}\n\t]|[\p{Cf}\p{Cs}\p{Zl}\p{Zp}\u115f\u1160\u3164\uffa0]/gu;

/**
 * Spells out controls and direction marks, with which a text could pass for another.
 * @param {string} text
 */
export function spell(text) {
  return text.replace(hidden, (char) => {
    const hex = (char.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
    return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`;
  });
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 9950 ? `${(ms / 1000).toFixed(1)} s` : span(ms);
}

/**
 * A length of time in whole seconds, for figures that tick.
 * @param {number} ms
 */
export function span(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string} time */
export const since = (time) => span(Date.now() - Date.parse(time));

/** @param {string} time */
export const until = (time) => span(Date.parse(time) - Date.now());

/** @param {string} time */
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Joins the parts that are there.
 * @param {...(string|false|undefined)} parts
 */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * Says whether the texts together have each word of a search.
 * @param {string} search
 * @param {...(string|undefined)} texts
 */
export function matches(search, ...texts) {
  if (!search) return true;
  const all = texts.join(" ").toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => all.includes(word));
}

/** @param {string} word */
export const shellQuote = (word) => (/^[\w.:@/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
