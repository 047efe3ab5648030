// A computer as it is now: one of its screens, or its jobs, beside its commands.
import { targetOf } from "./api.js";
import { commandList, underWay } from "./commands.js";
import { computerPage } from "./computer.js";
import { h } from "./dom.js";
import { redraw } from "./frame.js";
import { icon } from "./icons.js";
import { jobsPanel } from "./jobs.js";
import { card, line, notice } from "./parts.js";
import { addressOf, commandsOf, devicesWith, find, nameOf } from "./places.js";
import { screenPanel } from "./screen-panel.js";
import { takeoverOf } from "./takeover.js";
/** @import { Child } from "./dom.js" */
/** @import { Computer } from "./places.js" */
/** @import { Command, Place, View } from "./types.js" */

/** @typedef {{id: string, offer: "screen"|"jobs", namespace: string}} Tab */

/** @param {Place} place @returns {View} */
export function liveView(place) {
  /** @type {Tab|undefined} It stays while its server is away, whose panel then says why. */
  let tab;
  /** @type {{key: string, draw: (commands: Command[]) => Child, close: () => void}|undefined} */
  let panel;

  /** @param {Computer} computer @param {Tab} shown */
  function panelFor({ source }, { id, offer, namespace }) {
    const key = `${source.id} ${id}`;
    if (panel?.key !== key) {
      panel?.close();
      const opened = offer === "screen"
        ? screenPanel(takeoverOf(source.id, place, namespace))
        : jobsPanel(source.id, targetOf(place, namespace));
      panel = { key, ...opened };
    }
    return panel;
  }

  /** @param {Tab} other */
  function tabButton(other) {
    const onclick = () => {
      if (other.id === tab?.id) return;
      tab = other;
      redraw();
    };
    return h("button", { key: other.id, "data-tab": other.offer, "aria-pressed": other.id === tab?.id, onclick },
      icon(other.offer === "jobs" ? "shell" : "screen"),
      line(other.offer === "jobs" ? `Jobs of ${other.namespace}` : other.namespace));
  }

  /** @param {Computer} computer */
  function body(computer) {
    const { servers } = computer;
    const tabs = /** @type {const} */ (["screen", "jobs"]).flatMap((offer) =>
      devicesWith(servers, offer).map(({ namespace }) => ({ id: `${offer} ${namespace}`, offer, namespace })));
    const takeoverIn = (/** @type {Tab} */ { namespace }) => takeoverOf(computer.source.id, place, namespace);
    const screens = tabs.filter(({ offer }) => offer === "screen");
    tab = screens.find((each) => takeoverIn(each).wanted) ?? tab;
    tab ??= screens.find((each) => takeoverIn(each).state !== "off") ?? tabs[0];
    for (const each of screens) takeoverIn(each).wanted = false;
    const commands = commandsOf(place, computer, true);
    const nothing = () => h("div.card", {}, notice("no-screen", "screen", "No screen and no jobs",
      "A desktop, a phone, a VNC machine or a Shell shows here once its server answers.",
      h("a", { href: addressOf("tools", place) }, "Try one of this computer's tools")));
    return h("div.split.fill", {},
      h("div.column", {},
        tabs.length > 1 && h("div.segments", { role: "group", "aria-label": "Devices" }, tabs.map(tabButton)),
        tab ? panelFor(computer, tab).draw(commands) : nothing()),
      card("Commands", h("span.quiet", {}, underWay(commands).words), commandList(commands, 80, place)));
  }

  function draw() {
    const gone = !find(place);
    if (gone) {
      panel?.close();
      panel = undefined;
    }
    return computerPage("computer", place, body);
  }

  function close() {
    panel?.close();
    panel = undefined;
  }
  return { title: nameOf(place), draw, close };
}
