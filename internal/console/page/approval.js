// One command that waits for a person: what it would do, the screen as it is, and the answer.
import { request, targetOf } from "./api.js";
import { h } from "./dom.js";
import { focusSoon, redraw } from "./frame.js";
import { banner, facts, health, line, notice } from "./parts.js";
import { addressOf, devicesWith, find, nameOf, placeOf } from "./places.js";
import { Screen } from "./screen.js";
import { dotted, messageOf, until } from "./text.js";
/** @import { Approval } from "./types.js" */

/** For how long a yes is refused, so that a click that was meant for something else cannot give it. */
const settling = 600;

/** @param {Approval} approval */
export function approvalPanel(approval) {
  const { id, source, tool, caller } = approval;
  const place = placeOf({ ...approval, lease: approval.watch_lease, computer: approval.watch_computer });
  /** @type {Screen|undefined} */
  let screen;
  let settled = false;
  let sending = false;
  let reason = "";
  let failure = "";
  /** @type {"Approved"|"Denied"|undefined} */
  let answered;
  setTimeout(() => {
    settled = true;
    redraw();
  }, settling);

  /** @param {boolean} approve */
  async function answer(approve) {
    if (sending) return;
    sending = true;
    failure = "";
    redraw();
    try {
      const body = JSON.stringify(approve ? { approve } : { approve, reason });
      await request(source, `approvals/${encodeURIComponent(id)}`, { body });
      answered = approve ? "Approved" : "Denied";
    } catch (error) {
      failure = messageOf(error);
    }
    sending = false;
    focusSoon("[data-open-approval]");
  }

  function stage() {
    const servers = find(place)?.servers ?? [];
    const device = servers.find(({ namespace }) => namespace === approval.server)?.device;
    const screens = devicesWith(servers, "screen");
    const server = screens.find((each) => each.device === device) ?? screens[0];
    if (server) screen ??= new Screen(source, targetOf(place, server.namespace));
    return screen && h("div.stack", {},
      h("h3", {}, screens.length > 1 ? `The screen of ${server.namespace}, now` : "The screen, now"),
      h("div.stage.still", {}, screen.draw()));
  }

  function form() {
    if (!approval.may_answer) {
      return h("p.answer", {}, `This is your own command. Ask an approver: ${approval.approvers.join(", ")}.`);
    }
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => (reason = target.value);
    const label = "Reason for a denial, which the caller gets";
    return h("div.answer", {},
      h("input", { name: "reason", maxlength: 1024, "aria-label": label, placeholder: label, oninput }),
      h("button.danger", { "data-action": "deny", disabled: sending, onclick: () => answer(false) }, "Deny"),
      h("button.primary", { "data-action": "approve", disabled: sending || !settled, onclick: () => answer(true) },
        "Approve"));
  }

  function details() {
    return [
      h("header", {}, h("h2", {}, line(tool, ".tool")), health("waiting", `${until(approval.expires)} left`)),
      h("div.scroll.padded", {},
        h("div.beside", {},
          h("div.stack", {},
            h("h3", {}, "Exact arguments"), h("pre", { "data-arguments": id }, approval.arguments_text),
            facts([
              ["Rule", [h("strong", {}, approval.rule), approval.message && `: ${approval.message}`]],
              ["Caller", dotted(caller, approval.subject !== caller && approval.subject)],
              ["Pod", approval.pod],
              ["Computer", h("a", { href: addressOf("computer", place) }, dotted(place.profile, nameOf(place)))],
              ["Lease", approval.lease],
              ["Server", approval.server],
              ["Approvers", approval.approvers?.join(", ")],
            ])),
          stage()),
        // The answer comes after the arguments, so that nobody approves long ones without passing their end.
        form()),
    ];
  }

  /** @param {(() => void)|undefined} openNext */
  function outcome(openNext) {
    screen?.close();
    screen = undefined;
    const why = answered ? "" : "Someone else answered, its time ran out, its caller left, or its router went away.";
    return notice(answered?.toLowerCase() ?? "gone", answered === "Approved" ? "good" : "off",
      answered ?? "This command no longer waits", `${tool}, from ${caller} on ${nameOf(place)}.`, why,
      openNext && h("button.primary", { "data-action": "next", onclick: openNext }, "Open the next one"));
  }

  return {
    id,
    /** @param {boolean} waits @param {(() => void)|undefined} openNext */
    draw: (waits, openNext) =>
      h("section.card", { key: id, "data-open-approval": id, tabindex: -1, "aria-label": `Approval of ${tool}` },
        failure && banner("bad", {}, "Your answer was not confirmed.", failure),
        (waits || sending) && !answered ? details() : outcome(openNext)),
    close: () => screen?.close(),
  };
}
