// Reads a tool's JSON Schema as the fields of a form, and their texts as JSON.
import { isObject } from "./json.js";
import { messageOf } from "./text.js";

/** @typedef {Record<string, any>} Schema A server's, so any key may have any value. */
/** @typedef {{kind: "text"|"integer"|"number"|"choice"|"json"|"null", label: string, schema: Schema}} Variant */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {boolean} required
 * @property {Schema} schema
 * @property {Variant[]} variants The forms that its value may take. There is at least one.
 */

const sketchedMembers = 8;

/**
 * Follows $ref within the schema, and merges allOf.
 * @param {unknown} schema
 * @param {Schema} root
 * @returns {Schema}
 */
function resolve(schema, root, budget = { steps: 64 }) {
  if (!isObject(schema) || budget.steps-- <= 0) return {};
  const { $ref, allOf, ...own } = schema;
  const bases = [...(typeof $ref === "string" ? [lookUp($ref, root)] : []), ...list(allOf)];
  /** @type {Schema[]} */
  const parts = [...bases.map((base) => resolve(base, root, budget)), own];
  return parts.reduce((all, part) => ({
    ...all,
    ...part,
    properties: { ...all.properties, ...part.properties },
    required: [...list(all.required), ...list(part.required)],
  }), {});
}

/** @param {string} ref @param {Schema} root */
function lookUp(ref, root) {
  if (!ref.startsWith("#")) return undefined;
  const path = ref.split("/").slice(1).map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  return path.reduce((at, part) => at?.[part], root);
}

/** @param {unknown} value @returns {unknown[]} */
const list = (value) => (Array.isArray(value) ? value : []);

/** @param {Schema} schema @param {Schema} root @returns {Variant[]} */
function variantsOf(schema, root, budget = { steps: 64 }) {
  const choices = "const" in schema ? [schema.const] : list(schema.enum);
  if (choices.length > 0) return [{ kind: "choice", label: "choice", schema: { choices } }];
  const branches = list(schema.anyOf ?? schema.oneOf);
  if (branches.length > 0 && budget.steps-- > 0) {
    return branches.flatMap((branch) => variantsOf(resolve(branch, root), root, budget));
  }
  const types = [schema.type ?? "any"].flat().concat(schema.nullable === true ? ["null"] : []);
  return types.map((type) => {
    if (type === "boolean") return { kind: "choice", label: type, schema: { choices: [true, false] } };
    if (type === "string") return { kind: "text", label: "text", schema };
    if (type === "integer" || type === "number" || type === "null") return { kind: type, label: type, schema };
    return { kind: "json", label: `${typeof type === "string" ? type : "any"}, as JSON`, schema };
  });
}

/**
 * Makes one variant of those that look the same, and puts null last.
 * @param {Variant[]} variants
 */
function merge(variants) {
  /** @type {Map<string, Variant>} */
  const merged = new Map();
  for (const variant of variants) {
    const known = merged.get(variant.label);
    if (!known) merged.set(variant.label, variant);
    else if (known.kind === "choice") known.schema = { choices: [...known.schema.choices, ...variant.schema.choices] };
  }
  const all = [...merged.values()].sort((a, b) => Number(a.kind === "null") - Number(b.kind === "null"));
  return all.length > 0 ? all : variantsOf({}, {});
}

/** @param {Schema} root @returns {Field[]} The required ones first. */
export function fieldsOf(root) {
  const { properties = {}, required = [] } = resolve(root, root);
  const fields = Object.entries(properties).map(([name, property]) => {
    const schema = resolve(property, root);
    return { name, required: required.includes(name), schema, variants: merge(variantsOf(schema, root)) };
  });
  return fields.sort((a, b) => Number(b.required) - Number(a.required));
}

/**
 * Sketches a nested value, such as [{"x": integer}].
 * @param {unknown} nested
 * @param {Schema} root
 * @returns {string}
 */
export function sketch(nested, root, budget = { steps: 24 }) {
  if (budget.steps-- <= 0) return "…";
  const schema = resolve(nested, root);
  if (schema.type === "array") return `[${sketch(schema.items, root, budget)}, …]`;
  const members = Object.entries(schema.properties ?? {}).slice(0, sketchedMembers);
  if (members.length === 0) return merge(variantsOf(schema, root)).map(({ label }) => label.split(",")[0]).join(" | ");
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}: ${sketch(member, root, budget)}`).join(", ")}}`;
}

/**
 * Turns what was typed into JSON. Numbers and JSON stay as they were typed, so that no digit is lost.
 * @param {Variant} variant
 * @param {string} text For a choice, its JSON.
 */
export function encode({ kind }, text) {
  if (kind === "null") return "null";
  if (kind === "text") return JSON.stringify(text);
  const json = text.trim();
  if (kind === "integer" && !/^-?(0|[1-9]\d*)$/.test(json)) throw new Error("Enter a whole number, such as 42.");
  if (kind === "number" && !/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(json)) {
    throw new Error("Enter a number, such as 0.5.");
  }
  try {
    JSON.parse(json);
  } catch (error) {
    throw new Error(`This is not JSON: ${messageOf(error)}`);
  }
  return json;
}
