// A person's hold on a screen, which lasts while its socket is open.
import { stream } from "./api.js";
import { announce, focusSoon, redraw } from "./frame.js";
/** @import { Input } from "./types.js" */

export class Takeover {
  /** @type {"off"|"asking"|"held"} */
  state = "off";
  started = "";
  /** @type {{title: string, why: string}|undefined} Set when it ended against the person's will. */
  lost;
  /** Why the device did not take the last input. */
  refused = "";
  /** @type {ReturnType<typeof stream>|undefined} */
  #socket;

  /** @param {string} source @param {string} target */
  begin(source, target) {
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
    this.handBack();
    // Keys that are still being typed must not press a button.
    focusSoon("[data-notice=takeover-lost]");
  }
}
