// One profile in the overview: its faults, computers, servers, pools and leases.
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { banner, card, health, line, table } from "./parts.js";
import { addressOf, nameOf } from "./places.js";
import { leaseKey, unique } from "./profiles.js";
import { count, dotted, matches, since } from "./text.js";
/** @import { Child } from "./dom.js" */
/** @import { Profile } from "./profiles.js" */
/** @import { Pool, Server } from "./types.js" */

/** @typedef {<T>(name: string, items: T[], draw: (items: T[]) => Child) => Child} Shorten Shows a list's start. */

/** @param {Profile} profile @param {string} search @param {Shorten} shorten */
export function profileCard(profile, search, shorten) {
  const { name, routers, declared } = profile;
  const computers = profile.computers.filter(({ place, servers }) =>
    matches(search, name, place.agent, place.root, ...servers.map((server) => `${server.namespace} ${server.state}`)));
  const pools = profile.pools.filter((pool) => matches(search, name, pool.name));
  const leases = profile.leases.filter((l) => matches(search, name, l.name, l.pool, l.caller, l.state, l.pod));
  const nothing = computers.length + pools.length + leases.length === 0;
  if (nothing && !matches(search, name)) return undefined;

  const version = routers.find(({ overview }) => overview)?.overview?.version;
  const state = profile.live ? "live" : (routers[0]?.state ?? "no router");
  const aside = [
    h("span.line.quiet", {}, dotted(count(routers.length, "router"), version)),
    health(declared?.ready === false ? "not ready" : state),
  ];
  return h("div", { key: name }, card(name || "Computers", aside,
    faults(profile),
    nothing && h("p.blank", { "data-notice": "empty" }, routers.length > 0
      ? "No computers to show. Add an agent to the profile, or look at the fault above."
      : "No router serves this profile. Start a pod with its sidecar, or give it routers of its own."),
    shorten(`${name} computers`, computers, (some) =>
      h("ul", {}, some.map((each) => computerRow(each, profile.live)))),
    pools.length > 0 && table("pools", ["Pool", "Use", "Free", "Held", "Starting", "Waiting"], pools.map(poolRows)),
    shorten(`${name} leases`, leases, (some) =>
      table("leases", ["Lease", "State", "Pool", "Caller", "Where, or why", "For"],
        some.map((lease) => leaseRow(profile.live ? lease : { ...lease, state: "unknown", position: 0 }))))));
}

/** @param {Profile} profile */
function faults({ declared, routers }) {
  const all = [
    ["The profile is not ready.", declared?.ready === false && declared.cause],
    ...(declared?.servers ?? []).map(({ name, ready, cause }) => [`${name} is not ready.`, !ready && (cause || " ")]),
    ...routers.map(({ overview }) => ["The last edit is not in force.", overview?.file_error]),
    ...routers.map(({ overview }) => ["Leases cannot be listed.", overview?.leases_error]),
  ];
  return unique(all.filter(([, cause]) => cause), String).map(([what, cause]) => banner("bad", {}, what, cause));
}

/** @param {Profile["computers"][number]} computer @param {boolean} live */
function computerRow({ place, servers }, live) {
  const screen = servers.some((server) => server.screen);
  const jobs = servers.some((server) => server.jobs);
  const key = `${place.agent}/${place.root}`;
  return h("li.computer", { key },
    h("a", { href: addressOf("computer", place), "data-computer": key },
      h("span.emblem", {}, icon(screen ? "screen" : jobs ? "shell" : "box")),
      h("span.stack", {}, line(nameOf(place), ".name"),
        line(dotted(screen && "Live screen", jobs && "Jobs") || "Commands", ".quiet"))),
    h("ul", {}, servers.map((server) => serverRow(server, live))));
}

/** @param {Server} server @param {boolean} live */
function serverRow(server, live) {
  const state = live ? server.state : "unknown";
  const cause = live && state !== "ready" && server.last_error;
  const kind = dotted(server.tool_type === "action" ? "acts" : "observes", server.pool ? "pool" : server.type);
  return h("li.server", { "data-server": server.namespace, "data-state": state },
    line(server.namespace), line(kind, ".quiet"), h("span.quiet.figure", {}, count(server.tools ?? 0, "tool")),
    health(state),
    cause && h("span.remark.bad", {}, cause),
    server.warning && h("span.remark.wait", {}, server.warning));
}

/** @param {Pool} pool */
function poolRows({ name, kind, free = 0, held = 0, starting = 0, waiting = 0, max, fault }) {
  const size = max || free + held + starting;
  const meter = h("progress", { key: `${held}/${size}`, max: size || 1, value: held, "aria-label": "Held" });
  return [
    h("tr", { "data-pool": name },
      h("td", {}, h("span.line", { title: name }, h("strong", {}, name), " ", h("span.quiet", {}, kind))),
      h("td", {}, h("span.use", {}, meter, h("span.quiet", {}, `${held} of ${size}`))),
      [free, held, starting].map((n) => h("td", {}, n)),
      h("td", {}, waiting > 0 ? health("waiting", String(waiting)) : 0)),
    fault && h("tr.cause", {}, h("td", { colspan: 6 }, h("span.remark.bad", {}, fault))),
  ];
}

/** @param {Profile["leases"][number]} lease */
function leaseRow(lease) {
  const { name, state, place } = lease;
  const href = place && state === "held" && addressOf("computer", place);
  return h("tr", { key: leaseKey(lease), "data-lease": name },
    h("td", {}, href ? h("a", { href }, line(name)) : line(name)),
    h("td", {}, health(state, lease.position ? `${state} #${lease.position}` : state)),
    h("td", {}, line(lease.pool)),
    h("td", {}, line(lease.caller ?? "")),
    h("td.quiet", {}, lease.why ? h("span.remark", {}, lease.why) : line(lease.pod || lease.server || "")),
    h("td.quiet", {}, since(lease.since)));
}
