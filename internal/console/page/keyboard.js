// Passes a person's keys, pasted text and composed text to a screen.
import { focusSoon } from "./frame.js";
/** @import { Takeover } from "./takeover.js" */
/** @import { Input } from "./types.js" */

export const leaveKeys = "Ctrl+Alt+Shift";

const modifiers = ["Control", "Alt", "Shift", "Meta"];
/** Keys whose text comes later, as an input event. */
const composing = ["Dead", "Process", "Unidentified"];

/**
 * Makes the unseen field that has the focus during a takeover. Only a field gets what input methods compose.
 * @param {Takeover} takeover
 */
export function keyboardFor(takeover) {
  const field = document.createElement("textarea");
  field.dataset.keyboard = "";
  field.ariaLabel = `Keyboard of the screen. ${leaveKeys} leaves it.`;
  field.spellcheck = false;
  field.autocapitalize = field.autocomplete = "off";
  /** @type {Map<string, string>} What each key that is down meant when it went down, by its code. */
  const down = new Map();
  /** After a copy on the screen, a paste means the screen's clipboard and not the person's. */
  let copiedThere = false;

  function releaseAll() {
    down.clear();
    takeover.send({ type: "allup" });
  }

  /** @param {string} key @param {string} code */
  function press(key, code) {
    down.set(code || key, key);
    takeover.send({ type: "keydown", key, code });
  }

  /** @param {string} text */
  function type(text) {
    field.value = "";
    if (!text) return;
    releaseAll();
    takeover.send({ type: "text", text });
  }

  field.onkeydown = (event) => {
    if (event.isComposing || event.keyCode === 229 || composing.includes(event.key)) return;
    const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : "";
    if (shortcut === "v" && !copiedThere) return;
    event.preventDefault();
    if (event.ctrlKey && event.altKey && event.shiftKey && !event.getModifierState("AltGraph")) {
      releaseAll();
      return focusSoon("[data-action=hand-back]");
    }
    copiedThere ||= event.ctrlKey && (shortcut === "c" || shortcut === "x");
    // A modifier may have been held since before the focus came, or since the last paste.
    const held = [...down.values(), event.key];
    for (const key of event.getModifierState("AltGraph") ? [] : modifiers) {
      if (event.getModifierState(key) && !held.includes(key)) press(key, `${key}Left`);
    }
    press(event.key, event.code);
  };
  field.onkeyup = (event) => {
    // macOS reports no key's release while Command is down.
    if (event.key === "Meta") return releaseAll();
    for (const [code, key] of down) {
      const same = code === (event.code || event.key);
      if (!same && !(modifiers.includes(key) && !event.getModifierState(key))) continue;
      down.delete(code);
      takeover.send({ type: "keyup", key, code: same ? event.code : code });
    }
  };
  field.onpaste = (event) => {
    event.preventDefault();
    type(event.clipboardData?.getData("text/plain").replaceAll("\r\n", "\n") ?? "");
  };
  field.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || type(field.value));
  field.addEventListener("compositionend", () => type(field.value));
  field.onblur = () => {
    copiedThere = false;
    releaseAll();
  };
  return field;
}

/**
 * The events of a combination such as "Ctrl+W", or of a phone's button.
 * @param {string} label
 * @param {boolean} phone
 * @returns {Input[]}
 */
export function combination(label, phone) {
  const keys = label.split("+").map((name) => {
    const key = name === "Ctrl" ? "Control" : name;
    if (phone) return { key };
    if (modifiers.includes(key)) return { key, code: `${key}Left` };
    return key.length === 1 ? { key: key.toLowerCase(), code: `Key${key}` } : { key, code: key };
  });
  return [
    ...keys.map((key) => /** @type {Input} */ ({ type: "keydown", ...key })),
    ...keys.toReversed().map((key) => /** @type {Input} */ ({ type: "keyup", ...key })),
  ];
}
