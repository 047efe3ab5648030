// Saves past commands as a batch.
import { request } from "./api.js";
import { parseExactly, pretty } from "./json.js";
import { shellQuote } from "./text.js";
/** @import { Command, Place } from "./types.js" */

const fileName = "batch.json";

/** @param {Command[]} commands In the order in which they ran. */
export async function saveBatch(commands) {
  // A router knows only its own commands, so each run of one router's is asked for by itself.
  /** @type {{source: string, ids: string[]}[]} */
  const runs = [];
  for (const { source, id } of commands) {
    if (runs.at(-1)?.source !== source) runs.push({ source, ids: [] });
    runs.at(-1)?.ids.push(id);
  }
  const texts = await Promise.all(runs.map(async ({ source, ids }) =>
    (await request(source, "activity/batch", { body: JSON.stringify({ ids }) })).text()));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([texts.length > 1 ? join(texts) : texts[0]], { type: "application/json" }));
  link.download = fileName;
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

/** @param {string[]} texts */
function join(texts) {
  const batches = texts.map(parseExactly);
  return pretty({ ...batches[0], commands: batches.flatMap(({ commands }) => commands) });
}

/**
 * The command that runs a saved batch, and what it still needs.
 * @param {Place} place
 * @param {boolean} inCluster
 */
export function howToRun({ profile }, inCluster) {
  if (inCluster && profile) return { command: `kubectl saucer exec ${shellQuote(profile)} -f ${fileName}`, rest: "" };
  return { command: `saucer exec -f ${fileName}`, rest: ", and the console's --url or --config" };
}
