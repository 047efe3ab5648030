// The overview: headline counts, the profiles, and recent commands.
import { commandList, underWay } from "./commands.js";
import { h, memo } from "./dom.js";
import { redraw } from "./frame.js";
import { nothingKnown } from "./notices.js";
import { card, health, searchBox } from "./parts.js";
import { profileCard } from "./profile-card.js";
import { isFaulty, profiles } from "./profiles.js";
import { store, waitingApprovals } from "./store.js";
import { count } from "./text.js";
/** @import { Child } from "./dom.js" */
/** @import { Profile } from "./profiles.js" */
/** @import { Command, View } from "./types.js" */

const shortList = 12;

/** @returns {View} */
export function overviewView() {
  let search = "";
  /** @type {Set<string>} The lists that are shown whole. */
  const whole = new Set();
  const keptProfiles = memo();
  const keptCards = memo();

  /** @type {import("./profile-card.js").Shorten} */
  function shorten(name, items, draw) {
    if (items.length === 0) return undefined;
    const open = whole.has(name);
    const onclick = () => {
      if (!whole.delete(name)) whole.add(name);
      redraw();
    };
    return [
      draw(open ? items : items.slice(0, shortList)),
      items.length > shortList &&
        h("button.more", { onclick, "aria-expanded": open }, open ? "Show fewer" : `Show all ${items.length}`),
    ];
  }

  /** @param {Profile[]} all */
  function cards(all) {
    const found = all.map((profile) => profileCard(profile, search, shorten)).filter(Boolean);
    return h("div.column.profiles", {}, found, found.length === 0 && h("p.blank", {}, "Nothing matches that filter."));
  }

  function draw() {
    const unknown = !store.cluster?.profiles?.length && nothingKnown();
    if (unknown) return unknown;
    const all = keptProfiles([store.version], profiles);
    const commands = [...store.commands.values()];
    const second = Math.floor(Date.now() / 1000);
    return [
      h("header.heading", {}, h("h1", {}, "Overview"),
        store.cluster && h("span.line.quiet", {}, `namespace ${store.cluster.namespace}`),
        h("div.end", {}, searchBox("Filter computers and leases", (text) => (search = text)))),
      headlines(all, commands),
      h("div.split.fill", {},
        keptCards([all, search, whole.size, second], () => cards(all)),
        card("Recent commands", undefined, commandList(commands, 40))),
    ];
  }
  return { title: "Overview", draw };
}

/** @param {Profile[]} all @param {Command[]} commands */
function headlines(all, commands) {
  const live = all.filter((profile) => profile.live);
  const computers = live.flatMap((profile) => profile.computers);
  const servers = computers.flatMap((computer) => computer.servers);
  const ready = servers.filter(({ state }) => state === "ready").length;
  const faulty = servers.filter(isFaulty).length;
  const leases = live.flatMap((profile) => profile.leases);
  const held = leases.filter(({ state }) => state === "held").length;
  const queued = leases.filter(({ state }) => state === "waiting").length;
  const { running, waiting } = underWay(commands);
  const approvals = waitingApprovals().length;
  /** @param {number} n @param {string} none */
  const queue = (n, none) => (n > 0 ? health("waiting", `${n} waiting`) : none);
  /** @param {string} label @param {Child} figure @param {Child} note */
  const tile = (label, figure, note) => [
    h("span.quiet", {}, label), h("strong", {}, live.length > 0 ? figure : "–"),
    h("span.quiet", {}, live.length > 0 ? note : "unknown"),
  ];
  return h("div.tiles", {},
    h("div", {}, tile("Computers", computers.length, `in ${count(live.length, "profile")}`)),
    h("div", {}, tile("Servers ready", [ready, h("small", {}, ` of ${servers.length}`)],
      faulty > 0 ? health("down", count(faulty, "fault")) : health("ready", "no faults"))),
    h("div", {}, tile("Leases held", held, queue(queued, "none waiting"))),
    h("div", {}, tile("Commands running", running, queue(waiting, "none waiting"))),
    h("a", { href: "#/approvals", "data-urgent": approvals > 0 },
      tile("Approvals", approvals, approvals > 0 ? health("waiting", "review now") : "none waiting")));
}
