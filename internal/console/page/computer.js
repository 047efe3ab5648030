// What the three views of a computer share: its heading, its leases, and the tabs between them.
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { nothingKnown } from "./notices.js";
import { banner, line, notice } from "./parts.js";
import { addressOf, find, leasesOf, nameOf, profileOf } from "./places.js";
import { isFaulty, unique } from "./profiles.js";
/** @import { Child } from "./dom.js" */
/** @import { Computer } from "./places.js" */
/** @import { Place } from "./types.js" */

const tabs = /** @type {const} */ ([
  ["computer", "screen", "Live"], ["history", "back", "Look back"], ["tools", "play", "Try a tool"],
]);

/** @param {string} view @param {Place} place @param {(computer: Computer) => Child} body */
export function computerPage(view, place, body) {
  const computer = find(place);
  if (!computer) {
    return nothingKnown() ?? notice("empty", "box", "No such computer", `No router has ${nameOf(place)} now.`,
      h("a", { href: "#/" }, "Choose one in the overview"));
  }
  // A router that comes later must not take the place of the one that is shown.
  if (computer.source.state === "live") place.source ||= computer.source.id;
  const profile = profileOf(computer.source);
  const faulty = unique(computer.servers.filter(isFaulty), ({ last_error }) => last_error ?? "");
  return [
    h("header.heading", {},
      profile && [line(profile, ".quiet.crumb"), h("span.quiet.crumb", { "aria-hidden": true }, "/")],
      h("h1", {}, line(nameOf(place))),
      leaseMenu(view, place, computer),
      h("nav.segments.end", { "aria-label": "Views of this computer" }, tabs.map(([name, drawing, label]) =>
        h("a", { href: addressOf(name, place), "aria-current": name === view && "page" }, icon(drawing), label)))),
    standIn(place, computer),
    faulty.slice(0, 2).map((server) =>
      banner("bad", {}, `${server.namespace} is ${server.state}.`, server.last_error)),
    body(computer),
  ];
}

/** Each pod has local servers of its own. @param {Place} place @param {Computer} computer */
function standIn(place, { source }) {
  if (!source.pod || !place.source || place.source === source.id) return undefined;
  return banner("bad", { "data-notice": "stand-in" }, `This is now pod ${source.pod}.`,
    "The router that you opened is away. Local servers here are this pod's own, and get your input and tool calls.");
}

/** @param {string} view @param {Place} place @param {Computer} computer */
function leaseMenu(view, place, computer) {
  if (!place.lease && !computer.servers.some(({ pool }) => pool)) return undefined;
  const leases = unique(leasesOf(computer), (lease) => `${lease.name} ${lease.computer}`);
  const links = leases.map((lease) => {
    const href = addressOf(view, { ...place, lease: lease.name, computer: lease.computer });
    return h("a", { key: href, href }, line(lease.name));
  });
  return h("details.menu", { "data-menu": "leases" },
    h("summary", {}, line(place.lease ? `Lease ${place.lease}` : "Choose a lease")),
    h("div", {}, links.length > 0 ? links : h("p.blank", {}, "None is held. An agent's command takes one.")));
}
