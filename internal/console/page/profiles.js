// Gathers what the routers and the cluster say, profile by profile.
import { toneOf } from "./parts.js";
import { profileOf } from "./places.js";
import { store } from "./store.js";
/** @import { ClusterProfile, Lease, Place, Pool, Server, Source } from "./types.js" */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {Source[]} routers
 * @property {boolean} live Whether a router confirms the rest.
 * @property {ClusterProfile} [declared]
 * @property {{place: Place, servers: Server[]}[]} computers Those with a fault first.
 * @property {Pool[]} pools
 * @property {(Lease & {place?: Place})[]} leases
 */

/** @param {Server} server */
export const isFaulty = (server) => toneOf(server.state) === "bad";

/** @param {Profile} profile */
const hasFault = ({ declared, computers, pools }) =>
  declared?.ready === false || pools.some(({ fault }) => fault) || computers.some((c) => c.servers.some(isFaulty));

/** @returns {Profile[]} Those with a fault first. */
export function profiles() {
  const declared = store.cluster?.profiles ?? [];
  const names = new Set([...store.sources.map(profileOf), ...declared.map(({ name }) => name)]);
  const all = [...names].sort().map((name) => {
    const routers = store.sources.filter((source) => profileOf(source) === name);
    const live = routers.filter(({ state }) => state === "live");
    const heard = live.length > 0 ? live : routers;
    const computers = computersOf(name, heard);
    return {
      name,
      routers,
      live: live.length > 0,
      declared: declared.find((profile) => profile.name === name),
      computers,
      pools: unique(heard.flatMap(({ overview }) => overview?.pools ?? []), (pool) => pool.name),
      leases: leasesOf(heard, computers),
    };
  });
  return all.sort((a, b) => Number(hasFault(b)) - Number(hasFault(a)));
}

/**
 * Keeps the first of the items that have the same key.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
export function unique(items, keyOf) {
  const seen = new Set();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

/** @param {string} profile @param {Source[]} routers */
function computersOf(profile, routers) {
  /** @type {Map<string, Profile["computers"][number]>} */
  const computers = new Map();
  for (const agent of routers.flatMap(({ overview }) => overview?.agents ?? [])) {
    for (const root of agent.roots ?? []) {
      const key = JSON.stringify([agent.name, root.name]);
      const all = [...(computers.get(key)?.servers ?? []), ...(root.servers ?? [])];
      // A fault that only one router of several has is still a fault.
      const servers = unique([...all.filter(isFaulty), ...all], (server) => `${server.tool_type} ${server.namespace}`);
      computers.set(key, { place: { profile, agent: agent.name, root: root.name }, servers });
    }
  }
  return [...computers.values()].sort((a, b) => Number(b.servers.some(isFaulty)) - Number(a.servers.some(isFaulty)));
}

/** @param {Source[]} routers @param {Profile["computers"]} computers */
function leasesOf(routers, computers) {
  /** @type {Map<string|undefined, Place>} */
  const users = new Map();
  for (const { place, servers } of computers) {
    for (const { pool } of servers) users.set(pool, users.get(pool) ?? place);
  }
  const leases = routers.flatMap(({ id, overview }) => (overview?.leases ?? []).map((lease) => {
    const user = users.get(lease.pool);
    return { ...lease, place: user && { ...user, source: id, lease: lease.name, computer: lease.computer } };
  }));
  const order = ["waiting", "held", "ended"];
  return unique(leases, leaseKey).sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
}

/** @param {Lease} lease */
export const leaseKey = ({ name, pool, computer }) => `${name} ${pool} ${computer}`;
