// One tool's form, and its last result.
import { request } from "./api.js";
import { h } from "./dom.js";
import { argumentsForm } from "./form.js";
import { afterDraw, announce, redraw } from "./frame.js";
import { icon } from "./icons.js";
import { parseExactly } from "./json.js";
import { banner, line } from "./parts.js";
import { leasesOf } from "./places.js";
import { resultPanel } from "./result.js";
import { dotted, messageOf, since } from "./text.js";
/** @import { Child } from "./dom.js" */
/** @import { Computer } from "./places.js" */
/** @import { Place, Result, Tool } from "./types.js" */

/** Another caller's lease, and one that the router named, have names that no command can give. */
const leaseName = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$/;

/**
 * @param {string} source
 * @param {Place} place
 * @param {{tool_name: string, tool_type?: string, namespace?: string}} command
 * @param {string} json The arguments, which are sent as they are written.
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
export async function execute(source, { agent, root, lease }, command, json, signal) {
  const batch = JSON.stringify({ agent_name: agent, root_name: root, lease: lease || undefined });
  const body = `${batch.slice(0, -1)},"commands":[${JSON.stringify(command).slice(0, -1)},"parameters":${json}}]}`;
  return parseExactly(await (await request(source, "execute", { body, signal })).text()).results[0];
}

/** @param {Tool} tool */
export const toolKey = ({ tool_type, namespace, tool_name }) => `${tool_type} ${namespace} ${tool_name}`;

/** @param {Place} place @param {Tool} tool */
export function trialPanel(place, tool) {
  const form = argumentsForm(tool.input_schema ?? {});
  let lease = leaseName.test(place.lease ?? "") ? place.lease : "";
  /** @type {{started: string, stop: AbortController}|undefined} */
  let running;
  /** @type {Child} */
  let outcome;

  /** @param {string} source */
  async function run(source) {
    const json = running ? undefined : form.json();
    if (json === undefined) return;
    const { stop, started } = (running = { started: new Date().toISOString(), stop: new AbortController() });
    const { tool_name, tool_type, namespace } = tool;
    outcome = undefined;
    redraw();
    try {
      const command = { tool_name, tool_type, namespace };
      const result = await execute(source, { ...place, lease }, command, json, stop.signal);
      outcome = resultPanel(result, Date.now() - Date.parse(started));
      announce(`The result is a ${result.status}`);
    } catch (error) {
      const why = stop.signal.aborted ? "You stopped waiting. The command may have run." : messageOf(error);
      outcome = banner("bad", { "data-result": "failure" }, "No result.", why);
    }
    running = undefined;
    afterDraw(() => document.querySelector("[data-result] > *")?.scrollIntoView({ block: "nearest" }));
  }

  /** @param {Computer} computer */
  function leaseField(computer) {
    if (!computer.servers.some(({ namespace, pool }) => pool && namespace === tool.namespace)) return undefined;
    const names = new Set(leasesOf(computer).map(({ name }) => name).filter((name) => leaseName.test(name)));
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => (lease = target.value.trim());
    return h("div.field", {},
      h("div", {}, h("label", { for: "lease" }, "Lease"), h("span.needed", {}, "required")),
      h("input", { id: "lease", name: "lease", list: "leases", required: true, value: lease, oninput }),
      h("datalist", { id: "leases" }, [...names].map((name) => h("option", { key: name, value: name }))),
      h("p.quiet", {}, "This server is a pool. A new name takes a machine from it; one of yours uses that machine."));
  }

  /** @param {Computer} computer */
  function draw(computer) {
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      run(computer.source.id);
    };
    /** @param {KeyboardEvent & {currentTarget: HTMLFormElement}} event */
    const onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
    };
    const waiting = running && banner("busy", { role: "group" }, `Running for ${since(running.started)}.`,
      "It may wait for an approver, a lease, or a person who has control. ",
      h("button.small", { type: "button", onclick: () => running?.stop.abort() }, "Stop waiting"));
    return h("form.card", { key: toolKey(tool), "aria-label": tool.tool_name, tabindex: -1, onsubmit, onkeydown },
      h("header", {}, h("h2", {}, line(tool.tool_name, ".tool")),
        line(dotted(tool.namespace, tool.tool_type === "action" ? "acts" : "observes"), ".quiet")),
      h("div.scroll.padded", {}, h("div.beside", {},
        h("div.stack.fields", {}, h("p.description", {}, tool.description?.trim()), leaseField(computer), form.draw()),
        waiting || outcome || h("p.blank.dashed", {}, "The result appears here."))),
      h("footer", {},
        h("button.primary", { "data-action": "run", "aria-disabled": Boolean(running) }, icon("play"), "Run"),
        form.toggle(),
        h("span.line.quiet", {}, h("kbd", {}, "Ctrl+Enter"), " runs it for real, with your rights.")));
  }
  return { draw, close: () => running?.stop.abort() };
}
