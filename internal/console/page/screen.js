// A live screen, fetched frame by frame, so that a slow page gets fewer frames and no backlog.
import { poll, request, sleep } from "./api.js";
import { h } from "./dom.js";
import { redraw } from "./frame.js";
import { notice } from "./parts.js";
/** @import { Problem } from "./api.js" */

const shortestFrame = 30;
const rateWindow = 2000;

/** @type {Record<number, [string, string]>} */
const troubles = {
  403: ["You may not see this screen", "It appears here by itself once you may."],
  409: ["Nothing to see now", "The screen appears here by itself. Watching wakes nothing and takes no lease."],
  501: ["This server shows no screen", "If it is one of Saucer's, upgrade it."],
};

export class Screen {
  canvas = document.createElement("canvas");
  /** Lies over the canvas where that is shown smaller than it is, since a browser shrinks a canvas coarsely. */
  #shrunk = document.createElement("canvas");
  #resizes = new ResizeObserver(() => this.#shrink());
  /** Who has control, if a person has. */
  takenBy = "";
  pointer = "none";
  /** @type {Problem|undefined} */
  problem;
  frames = 0;
  #tag = "";
  /** @type {number[]} */
  #drawnAt = [];
  #decoding = Promise.resolve();
  #stop = new AbortController();

  /** @param {string} source @param {string} target */
  constructor(source, target) {
    this.source = source;
    this.target = target;
    this.canvas.dataset.screen = "";
    this.canvas.role = "img";
    this.canvas.ariaLabel = "The live screen";
    this.#shrunk.className = "shrunk";
    this.#shrunk.ariaHidden = "true";
    this.#resizes.observe(this.canvas);
    poll(this.#stop.signal, () => this.#next(), (problem) => {
      this.problem = problem;
      this.#tag = this.takenBy = "";
      this.#decoding = Promise.resolve();
    });
  }

  close() {
    this.#stop.abort();
    this.#resizes.disconnect();
  }

  get showing() {
    return this.frames > 0 && !this.problem;
  }

  async #next() {
    const pace = sleep(shortestFrame);
    const after = this.#tag && `&after=${encodeURIComponent(this.#tag)}`;
    const response = await request(this.source, `screens/${this.target}${after}`, { signal: this.#stop.signal });
    const takenBy = decodeURIComponent(response.headers.get("Saucer-Taken-By") ?? "");
    const pointer = response.headers.get("Saucer-Pointer") ?? "none";
    if (takenBy !== this.takenBy || pointer !== this.pointer) redraw();
    this.takenBy = takenBy;
    this.pointer = pointer;
    const picture = await response.blob();
    await this.#decoding;
    if (response.status !== 304) {
      this.#tag = response.headers.get("ETag") ?? "";
      // The next frame is fetched while this one is decoded. A failure comes out at the await above.
      this.#decoding = this.#paint(picture);
      this.#decoding.catch(() => {});
    }
    await pace;
  }

  /** @param {Blob} picture */
  async #paint(picture) {
    const bitmap = await createImageBitmap(picture);
    const { canvas } = this;
    if (!this.showing || canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      canvas.width = bitmap.width;
      canvas.height = bitmap.height;
      for (const { style } of [canvas, this.#shrunk]) style.setProperty("--ratio", `${bitmap.width / bitmap.height}`);
      redraw();
    }
    canvas.getContext("2d", { alpha: false })?.drawImage(bitmap, 0, 0);
    bitmap.close();
    this.#shrink();
    canvas.dataset.frames = String(++this.frames);
    this.problem = undefined;
    this.#drawnAt = [...this.#recent(), performance.now()];
  }

  #shrink() {
    const shrunk = this.#shrunk;
    const width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    const height = Math.round(this.canvas.clientHeight * devicePixelRatio);
    shrunk.hidden = width === 0 || width > this.canvas.width * 0.85;
    const context = shrunk.getContext("2d", { alpha: false });
    if (shrunk.hidden || !context) return;
    if (shrunk.width !== width || shrunk.height !== height) Object.assign(shrunk, { width, height });
    context.imageSmoothingQuality = "high";
    context.drawImage(this.canvas, 0, 0, width, height);
  }

  #recent() {
    return this.#drawnAt.filter((time) => time > performance.now() - rateWindow);
  }

  /** Its size and rate. Only a changed picture is sent, so a few a second, as for a caret, are no rate. */
  figures() {
    if (!this.showing) return undefined;
    const rate = Math.ceil((this.#recent().length * 1000) / rateWindow);
    const pace = rate > 3 ? `${rate} fps` : rate > 1 ? "live" : "live, still";
    return h("span.quiet.figure", { "data-fps": rate }, `${this.canvas.width} × ${this.canvas.height} · ${pace}`);
  }

  draw() {
    if (this.showing) return [this.canvas, this.#shrunk];
    if (!this.problem) return notice("loading", "busy", "Fetching the screen");
    const { status, message } = this.problem;
    const [title, cure] = troubles[status] ?? ["The screen is out of reach", "The console keeps trying."];
    if (status === 403) return notice("forbidden", "lock", title, message, cure);
    return notice("no-screen", "screen", title, message, cure);
  }
}
