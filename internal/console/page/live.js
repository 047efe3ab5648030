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
import { alarm, screenPanel } from "./screen-panel.js";
import { Takeover } from "./takeover.js";
/** @import { Child } from "./dom.js" */
/** @import { Computer } from "./places.js" */
/** @import { Command, Place, View } from "./types.js" */

/** @typedef {{id: string, offer: "screen"|"jobs", namespace: string}} Tab */

/** @param {Place} place @returns {View} */
export function liveView(place) {
  const takeover = new Takeover();
  /** @type {Tab|undefined} It stays while its server is away, whose panel then says why. */
  let tab;
  /** @type {{key: string, draw: (commands: Command[]) => Child, close: () => void}|undefined} */
  let panel;

  /** @param {Computer} computer @param {Tab} shown */
  function panelFor({ source }, { id, offer, namespace }) {
    const key = `${source.id} ${id}`;
    if (panel?.key !== key) {
      panel?.close();
      const target = targetOf(place, namespace);
      const opened = offer === "screen" ? screenPanel(source.id, target, takeover) : jobsPanel(source.id, target);
      panel = { key, ...opened };
    }
    return panel;
  }

  /** @param {Tab} other */
  function tabButton(other) {
    const onclick = () => {
      if (other.id === tab?.id) return;
      takeover.handBack();
      takeover.lost = undefined;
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
    tab ??= tabs[0];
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
    return [gone && alarm(takeover), computerPage("computer", place, body)];
  }

  function close() {
    takeover.handBack();
    panel?.close();
  }
  return { title: nameOf(place), draw, close };
}
