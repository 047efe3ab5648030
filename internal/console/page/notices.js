// Says why the console or a router shows nothing, and what to do about it.
import { h } from "./dom.js";
import { banner, code, notice } from "./parts.js";
import { profileOf } from "./places.js";
import { store } from "./store.js";
import { dotted } from "./text.js";

/** @param {boolean} usedLink */
export function lockedNotice(usedLink) {
  const cure = ["Press Enter in the terminal where ", code("saucer console"), " runs, and open its new link."];
  if (usedLink) return notice("used-link", "lock", "This link no longer works", "A link works once.", cure);
  return notice("no-key", "lock", "Open the console by its link", "This browser has no session with it.", cure);
}

export function loadingNotice() {
  return notice("loading", "busy", "Connecting", "If this lasts, look at the terminal where the console runs.");
}

/** @type {Record<string, [string, string]>} */
const troubles = {
  connecting: ["is being contacted.", "Its computers appear when it answers."],
  disconnected: ["is disconnected.", "The console keeps trying. Check that the router runs, and can be reached."],
  forbidden: ["refuses you.", "Start the console with a token that this router accepts, or ask to be made a caller."],
  too_old: ["is too old for the console.", "Upgrade it to this release of Saucer."],
};

/** What stands above every view. */
export function banners() {
  if (store.link === "disconnected") {
    return banner("bad", { "data-notice": "console-gone" }, "The console does not answer.",
      "What you see is out of date. If it has stopped, run ", code("saucer console"), " again and open its new link.");
  }
  const troubled = Object.entries(troubles).map(([state, [what, cure]]) => {
    const [first, ...others] = store.sources.filter((source) => source.state === state);
    if (!first) return undefined;
    const name = dotted(profileOf(first), first.pod);
    const title = `${name ? `The router of ${name}` : "The router"} ${what}`;
    const tone = state === "connecting" ? "busy" : "bad";
    return banner(tone, { "data-notice": state }, title,
      others.length > 0 && `The same goes for ${others.length} more. `, cure,
      first.error && h("p.cause", {}, first.error));
  });
  return [troubled, store.notes.map((note) => banner("wait", {}, "", note))];
}

/** Stands in for a view while no router has said anything. */
export function nothingKnown() {
  if (store.sources.some(({ overview }) => overview)) return undefined;
  const pending = store.sources.some(({ state }) => state === "connecting" || state === "live");
  if (store.link === "connecting" || pending) return loadingNotice();
  if (store.sources.length > 0 || store.link === "disconnected") {
    return notice("empty", "off", "Nothing to show yet", "This page fills once the fault above is put right.");
  }
  return notice("empty", "box", "No router runs yet",
    "Start an agent's pod with a Saucer sidecar, or give a profile routers of its own. It then appears here.");
}
