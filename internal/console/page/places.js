// Finds computers among the routers, and gives them addresses.
import { store } from "./store.js";
/** @import { Command, Place, Server, Source } from "./types.js" */

/** @param {Source} source */
export const profileOf = (source) => source.profile || source.overview?.profile || "";

/** @param {string} view @param {Place} place */
export function addressOf(view, place) {
  const given = Object.entries(place).filter(([, value]) => value);
  return `#/${view}?${new URLSearchParams(given)}`;
}

/** @param {URLSearchParams} query @returns {Place} */
export function placeIn(query) {
  const { agent = "", root = "default", profile, source, lease, computer } = Object.fromEntries(query);
  return { agent, root, profile, source, lease, computer };
}

/**
 * The computer that a command or an approval is for.
 * @param {{source: string, agent: string, root: string, lease?: string, computer?: string}} origin
 * @returns {Place}
 */
export function placeOf({ source, agent, root, lease, computer }) {
  const router = store.sources.find(({ id }) => id === source);
  return { agent, root, profile: router && profileOf(router), source, lease, computer };
}

/** @param {Place} place */
export const nameOf = ({ agent, root }) => (root && root !== "default" ? `${agent} / ${root}` : agent);

/** @param {Source} source @param {Place} place */
function rootIn(source, place) {
  const roots = source.overview?.agents?.find(({ name }) => name === place.agent)?.roots;
  return roots?.find(({ name }) => name === place.root) ?? roots?.find(({ name }) => name === "default");
}

/**
 * @typedef {object} Computer
 * @property {Source} source The router to ask.
 * @property {Source[]} routers All those of its profile.
 * @property {Server[]} servers
 */

/**
 * Another router of the profile stands in for one that has gone.
 * @param {Place} place
 * @returns {Computer|undefined}
 */
export function find(place) {
  const fitting = store.sources.filter((s) => rootIn(s, place) && (!place.profile || profileOf(s) === place.profile));
  const live = fitting.filter(({ state }) => state === "live");
  const source = live.find(({ id }) => id === place.source) ?? live[0] ?? fitting[0];
  if (!source) return undefined;
  const routers = fitting.filter((other) => profileOf(other) === profileOf(source));
  return { source, routers, servers: rootIn(source, place)?.servers ?? [] };
}

/**
 * One entry for each machine that has a screen or jobs. Of a machine's entries, that is one which takes input.
 * @param {Server[]} servers
 * @param {"screen"|"jobs"} offer
 */
export function devicesWith(servers, offer) {
  /** @type {Map<string, Server>} */
  const devices = new Map();
  for (const server of servers.filter((each) => each[offer])) {
    const device = server.device || server.namespace;
    const known = devices.get(device);
    if (!known || (server.input && !known.input)) devices.set(device, server);
  }
  return [...devices.values()];
}

/**
 * A computer's commands, the oldest first.
 * @param {Place} place
 * @param {Computer} computer
 * @param {boolean} neighbours Adds those that other agents send to the same machines.
 */
export function commandsOf(place, { routers, servers }, neighbours) {
  const sources = new Set(routers.map(({ id }) => id));
  /** @param {Command} command */
  const sameLease = (command) =>
    (command.lease ?? "") === (place.lease ?? "") &&
    (!place.computer || !command.computer || command.computer === place.computer);
  /** @param {Command} command */
  const sameMachine = (command) =>
    servers.some(({ device, pool }) => device && device === command.device && (!pool || sameLease(command)));
  return [...store.commands.values()].filter((command) => {
    const own = sources.has(command.source) && command.agent === place.agent && command.root === place.root;
    return (own && sameLease(command)) || (neighbours && sameMachine(command));
  });
}

/**
 * The leases that are held on a computer's pools.
 * @param {Computer} computer
 */
export function leasesOf({ source, servers }) {
  const pools = new Set(servers.map(({ pool }) => pool));
  return (source.overview?.leases ?? []).filter(({ pool, state }) => state === "held" && pools.has(pool));
}
