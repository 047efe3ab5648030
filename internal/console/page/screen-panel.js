// A live screen with the controls for taking it over.
import { toolOf } from "./commands.js";
import { h } from "./dom.js";
import { focusSoon } from "./frame.js";
import { icon } from "./icons.js";
import { combination, keyboardFor, leaveKeys } from "./keyboard.js";
import { line } from "./parts.js";
import { find } from "./places.js";
import { passPointer } from "./pointer.js";
import { Screen } from "./screen.js";
import { count, since } from "./text.js";
/** @import { Takeover } from "./takeover.js" */
/** @import { Command } from "./types.js" */

const phoneButtons = ["Back", "Home", "Recents"];
const browserKeys = ["Ctrl+W", "Ctrl+T", "Ctrl+N", "Ctrl+V", "Alt+Tab", "Alt+F4", "Ctrl+Alt+Delete", "Meta"];

/** @param {Takeover} takeover @param {boolean} another Whether another person has control. */
function alarm(takeover, another) {
  if (!takeover.lost) return undefined;
  const onclick = () => {
    takeover.lost = undefined;
    focusSoon("[data-action=take-over]");
  };
  return h("div.alarm", { role: "alert", tabindex: -1, "data-notice": "takeover-lost" }, icon("bad"),
    h("div", {}, h("h2", {}, takeover.lost.title), h("p", {}, takeover.lost.why),
      h("p", {}, "Your mouse and keys do not reach the screen",
        another ? ". Another person has control." : ", and the agent may look and act.")),
    h("button", { onclick }, "Dismiss"));
}

/** @param {Takeover} takeover */
export function screenPanel(takeover) {
  const screen = new Screen(takeover.source, takeover.target);
  const keyboard = keyboardFor(takeover);
  passPointer(screen.canvas, takeover, keyboard);
  takeover.inView = true;

  /** The frames name the person for a moment after they have handed back. */
  function takenByAnother() {
    const you = find(takeover.place)?.source.overview?.you?.name;
    const lingers = Date.now() < takeover.lingersUntil && (!you || you === screen.takenBy);
    return screen.takenBy !== "" && !lingers;
  }

  const refusal = () =>
    find(takeover.place)?.servers.find(({ namespace, input }) => input && namespace === takeover.namespace)
      ?.takeover_refusal;

  /** @param {Command[]} commands @returns {[string, string, string]} Who has control, in a word and in two lines. */
  function control(commands) {
    const waiting = commands.filter(({ waiting_for }) => waiting_for?.startsWith("waiting for a person"));
    const queue = waiting.length > 0
      ? `${count(waiting.length, "command")} waiting: ${waiting.slice(0, 5).map(toolOf).join(", ")}`
      : "The agent can neither act nor look meanwhile";
    if (takeover.state === "held") return ["you", `You have control · ${since(takeover.started)}`, queue];
    if (takeover.state === "asking") return ["asking", "Taking over…", "Commands that are under way end first"];
    if (takenByAnother()) {
      const began = commands.findLast((command) => command.takeover && command.state !== "done")?.started;
      return ["other", `${screen.takenBy} has control${began ? ` · ${since(began)}` : ""}`, queue];
    }
    if (!screen.showing) return ["agent", "No picture", "You can take over once there is one"];
    const hint = screen.pointer === "none" ? "This screen takes no input" : "You are watching";
    return ["agent", "The agent has control", hint];
  }

  function keys() {
    const phone = screen.pointer === "touch";
    const buttons = (phone ? phoneButtons : browserKeys).map((label) => {
      /** @param {{currentTarget: Element}} event */
      const onclick = ({ currentTarget }) => {
        takeover.send(...combination(label, phone));
        currentTarget.closest("details")?.removeAttribute("open");
        keyboard.focus();
      };
      return h("button", { "data-key": label, onclick }, label);
    });
    if (phone) return buttons;
    return h("details.menu", { "data-menu": "keys" }, h("summary", {}, "Send keys"), h("div", {}, buttons));
  }

  function button() {
    if (takeover.state === "off") {
      const disabled = !screen.showing || screen.pointer === "none" || Boolean(refusal());
      const onclick = () => takeover.begin();
      return h("button.primary", { "data-action": "take-over", disabled, onclick }, icon("pointer"), "Take over");
    }
    const label = takeover.state === "held" ? "Hand back" : "Cancel";
    // The second half of a double click on "Take over" lands here.
    const onclick = (/** @type {MouseEvent} */ { detail }) => detail < 2 && takeover.handBack();
    return h("button.strong", { "data-action": "hand-back", onclick }, label);
  }

  /** @param {Command[]} commands */
  function draw(commands) {
    const [who, title, detail] = control(commands);
    const held = takeover.state === "held";
    const hint = [
      h("span.typing", {}, "Keys go to the screen. ", h("kbd", {}, leaveKeys), " leaves it."),
      h("span.not-typing", {}, "Click the screen, or Tab to it, to type."),
    ];
    return h("section.card.screen", { "aria-label": "Screen", "data-control": who },
      h("header", {}, icon(who === "agent" ? "screen" : "pointer"),
        h("div.stack", {}, h("h2", {}, line(title)), line(detail, ".quiet")),
        h("div.end", {}, held && keys(), button())),
      takeover.state === "off" && refusal() &&
        h("p.refusal.quiet", { "data-notice": "no-takeover" }, `You cannot take over: ${refusal()}.`),
      h("div.stage", {}, screen.draw(), held && keyboard, alarm(takeover, who === "other"),
        h("p.refused", { role: "alert" }, takeover.refused)),
      h("footer", {},
        h("span.hint.quiet", {}, held && hint),
        screen.figures()));
  }

  function close() {
    screen.close();
    takeover.inView = false;
    takeover.send({ type: "allup" }); // No release reaches a screen that is out of sight.
  }
  return { draw, close };
}
