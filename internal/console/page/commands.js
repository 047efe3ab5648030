// Shows commands as they start, wait and end.
import { h } from "./dom.js";
import { health, line } from "./parts.js";
import { addressOf, nameOf, placeOf } from "./places.js";
import { commandKey, store } from "./store.js";
import { clock, count, dotted, duration, since } from "./text.js";
/** @import { Command, Place } from "./types.js" */

/** @param {Command} command */
export const toolOf = (command) => (command.takeover ? "Takeover" : command.name || command.tool || "(no tool)");

/** @param {Command} command */
export const callerOf = (command) => command.caller || command.subject || command.pod || "anonymous";

/** @param {Command} command */
export function outcomeOf({ state, status, takeover }) {
  if (takeover && state === "running") return health(state, "in control");
  return health(state === "done" ? status || "done" : state);
}

/** @param {Command} command */
export function timeOf({ state, status, started, duration_ms }) {
  if (state !== "done") return since(started);
  return status === "unknown" ? "" : duration(duration_ms ?? 0);
}

/**
 * Why a command waits, or ended as it did.
 * @param {Command} command
 */
export function remarkOf({ state, status, waiting_for, reason, rule, approver }) {
  if (state === "waiting") return waiting_for ?? "";
  if (status === "unknown") return "the router went away before it said how this ended";
  return dotted(reason?.replaceAll("_", " "), rule && `rule ${rule}`, approver && `answered by ${approver}`);
}

/** @param {Command} command @param {Place} [here] */
function row(command, here) {
  const elsewhere = command.agent !== here?.agent || command.root !== here.root;
  const where = dotted(nameOf(command), command.lease);
  const remark = remarkOf(command);
  const hooks = {
    "data-command": command.id, "data-tool": command.tool, "data-state": command.state, "data-status": command.status,
  };
  return h("li.command", { key: commandKey(command), ...hooks },
    line(toolOf(command), ".tool"),
    outcomeOf(command),
    h("span.line.quiet", {}, h("time", {}, clock(command.started)), ` · ${callerOf(command)}`,
      elsewhere && where && [" · ", h("a", { href: addressOf("computer", placeOf(command)) }, where)]),
    h("span.quiet.figure", {}, timeOf(command)),
    remark && h("span.remark", {}, remark));
}

/**
 * Lists the newest commands first. Those under way stay, however many come after them.
 * @param {Command[]} commands The oldest first.
 * @param {number} limit
 * @param {Place} [here] The computer that needs no naming.
 */
export function commandList(commands, limit, here) {
  if (commands.length === 0) {
    const partial = store.sources.some(({ overview }) => overview?.has_callers && !overview.you?.watch_all);
    return h("p.blank", { "data-notice": "empty" }, "No commands yet. They appear here as agents send them. ",
      partial && "You see those of other callers only if the profile names you under console.watch.");
  }
  const older = commands.slice(0, -limit).filter(({ state }) => state !== "done").slice(0, limit);
  const shown = [...older, ...commands.slice(-limit)].reverse();
  return h("div.scroll", { tabindex: 0, role: "group", "aria-label": "Commands, the newest first" },
    h("ol", {}, shown.map((command) => row(command, here))),
    store.missed > 0 && h("p.blank", {}, `${count(store.missed, "update")} came too fast. See the audit log.`));
}

/** @param {Command[]} commands */
export function underWay(commands) {
  const actions = commands.filter(({ takeover }) => !takeover);
  const running = actions.filter(({ state }) => state === "running").length;
  const waiting = actions.filter(({ state }) => state === "waiting").length;
  return { running, waiting, words: dotted(running > 0 && `${running} running`, waiting > 0 && `${waiting} waiting`) };
}
