// Draws the page at most once a frame, however often its state changes.

let paint = () => {};
let planned = false;
let timer = 0;
/** @type {(() => void)[]} */
const afterwards = [];

/** @param {() => void} painter */
export function paintWith(painter) {
  paint = painter;
  setInterval(redraw, 1000); // Times tick.
  redraw();
}

export function redraw() {
  if (planned) return;
  planned = true;
  requestAnimationFrame(() => {
    planned = false;
    paint();
    for (const step of afterwards.splice(0)) step();
  });
}

/** For changes that come in floods, which nobody can read at the rate of frames. */
export function redrawSoon() {
  timer ||= setTimeout(() => {
    timer = 0;
    redraw();
  }, 80);
}

/** @param {() => void} step Runs once the page shows the present state. */
export function afterDraw(step) {
  afterwards.push(step);
  redraw();
}

/** @param {string} selector */
export function focusSoon(selector) {
  afterDraw(() => /** @type {HTMLElement|null} */ (document.querySelector(selector))?.focus());
}

/** @param {string} news What a screen reader should say. */
export function announce(news) {
  document.getElementById("announcer")?.replaceChildren(news);
}
