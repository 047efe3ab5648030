// Starts the page: signs in, follows the address, and draws the bar around its view.
import { asProblem, sessionItem, signIn } from "./api.js";
import { approvalsView } from "./approvals.js";
import { h, patch } from "./dom.js";
import { focusSoon, paintWith, redraw } from "./frame.js";
import { historyView } from "./history.js";
import { icon } from "./icons.js";
import { liveView } from "./live.js";
import { banners, lockedNotice } from "./notices.js";
import { overviewView } from "./overview.js";
import { health, line } from "./parts.js";
import { addressOf, nameOf, placeIn } from "./places.js";
import { recordingLinks } from "./recording.js";
import { connect, store, waitingApprovals } from "./store.js";
import { takeoverSigns } from "./takeover-signs.js";
import { spell } from "./text.js";
import { themeSwitch } from "./theme.js";
import { toolsView } from "./tools.js";
/** @import { Place, View } from "./types.js" */

const computerViews = new Map([["computer", liveView], ["history", historyView], ["tools", toolsView]]);

/** @type {View} */
let view = overviewView();
let section = "overview";
let visits = 0;
/** @type {Place|undefined} The computer that was open last. */
let lastPlace;
let usedLink = false;

function openView() {
  const [name] = location.hash.slice(2).split("?");
  const query = new URLSearchParams(location.hash.slice(2 + name.length));
  const computerView = computerViews.get(name);
  view.close?.();
  if (computerView) {
    lastPlace = placeIn(query);
    section = "computer";
    view = computerView(lastPlace);
  } else {
    section = name === "approvals" ? name : "overview";
    view = name === "approvals" ? approvalsView(query.get("id")) : overviewView();
  }
  if (visits++ > 0) focusSoon("main");
  setTitle();
  redraw();
}

/** Exchanges the address's key, if it has one, for a session. */
async function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return false;
  history.replaceState(null, "", "#/");
  usedLink = await signIn(key).then(() => false, (error) => asProblem(error).status === 403);
  return true;
}

function setTitle() {
  const waiting = waitingApprovals().length;
  document.title = spell(`${waiting ? `(${waiting}) ` : ""}${view.title} · Saucer`);
  document.body.dataset.link = store.link;
  if (store.link === "locked") view.close?.();
}

function start() {
  store.link = "connecting";
  openView();
  connect(setTitle);
}

function navigation() {
  const waiting = waitingApprovals().length;
  /** @param {string} name @param {string} href @param {...import("./dom.js").Child} label */
  const link = (name, href, ...label) => h("a", { href, "aria-current": name === section && "page" }, label);
  return h("nav", { "aria-label": "Views" },
    link("overview", "#/", icon("grid"), "Overview"),
    link("approvals", "#/approvals", icon("shield"), "Approvals", waiting > 0 && h("span.badge", {}, waiting)),
    lastPlace && link("computer", addressOf("computer", lastPlace), icon("screen"), line(nameOf(lastPlace))));
}

function connection() {
  const live = store.sources.filter(({ state }) => state === "live");
  const all = store.sources.length;
  const you = live[0]?.overview?.you?.name;
  const state = store.link === "live" ? (store.sources[0]?.state ?? "no routers") : store.link;
  const partly = live.length > 0 && live.length < all;
  return [
    you && h("span.line.quiet", {}, h("span.spare", {}, "Acting as "), h("strong", {}, you)),
    partly ? health("waiting", `${live.length} of ${all} routers`) : health(state),
  ];
}

function paint() {
  const locked = store.link === "locked";
  // The view comes first, since it decides which screen is in sight.
  const content = locked ? lockedNotice(usedLink) : view.draw();
  patch(/** @type {Element} */ (document.getElementById("app")), [
    h("button.skip", { onclick: () => focusSoon("main") }, "Skip to the content"),
    h("header.top", {},
      h("div.bar", {},
        h("a.brand", { href: "#/" }, icon("mark"), "Saucer"),
        !locked && navigation(),
        h("div.end", {}, !locked && [recordingLinks(), connection()], themeSwitch())),
      !locked && takeoverSigns()),
    h("div.banners", {}, !locked && banners()),
    h("main", { key: visits, tabindex: -1, "aria-label": view.title }, content),
  ]);
}

addEventListener("hashchange", async () => ((await takeKey()) || store.link === "locked" ? start() : openView()));
// A new link that was opened in another tab lets this one in too.
addEventListener("storage", ({ key }) => key === sessionItem && store.link === "locked" && start());
addEventListener("keydown", ({ key, target }) => {
  const menu = key === "Escape" && target instanceof Element ? target.closest("details") : null;
  menu?.removeAttribute("open");
  menu?.querySelector("summary")?.focus();
});
paintWith(paint);
takeKey().then(start);
