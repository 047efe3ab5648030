// What the page knows of the routers, kept current from the console's stream.
import { session, stream, wrongSession } from "./api.js";
import { announce, redraw, redrawSoon } from "./frame.js";
import { count } from "./text.js";
/** @import { Approval, Cluster, Command, Overview, Source } from "./types.js" */

const keptCommands = 4000;
const keptOfOneComputer = 1000;

export const store = {
  /** @type {"connecting"|"live"|"disconnected"|"locked"} How the page stands with the console. */
  link: "connecting",
  /** @type {Source[]} In the order of preference. */
  sources: [],
  /** @type {string[]} */
  notes: [],
  /** @type {Cluster|undefined} */
  cluster: undefined,
  /** @type {Map<string, Command>} The oldest first. */
  commands: new Map(),
  /** How many commands came too fast to be sent. */
  missed: 0,
  /** Grows with each change of anything but commands. */
  version: 0,
};

/** @type {ReturnType<typeof stream>|undefined} */
let events;
let retry = 0;

/** @param {() => void} onChange Is called at once, also in a hidden tab, where nothing is drawn. */
export function connect(onChange) {
  events?.close();
  clearTimeout(retry);
  const changed = () => {
    store.version++;
    onChange();
    redraw();
  };
  /** @param {number} code */
  const closed = (code) => {
    store.link = code === wrongSession ? "locked" : "disconnected";
    for (const source of store.sources) {
      source.state = "disconnected";
      lose(source);
    }
    if (code !== wrongSession) retry = setTimeout(connect, 1500, onChange);
    changed();
  };
  if (!session()) return closed(wrongSession);
  events = stream("events", {}, (event, data, source) => {
    store.link = "live";
    if (event === "command") return addCommand({ ...data, source });
    apply(event, data, store.sources.find(({ id }) => id === source));
    changed();
  }, closed);
}

/** @param {string} event @param {any} data @param {Source} [source] */
function apply(event, data, source) {
  if (event === "sources") setSources(data.sources ?? [], data.notes ?? []);
  else if (event === "cluster") store.cluster = data;
  else if (event === "missed") store.missed += data.count;
  else if (event === "synced") settleCommands(source);
  else if (event === "overview" && source) source.overview = withFaults(data);
  else if (event === "approvals" && source) setApprovals(source, data.approvals ?? [], data.left_out);
}

/** To a person, a server whose device is away is not ready. @param {Overview} overview */
function withFaults(overview) {
  const roots = (overview.agents ?? []).flatMap((agent) => agent.roots ?? []);
  for (const server of roots.flatMap((root) => root.servers ?? [])) {
    if (server.fault) Object.assign(server, { state: "not ready", last_error: server.fault });
  }
  return overview;
}

/** @param {Source[]} sources @param {string[]} notes */
function setSources(sources, notes) {
  for (const old of store.sources) {
    const source = sources.find(({ id }) => id === old.id);
    if (old.state === "live" && source?.state !== "live") lose(old);
    if (!source) continue;
    source.approvals = old.approvals;
    source.leftOut = old.leftOut;
    if (source.state !== "forbidden") source.overview = old.overview;
  }
  store.sources = sources;
  store.notes = notes;
}

/**
 * Stops claiming what only a live router can confirm. One that comes back sends again what it still has.
 * @param {Source} source
 */
function lose(source) {
  source.approvals = [];
  for (const [key, command] of store.commands) {
    if (command.source !== source.id) continue;
    const status = command.state === "done" ? command.status : "unknown";
    store.commands.set(key, { ...command, state: "done", status, contents: false, stale: true });
  }
}

/** @param {Source} source @param {Approval[]} approvals @param {number} [leftOut] */
function setApprovals(source, approvals, leftOut) {
  source.leftOut = leftOut;
  const known = new Set(source.approvals?.map(({ id }) => id));
  source.approvals = approvals.map((approval) => ({ ...approval, source: source.id }));
  if (approvals.some(({ id }) => !known.has(id))) announce(`${count(waitingApprovals().length, "approval")} waiting`);
}

/** @param {Command} command */
export const commandKey = (command) => `${command.source} ${command.id}`;

/** @param {Command} command */
function addCommand(command) {
  store.commands.set(commandKey(command), command);
  if (store.commands.size > keptCommands * 1.25) trimCommands();
  redrawSoon();
}

/** Drops the oldest commands, so that a busy computer does not push out those of a quiet one. */
function trimCommands() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  let kept = 0;
  for (const [key, { agent, root, lease, state }] of [...store.commands].reverse()) {
    const computer = `${agent}/${root}/${lease}`;
    const ofComputer = (counts.get(computer) ?? 0) + 1;
    counts.set(computer, ofComputer);
    if (state === "done" && (ofComputer > keptOfOneComputer || kept >= keptCommands)) store.commands.delete(key);
    else kept++;
  }
}

/**
 * Drops what a router has not sent again, which it has forgotten or may no longer show, and sorts its history in.
 * @param {Source} [source]
 */
function settleCommands(source) {
  const kept = [...store.commands].filter(([, command]) => !command.stale || command.source !== source?.id);
  store.commands = new Map(kept.sort(([, a], [, b]) => Date.parse(a.started) - Date.parse(b.started)));
}

/** The oldest first. */
export function waitingApprovals() {
  const all = store.sources.flatMap((source) => source.approvals ?? []);
  return all.sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
}
