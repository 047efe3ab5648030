// The form for a tool's arguments.
import { h } from "./dom.js";
import { focusSoon, redraw } from "./frame.js";
import { encode, fieldsOf, sketch } from "./schema.js";
import { dotted, messageOf } from "./text.js";
/** @import { Attributes } from "./dom.js" */
/** @import { Field, Schema, Variant } from "./schema.js" */

/** @typedef {Field & {variant: Variant, text: string, fault: string}} Entry */

const longNames = /command|content|script|code|text|body|query|prompt|message|patch|stdin/i;

/** @param {Field} field @returns {Entry} */
const entryFor = (field) => ({ ...field, variant: field.variants[0], text: "", fault: "" });

/** @param {Schema} root */
export function argumentsForm(root) {
  const entries = fieldsOf(root).map(entryFor);
  /** @type {Entry|undefined} All arguments as one text, for what the fields cannot say. */
  let whole;

  /** @param {Entry} entry @param {Attributes} common */
  function control({ name, required, schema, variant }, common) {
    const fallback = schema.default === undefined ? "" : `default: ${JSON.stringify(schema.default)}`;
    if (variant.kind === "null") return h("input", { id: common.id, key: "null", disabled: true, value: "null" });
    if (variant.kind === "choice") {
      const choices = /** @type {unknown[]} */ (variant.schema.choices);
      return h("select", common, h("option", { value: "" }, required ? "Choose…" : fallback || "not set"),
        choices.map((choice) => {
          const value = JSON.stringify(choice);
          return h("option", { value }, typeof choice === "string" && choice ? choice : value);
        }));
    }
    const typed = { ...common, spellcheck: "false", autocomplete: "off", placeholder: fallback };
    if (variant.kind === "json") {
      return h("textarea.long", { ...typed, placeholder: dotted(sketch(variant.schema, root), fallback) });
    }
    if (variant.kind !== "text") return h("input", { ...typed, inputmode: "decimal" });
    if (variant.schema.format === "password") return h("input", { ...typed, type: "password" });
    // A single line would drop the line breaks of what is pasted.
    return h(longNames.test(name) ? "textarea.long" : "textarea", { ...typed, rows: 1 });
  }

  /** @param {Entry} entry */
  function variantChoice(entry) {
    if (entry.variants.length === 1) return h("span.quiet", {}, entry.variant.label);
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = ({ target }) => {
      Object.assign(entry, { variant: entry.variants[target.selectedIndex], text: "", fault: "" });
      redraw();
    };
    return h("select.small", { name: `type:${entry.name}`, "aria-label": `Type of ${entry.name}`, onchange },
      entry.variants.map((variant) => h("option", { selected: variant === entry.variant }, variant.label)));
  }

  /** @param {Entry} entry @param {number} index */
  function field(entry, index) {
    const id = `argument-${index}`;
    const { minimum, maximum, format } = entry.variant.schema;
    const help = dotted(typeof entry.schema.description === "string" && entry.schema.description,
      minimum !== undefined && `at least ${JSON.stringify(minimum)}`,
      maximum !== undefined && `at most ${JSON.stringify(maximum)}`, typeof format === "string" && format);
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => {
      Object.assign(entry, { text: target.value, fault: "" });
      redraw();
    };
    return h("div.field", { key: `${entry === whole} ${entry.name}` },
      h("div", {}, h("label.tool", { for: id }, entry.name), entry.required && h("span.needed", {}, "required"),
        variantChoice(entry)),
      control(entry, {
        id, key: entry.variant.label, name: `arg:${entry.name}`, value: entry.text, oninput, onchange: oninput,
        "aria-required": entry.required, "aria-invalid": Boolean(entry.fault), "aria-describedby": `${id}-help`,
      }),
      h("p.quiet", { id: `${id}-help` }, entry.fault && h("strong.bad", {}, `${entry.fault} `), help));
  }

  /** @param {Entry} entry @returns {string|undefined} Its JSON, unless it is left out or wrong. */
  function read(entry) {
    entry.fault = "";
    if (entry.text === "" && entry.variant.kind !== "null") {
      if (entry.required) entry.fault = "This needs a value.";
      return undefined;
    }
    try {
      return encode(entry.variant, entry.text);
    } catch (error) {
      entry.fault = messageOf(error);
      return undefined;
    }
  }

  function readFields() {
    const members = entries.flatMap((entry) => {
      const json = read(entry);
      return json === undefined ? [] : [`\n  ${JSON.stringify(entry.name)}: ${json}`];
    });
    return `{${members.join(",")}\n}`;
  }

  function toggle() {
    /** @type {Variant} */
    const variant = { kind: "json", label: "object, as JSON", schema: root };
    const all = entryFor({ name: "arguments", required: true, schema: {}, variants: [variant] });
    whole = whole ? undefined : { ...all, text: readFields() };
    for (const entry of entries) entry.fault = "";
    redraw();
  }

  return {
    draw: () => (whole || entries.length > 0
      ? (whole ? [whole] : entries).map(field)
      : h("p.quiet", {}, "This tool declares no arguments.")),
    toggle: () => h("button", { type: "button", onclick: toggle }, whole ? "Back to the fields" : "Edit as JSON"),
    /** The arguments as JSON, or nothing if a field is wrong, which then says why. */
    json() {
      const json = whole ? read(whole) : readFields();
      if (!(whole ? [whole] : entries).some(({ fault }) => fault)) return json;
      focusSoon("[aria-invalid=true]");
      return undefined;
    },
  };
}
