// Recordings. One lasts through all views, until it is switched off or the page is closed.
import { stream } from "./api.js";
import { h } from "./dom.js";
import { announce, redraw } from "./frame.js";
import { banner } from "./parts.js";
import { addressOf, nameOf, profileOf } from "./places.js";
/** @import { Computer } from "./places.js" */
/** @import { Place } from "./types.js" */

/** @typedef {{place: Place, on: boolean, ended: string, sockets: {close: () => void}[]}} Recording */

/** @type {Map<string, Recording>} */
const recordings = new Map();

/**
 * Records at each router of the profile, since a command may come through any.
 * @param {Place} place
 * @param {Computer} computer
 */
function record(place, { routers, source }) {
  /** @type {Recording} */
  const recording = { place, on: false, ended: "", sockets: [] };
  const live = routers.filter((router) => router.state === "live" || router === source);
  let pending = live.length;
  /** @param {string} why */
  const end = (why) => {
    for (const socket of recording.sockets) socket.close();
    recording.on = false;
    recording.ended = why || "The router gave no reason.";
    announce("The recording has ended");
    redraw();
  };
  const { agent, root, lease } = place;
  recording.sockets = live.map(({ id }) => stream("record", { source: id, agent, root, lease }, (event, data) => {
    if (event === "ended") return end(data?.why);
    if (event === "recording") recording.on = --pending <= 0;
    redraw();
  }, () => end("The connection to the console broke.")));
  return recording;
}

/** @param {Place} place @param {Computer} computer */
export function recordSwitch(place, computer) {
  const key = JSON.stringify([profileOf(computer.source), place.agent, place.root, place.lease ?? ""]);
  const recording = recordings.get(key);
  const onclick = () => {
    for (const socket of recording?.sockets ?? []) socket.close();
    if (recording && !recording.ended) recordings.delete(key);
    else recordings.set(key, record(place, computer));
    redraw();
  };
  const keeps = computer.source.overview?.full_audit
    ? "This router's audit is Full, so it keeps arguments, results and pictures even while nobody records."
    : "While this is on, the router keeps this computer's arguments, results and pictures, with any secrets " +
      "in them. It erases them 10 s after you switch off or close the page.";
  const state = { role: "switch", "aria-checked": recording?.on ?? false, "aria-describedby": "keeps" };
  return [
    h("div.card.record", {},
      h("button.switch", { ...state, "data-action": "record", onclick }, "Record"),
      h("p.quiet", { id: "keeps" }, keeps)),
    recording?.ended && banner("bad", {}, "Nothing is being recorded.", recording.ended, " ",
      h("button.small", { onclick: () => recordings.delete(key) && redraw() }, "Dismiss")),
  ];
}

/** Reminds the person, in every view, of what is being recorded. */
export function recordingLinks() {
  return [...recordings.values()].filter(({ on, ended }) => on || ended).map(({ place, on }) =>
    h("a.recording", { href: addressOf("history", place) },
      h("span.line", {}, on ? "Recording" : "Stopped recording", h("span.spare", {}, ` ${nameOf(place)}`))));
}
