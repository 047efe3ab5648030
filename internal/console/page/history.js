// Look back: steps through a computer's recent commands, and chooses some for a batch.
import { howToRun, saveBatch } from "./batch.js";
import { outcomeOf, toolOf } from "./commands.js";
import { computerPage } from "./computer.js";
import { contentsPanel } from "./contents.js";
import { h } from "./dom.js";
import { afterDraw, focusSoon, redraw } from "./frame.js";
import { icon } from "./icons.js";
import { card, code, line, nearest, notice, stepOf } from "./parts.js";
import { commandsOf, nameOf } from "./places.js";
import { recordSwitch } from "./recording.js";
import { commandKey, store } from "./store.js";
import { clock, count, messageOf } from "./text.js";
/** @import { Computer } from "./places.js" */
/** @import { Command, Place, View } from "./types.js" */

const mostSteps = 300;
const currentStep = "[data-step] button[aria-current=true]";

/** @param {Command} command */
const canRepeat = ({ contents, takeover, status, reason }) =>
  Boolean(contents) && !takeover && (status === "success" || reason === "tool_error");

/** @param {Place} place @returns {View} */
export function historyView(place) {
  /** @type {Command[]} */
  let steps = [];
  /** The key of the open step. Until the person opens one, that is the newest. */
  let opened = "";
  /** @type {Set<string>} */
  let chosen = new Set();
  /** @type {ReturnType<typeof contentsPanel>|undefined} */
  let panel;
  let saved = false;
  let failure = "";

  /** @param {Command} command */
  function open(command) {
    opened = commandKey(command);
    focusSoon(currentStep);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!panel || (event.target instanceof Element && event.target.closest("[data-contents]"))) return;
    const step = stepOf(event);
    if (step) open(nearest(steps, steps.findIndex((each) => commandKey(each) === (opened || shownKey())) + step));
  }
  const shownKey = () => panel && commandKey(panel.command);
  addEventListener("keydown", onKey);

  /** @param {Command} command */
  function row(command) {
    const key = commandKey(command);
    const current = key === shownKey();
    const tabindex = current ? 0 : -1;
    const onchange = () => {
      if (!chosen.delete(key)) chosen.add(key);
      opened = key;
      redraw();
    };
    const label = `Put ${toolOf(command)} of ${clock(command.started)} in the batch`;
    const disabled = !canRepeat(command);
    const pictures = command.contents ? (command.images ?? 0) : 0;
    return h("li.step", { key, "data-step": command.id },
      h("input", { type: "checkbox", "aria-label": label, checked: chosen.has(key), disabled, tabindex, onchange }),
      h("button.row.pair", { "aria-current": current, tabindex, onclick: () => open(command) },
        line(toolOf(command), ".tool"), outcomeOf(command),
        h("time.quiet", {}, clock(command.started)),
        pictures > 0 && h("span.quiet.figure", {}, count(pictures, "picture"))));
  }

  function footer() {
    const batch = steps.filter((step) => chosen.has(commandKey(step)));
    const onclick = async () => {
      failure = await saveBatch(batch).then(() => "", messageOf);
      saved = !failure;
      redraw();
    };
    const { command, rest } = howToRun(place, Boolean(store.cluster));
    return h("footer.stack", {},
      h("button.primary", { "data-action": "save-batch", disabled: batch.length === 0, onclick },
        icon("save"), batch.length > 0 ? `Save ${batch.length} as a batch` : "Save as a batch"),
      h("p.quiet", { role: "status" }, failure && h("span.bad", {}, failure),
        saved ? ["Run it with ", code(command), `${rest}.`] : !failure && "Arrow keys step. Tick what to save."));
  }

  function chooseAll() {
    const all = steps.filter(canRepeat).map(commandKey);
    const onclick = () => {
      chosen = new Set(chosen.size > 0 ? [] : all);
      redraw();
    };
    return h("button.small", { "data-action": "choose-all", disabled: all.length === 0, onclick },
      chosen.size > 0 ? "Choose none" : "Choose all");
  }

  /** @param {Computer} computer */
  function body(computer) {
    const all = commandsOf(place, computer, false);
    // What the person has opened or chosen stays, however many commands come after it.
    steps = all.filter((step, i) =>
      i >= all.length - mostSteps || chosen.has(commandKey(step)) || commandKey(step) === opened);
    const command = steps.find((step) => commandKey(step) === opened) ?? steps.at(-1);
    if (command !== panel?.command) {
      panel?.close();
      panel = command && contentsPanel(command);
      if (!opened) afterDraw(() => document.querySelector(currentStep)?.scrollIntoView({ block: "nearest" }));
    }
    const list = card("Steps", chooseAll(), h("ol.scroll", {}, steps.map(row)), footer());
    return [
      recordSwitch(place, computer),
      panel
        ? h("div.split.listed.fill", {}, list, panel.draw())
        : notice("empty", "back", "No commands yet", "Switch Record on, then let an agent work or try a tool."),
    ];
  }

  function close() {
    removeEventListener("keydown", onKey);
    panel?.close();
  }
  return { title: `Look back · ${nameOf(place)}`, draw: () => computerPage("history", place, body), close };
}
