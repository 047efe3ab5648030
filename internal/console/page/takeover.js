// A person's hold on a screen. One lasts through all views, until it is handed back or the page is closed.
import { stream, targetOf } from "./api.js";
import { announce, focusSoon, redraw } from "./frame.js";
/** @import { Input, Place } from "./types.js" */

/** How long frames may still name a person whose takeover has ended. */
const lingering = 1500;

/** @type {Map<string, Takeover>} */
export const takeovers = new Map();

/** The one takeover of a screen, begun or not. @param {string} source @param {Place} place @param {string} namespace */
export function takeoverOf(source, place, namespace) {
  const key = `${source} ${targetOf(place, namespace)}`;
  const takeover = takeovers.get(key) ?? new Takeover(source, place, namespace);
  takeovers.set(key, takeover);
  return takeover;
}

export class Takeover {
  /** @type {"off"|"asking"|"held"} */
  state = "off";
  started = "";
  /** @type {{title: string, why: string}|undefined} Set when it ended against the person's will. */
  lost;
  /** Why the device did not take the last input. */
  refused = "";
  /** Whether its screen is in view, and whether the person has asked to see it again. */
  inView = false;
  wanted = false;
  lingersUntil = 0;
  /** @type {ReturnType<typeof stream>|undefined} */
  #socket;

  /** @param {string} source @param {Place} place @param {string} namespace */
  constructor(source, place, namespace) {
    this.source = source;
    this.place = { ...place, source };
    this.namespace = namespace;
    this.target = targetOf(place, namespace);
  }

  begin() {
    const { source, target } = this;
    this.state = "asking";
    this.lost = undefined;
    this.#socket = stream("takeover", { source, target }, (event, data) => this.#hear(event, data),
      () => this.lose("The connection to the console broke"));
    redraw();
  }

  /** @param {string} event @param {{why?: string, detail?: string}} [data] */
  #hear(event, data) {
    if (event === "taken") {
      this.state = "held";
      this.started = new Date().toISOString();
      announce("You have control. Press Control, Alt and Shift together to leave the screen.");
      focusSoon("[data-keyboard]");
    } else if (event === "refused") {
      this.refused = data?.detail ?? "";
    } else if (event === "ended") {
      this.lose(data?.why ?? "");
    }
    redraw();
  }

  /** @param {...Input} events */
  send(...events) {
    if (this.state !== "held" || events.length === 0) return;
    if (events.some(({ type }) => type === "down" || type === "text")) this.refused = "";
    this.#socket?.send({ events });
  }

  handBack() {
    announce(this.state === "held" ? "You have handed back." : "You have not taken over.");
    this.lingersUntil = Date.now() + lingering;
    this.#end();
  }

  #end() {
    this.#socket?.close();
    this.state = "off";
    this.refused = "";
    redraw();
  }

  /** @param {string} why */
  lose(why) {
    if (this.state === "off") return;
    const title = this.state === "held" ? "You no longer have control" : "You could not take over";
    this.lost = { title, why };
    if (this.state === "held") this.lingersUntil = Date.now() + lingering;
    announce(`${title}.`);
    this.#end();
    // Keys that are still being typed must not press a button.
    if (this.inView) focusSoon("[data-notice=takeover-lost]");
  }
}
