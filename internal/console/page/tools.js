// Try a tool: finds one of a computer's tools, and opens its form.
import { computerPage } from "./computer.js";
import { h } from "./dom.js";
import { focusSoon, redraw } from "./frame.js";
import { line, nearest, notice, searchBox, stepOf } from "./parts.js";
import { nameOf } from "./places.js";
import { count, matches, messageOf } from "./text.js";
import { execute, toolKey, trialPanel } from "./trial.js";
/** @import { Computer } from "./places.js" */
/** @import { Place, Tool, View } from "./types.js" */

const mostRows = 200;

/** @param {Place} place @returns {View} */
export function toolsView(place) {
  let stop = new AbortController();
  /** @type {Tool[]|undefined} */
  let tools;
  /** What the list was fetched for. It is fetched again when the servers change. */
  let listedFor = "";
  let failure = "";
  let search = "";
  let opened = "";
  /** @type {Map<string, ReturnType<typeof trialPanel>>} Each keeps what was typed into it. */
  const trials = new Map();

  /** @param {string} source */
  async function list(source) {
    stop.abort();
    const { signal } = (stop = new AbortController());
    try {
      const listing = { tool_name: "list_tools" };
      const { result, error } = await execute(source, { ...place, lease: "" }, listing, '{"peek":true}', signal);
      failure = error ?? "";
      if (Array.isArray(result)) tools = result.filter((tool) => tool.tool_name !== "list_tools");
    } catch (error) {
      if (!signal.aborted) failure = messageOf(error);
    }
    redraw();
  }

  /** @param {Tool} tool @param {string} focus */
  function open(tool, focus) {
    opened = toolKey(tool);
    if (!trials.has(opened)) trials.set(opened, trialPanel(place, tool));
    focusSoon(focus);
  }

  /** @param {Tool[]} found */
  function rows(found) {
    const current = found.findIndex((tool) => toolKey(tool) === opened);
    return found.map((tool, i) => {
      /** @param {KeyboardEvent} event */
      const onkeydown = (event) => {
        const step = stepOf(event);
        if (step) open(nearest(found, i + step), "button[data-tool][aria-current=true]");
      };
      const state = { "aria-current": i === current, tabindex: i === Math.max(current, 0) ? 0 : -1 };
      const onclick = () => open(tool, "form");
      return h("button.row.stack", { key: toolKey(tool), "data-tool": tool.tool_name, ...state, onclick, onkeydown },
        line(tool.tool_name, ".tool"), line(tool.description?.trim().slice(0, 200) || tool.namespace, ".quiet"));
    });
  }

  /** @param {Computer} computer */
  function body(computer) {
    const { source, servers } = computer;
    const now = JSON.stringify([source.id, source.state, servers.map((server) => [server.namespace, server.tools])]);
    if (now !== listedFor) list(source.id);
    listedFor = now;
    if (!tools && failure) {
      return notice("empty", "bad", "The tools cannot be listed", failure,
        h("button", { onclick: () => list(source.id) }, "Try again"));
    }
    if (!tools) return notice("loading", "busy", "Listing the tools", "A server that is starting may take 25 s.");
    if (tools.length === 0) {
      return notice("empty", "box", "No tools", "Check this computer's servers in the overview, and the rules.");
    }
    const named = tools.filter((tool) => matches(search, tool.tool_name));
    const described = tools.filter((tool) => matches(search, tool.tool_name, tool.namespace, tool.description));
    const found = [...new Set([...named, ...described])];
    return h("div.split.listed.fill", {},
      h("section.card", { "aria-label": "Tools" },
        h("header", {}, searchBox(`Search ${count(tools.length, "tool")}`, (text) => (search = text))),
        h("div.scroll", {}, rows(found.slice(0, mostRows)),
          found.length === 0 && h("p.blank", {}, "No tool matches. Try fewer words."),
          found.length > mostRows && h("p.blank", {}, `Search to see the other ${found.length - mostRows}.`))),
      trials.get(opened)?.draw(computer) ??
        h("div.card", {}, notice("choose", "play", "Choose a tool", "Its form is made of its schema.")));
  }

  function close() {
    stop.abort();
    for (const trial of trials.values()) trial.close();
  }
  return { title: `Try a tool · ${nameOf(place)}`, draw: () => computerPage("tools", place, body), close };
}
