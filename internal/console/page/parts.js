// The small pieces that the views share.
import { h } from "./dom.js";
import { redraw } from "./frame.js";
import { icon } from "./icons.js";
/** @import { Attributes, Child } from "./dom.js" */
/** @import { Icon } from "./icons.js" */

/** @typedef {"good"|"bad"|"wait"|"busy"|"off"} Tone */

/** @type {Map<string, Tone>} */
const tones = new Map([
  ["ready", "good"], ["live", "good"], ["held", "good"], ["success", "good"],
  ["down", "bad"], ["unavailable", "bad"], ["failure", "bad"], ["not ready", "bad"], ["denied", "bad"],
  ["disconnected", "bad"], ["forbidden", "bad"], ["too_old", "bad"],
  ["waiting", "wait"], ["busy", "wait"], ["connecting", "busy"], ["running", "busy"],
]);

/** @param {string} state */
export const toneOf = (state) => tones.get(state) ?? "off";

/**
 * Shows a state by shape, word and colour.
 * @param {string} state
 * @param {string} [words]
 */
export function health(state, words = state.replace("_", " ")) {
  return h(`span.health.${toneOf(state)}`, {}, icon(toneOf(state)), words);
}

/**
 * Fills the place of what cannot be shown, and says what to do.
 * @param {string} name
 * @param {Icon} drawing
 * @param {string} title
 * @param {...Child} lines
 */
export function notice(name, drawing, title, ...lines) {
  return h("div.notice", { "data-notice": name, role: "status" },
    h("span.emblem", {}, icon(drawing)), h("h2", {}, title), lines.map((line) => line && h("p", {}, line)));
}

/** @param {Tone} tone @param {Attributes} attributes @param {Child} title @param {...Child} rest */
export function banner(tone, attributes, title, ...rest) {
  return h(`div.banner.${tone}`, { role: tone === "bad" ? "alert" : "status", ...attributes },
    icon(tone), h("div", {}, h("strong", {}, title), " ", rest));
}

/** @param {string} title @param {Child} aside @param {...Child} body */
export function card(title, aside, ...body) {
  return h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), aside), body);
}

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/**
 * One line, whose whole text shows under the pointer.
 * @param {string} text
 * @param {string} [classes]
 */
export const line = (text, classes = "") => h(`span.line${classes}`, { title: text.slice(0, 2000) }, text);

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  return h("dl.facts", {}, pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {string[]} columns @param {Child} rows @param {string} kind */
export function table(kind, columns, rows) {
  const head = h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)));
  return h(`table.${kind}`, {}, h("thead", {}, head), h("tbody", {}, rows));
}

/** @param {string} label @param {(search: string) => void} onSearch */
export function searchBox(label, onSearch) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    onSearch(target.value);
    redraw();
  };
  return h("input", { type: "search", "aria-label": label, placeholder: label, oninput });
}

/**
 * Says how far an arrow key, Home or End moves in a list, and keeps it from scrolling.
 * @param {KeyboardEvent} event
 */
export function stepOf(event) {
  const steps = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -Infinity, End: Infinity };
  if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(steps, event.key)) return 0;
  event.preventDefault();
  return steps[/** @type {keyof typeof steps} */ (event.key)];
}

/** @template T @param {T[]} items @param {number} index */
export const nearest = (items, index) => items[Math.max(0, Math.min(items.length - 1, index))];
