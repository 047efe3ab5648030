// Builds the page from descriptions. Strings only ever become text. An element that is described again is kept, and
// with it its focus, its scroll position and what was typed into it.
import { spell } from "./text.js";

/** @typedef {Record<string, string|number|boolean|undefined|((event: any) => unknown)>} Attributes */
/** @typedef {{tag: string, attributes: Attributes, children: Child[]}} Shape */
/** @typedef {Shape|Element|string|number|false|null|undefined|Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {{node: ChildNode, shape: Shape|Element|string}} Drawn */

/** @type {WeakMap<Element, Map<string, Drawn>>} */
const drawnIn = new WeakMap();
const spoken = new Set(["title", "aria-label", "placeholder", "alt"]);

/**
 * Describes an element. `key` names an item of a list, and `value` is what a field starts with.
 * @param {string} selector A tag and its classes, such as "p.note".
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {Shape}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, attributes: classes.length ? { ...attributes, class: classes.join(" ") } : attributes, children };
}

/**
 * Makes an element's children match a description.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const before = drawnIn.get(parent);
  /** @type {Map<string, Drawn>} */
  const after = new Map();
  /** @param {Child} child @param {string} list @param {number} index */
  const visit = (child, list, index) => {
    if (Array.isArray(child)) {
      child.forEach((item, i) => visit(item, `${list}${index}/`, i));
    } else if (child || child === 0) {
      const shape = typeof child === "number" ? String(child) : child;
      const name = isShape(shape) ? shape.attributes.key : undefined;
      const key = name === undefined || after.has(`${list}=${name}`) ? `${list}${index}` : `${list}=${name}`;
      after.set(key, { node: draw(shape, before?.get(key)), shape });
    }
  };
  children.forEach((child, i) => visit(child, "", i));
  drawnIn.set(parent, after);

  // What has gone goes first, so that the rest need not move: an element that moves loses the focus.
  for (const [key, { node }] of before ?? []) {
    if (after.get(key)?.node !== node && node.parentNode === parent) node.remove();
  }
  let next = parent.firstChild;
  for (const { node } of after.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Drawn["shape"]} shape @returns {shape is Shape} */
const isShape = (shape) => typeof shape !== "string" && "tag" in shape;

/** @param {Drawn["shape"]} shape @param {Drawn} [old] @returns {ChildNode} */
function draw(shape, old) {
  if (old?.shape === shape) return old.node;
  if (typeof shape === "string") {
    if (!(old?.node instanceof Text)) return new Text(spell(shape));
    old.node.data = spell(shape);
    return old.node;
  }
  if (!isShape(shape)) return shape;
  const kept = old && isShape(old.shape) && old.shape.tag === shape.tag ? old.shape : undefined;
  const element = kept ? /** @type {Element} */ (old?.node) : create(shape.tag);
  patch(element, shape.children);
  for (const name in { ...kept?.attributes, ...shape.attributes }) {
    const value = shape.attributes[name];
    if (name === "key" || (kept && name === "value")) continue;
    if (name === "checked" || value !== kept?.attributes[name]) set(element, name, value);
  }
  return element;
}

/** @param {string} tag */
function create(tag) {
  const drawing = tag === "svg" || tag === "path";
  return drawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/** @param {Element} element @param {string} name @param {Attributes[string]} value */
function set(element, name, value) {
  if (name.startsWith("on") || name === "checked" || name === "value") Reflect.set(element, name, value ?? null);
  else if (value === undefined || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, spoken.has(name) ? spell(String(value)) : String(value));
}

/**
 * Keeps a description until one of its inputs changes. Drawing skips a description that it has seen.
 * @template T
 * @returns {(inputs: unknown[], describe: () => T) => T}
 */
export function memo() {
  /** @type {{inputs: unknown[], value: T}|undefined} */
  let last;
  return (inputs, describe) => {
    if (!last || inputs.some((input, i) => input !== last?.inputs[i])) last = { inputs, value: describe() };
    return last.value;
  };
}
