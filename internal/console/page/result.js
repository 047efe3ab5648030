// Shows a tool's result, with its pictures taken out of its text.
import { h } from "./dom.js";
import { isObject } from "./json.js";
import { banner, health } from "./parts.js";
import { count, duration } from "./text.js";
/** @import { Result } from "./types.js" */

const picture = /^data:image\/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=\s]*$/;
const longest = 200_000;

/** @param {Result} result @param {number} ms */
export function resultPanel({ status, error, result }, ms) {
  /** @type {string[]} */
  const pictures = [];
  /** @param {string} _key @param {unknown} value */
  const lift = (_key, value) => {
    const uri = isObject(value) && value.type === "image" ? `data:${value.mimeType};base64,${value.data}` : value;
    return typeof uri === "string" && picture.test(uri) ? `(picture ${pictures.push(uri)})` : value;
  };
  const json = JSON.stringify(result ?? null, lift, 2);
  const text = typeof result === "string" ? (pictures.length > 0 ? "" : result || '""') : json;
  return h("div.stack.result", { "data-result": status },
    h("h3", {}, "Result", health(status), h("span.quiet", {}, duration(ms))),
    error && banner("bad", {}, "", error),
    pictures.map((src, n) => h("img", { src, alt: `Picture ${n + 1} of the result` })),
    text && !(error && json === "null") && h("pre", {}, text.slice(0, longest)),
    text.length > longest &&
      h("p.quiet", {}, `Use saucer exec for the other ${count(text.length - longest, "character")}.`));
}
