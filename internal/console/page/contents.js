// One past command with its pictures, arguments and result.
import { asProblem, request } from "./api.js";
import { callerOf, outcomeOf, remarkOf, timeOf, toolOf } from "./commands.js";
import { h } from "./dom.js";
import { redraw } from "./frame.js";
import { banner, line, notice } from "./parts.js";
import { clock, dotted } from "./text.js";
/** @import { Problem } from "./api.js" */
/** @import { Command } from "./types.js" */

const mostPictures = 16;

/** @param {Command} command */
export function contentsPanel(command) {
  const stop = new AbortController();
  /** @type {{arguments_text?: string, result_text?: string, error?: string, cut?: boolean}|undefined} */
  let texts;
  /** @type {string[]} */
  const pictures = [];
  /** @type {Problem|undefined} */
  let problem;

  async function load() {
    /** @param {string} rest */
    const get = (rest) =>
      request(command.source, `activity/${encodeURIComponent(command.id)}${rest}`, { signal: stop.signal });
    const loaded = await (await get("")).json();
    try {
      for (let n = 0; n < Math.min(command.images ?? 0, mostPictures); n++) {
        pictures.push(URL.createObjectURL(await (await get(`/images/${n}`)).blob()));
      }
    } finally {
      texts = loaded;
    }
  }
  if (command.contents) load().catch((error) => (problem = asProblem(error))).finally(redraw);

  function body() {
    if (command.takeover) {
      return notice("empty", "pointer", "A person had control", "What they typed and clicked is never kept.");
    }
    if (!command.contents && command.state !== "done") return notice("loading", "wait", "This command has not ended");
    if (!command.contents || problem?.status === 410) {
      return notice("empty", "picture", "Its contents are not kept",
        "Switch Record on, and the next commands keep their arguments, results and pictures.");
    }
    if (!texts && !problem) return notice("loading", "busy", "Fetching its contents");
    return h("div.scroll.padded", { tabindex: 0, role: "group", "aria-label": "Contents" },
      problem && banner("bad", {}, "Not all could be fetched.", problem.message),
      texts?.error && banner("bad", { role: "group" }, "", texts.error),
      h("div.beside", {},
        pictures.length > 0 && h("div.stack.pictures", {}, h("h3", {}, "What it returned"),
          pictures.map((src, n) => h("img", { src, alt: `Picture ${n + 1} of ${toolOf(command)}` }))),
        h("div.stack", {},
          h("h3", {}, "Arguments"), h("pre", {}, texts?.arguments_text || "{}"),
          texts?.result_text && [h("h3", {}, "Result"), h("pre", {}, texts.result_text)],
          texts?.cut && h("p.quiet", {}, "The router has kept only a part of this."))));
  }

  return {
    command,
    draw: () => h("section.card", { "data-contents": command.id, "aria-label": "The chosen command" },
      h("header", {}, h("h2", {}, line(toolOf(command), ".tool")),
        line(dotted(clock(command.started), callerOf(command), timeOf(command), remarkOf(command)), ".quiet"),
        outcomeOf(command)),
      body()),
    close() {
      stop.abort();
      for (const picture of pictures) URL.revokeObjectURL(picture);
    },
  };
}
