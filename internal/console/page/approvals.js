// The commands that wait for a person. Only the one that was opened can be answered, and no change of the list
// opens another in its place.
import { approvalPanel } from "./approval.js";
import { h } from "./dom.js";
import { focusSoon } from "./frame.js";
import { nothingKnown } from "./notices.js";
import { card, line, notice } from "./parts.js";
import { nameOf } from "./places.js";
import { store, waitingApprovals } from "./store.js";
import { dotted, until } from "./text.js";
/** @import { Approval, View } from "./types.js" */

/** @param {string|null} wanted The id of the one to open first. @returns {View} */
export function approvalsView(wanted) {
  /** @type {ReturnType<typeof approvalPanel>|undefined} */
  let panel;

  /** @param {Approval} approval */
  function open(approval) {
    if (panel?.id !== approval.id) {
      panel?.close();
      panel = approvalPanel(approval);
    }
    history.replaceState(null, "", `#/approvals?id=${encodeURIComponent(approval.id)}`);
    focusSoon("[data-open-approval]");
  }

  /** @param {Approval} approval */
  function row(approval) {
    const { id, tool, caller, expires } = approval;
    const onclick = () => open(approval);
    return h("button.row.pair", { key: id, "data-approval": id, "aria-current": id === panel?.id, onclick },
      line(tool, ".tool"), h("span.quiet.figure", {}, until(expires)),
      line(dotted(caller, nameOf(approval), approval.lease), ".quiet.wide"));
  }

  function draw() {
    const waiting = waitingApprovals();
    const first = waiting.find(({ id }) => !wanted || id === wanted);
    if (!panel && first) panel = approvalPanel(first);
    if (!panel && !store.sources.some(({ state }) => state === "live")) {
      return nothingKnown() ?? notice("empty", "off", "Approvals are unknown", "They appear when a router answers.");
    }
    if (!panel && waiting.length === 0) {
      return notice("empty", "shield", "Nothing waits for approval",
        "A command appears here when a rule with the action Ask holds it, and names you as an approver.",
        "You can leave this tab in the background: its title counts those that wait.");
    }
    const leftOut = store.sources.reduce((sum, source) => sum + (source.leftOut ?? 0), 0);
    const next = waiting.find(({ id }) => id !== panel?.id);
    const list = waiting.length > 0 ? h("div.scroll", {}, waiting.map(row)) : h("p.blank", {}, "Nothing else waits.");
    return [
      h("header.heading", {}, h("h1", {}, "Approvals")),
      h("div.split.listed.fill", {},
        card("Waiting", h("span.quiet", {}, "time left"), list,
          leftOut > 0 && h("footer", {}, `${leftOut} more did not fit. "saucer approvals" lists all.`)),
        panel?.draw(waiting.some(({ id }) => id === panel?.id), next && (() => open(next))) ??
          h("div.card", {}, notice("gone", "off", "That command no longer waits", "Choose another from the list."))),
    ];
  }
  return { title: "Approvals", draw, close: () => panel?.close() };
}
