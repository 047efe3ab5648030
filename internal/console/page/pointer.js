// Passes a person's pointer and wheel on a canvas to the screen that it shows.
/** @import { Takeover } from "./takeover.js" */

/** The buttons, by their bits in MouseEvent.buttons. */
const buttons = new Map([[1, "left"], [2, "right"], [4, "middle"]]);
/** What makes one notch of a wheel, by WheelEvent.deltaMode: pixels, lines or pages. */
const notch = [100, 3, 1];

/** @param {HTMLCanvasElement} canvas @param {Takeover} takeover @param {HTMLElement} keyboard */
export function passPointer(canvas, takeover, keyboard) {
  let pressed = 0;
  let moving = 0;
  const rolled = { x: 0, y: 0 };

  /** @param {MouseEvent} event */
  function pixel({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    /** @param {number} share @param {number} size */
    const scale = (share, size) => Math.max(0, Math.min(size - 1, Math.floor(share * size)));
    return {
      x: scale((clientX - box.left) / box.width, canvas.width),
      y: scale((clientY - box.top) / box.height, canvas.height),
    };
  }

  // A second button comes as a move, so each event is compared with the buttons that were down before.
  /** @param {PointerEvent} event */
  function follow(event) {
    if (takeover.state !== "held") {
      pressed = 0;
      return;
    }
    if (event.type === "pointerdown") {
      canvas.setPointerCapture(event.pointerId);
      keyboard.focus({ preventScroll: true });
    }
    const at = pixel(event);
    // A drag that began outside the screen presses nothing on it.
    const now = event.type === "pointerdown" || pressed ? event.buttons : 0;
    cancelAnimationFrame(moving);
    if (now === pressed) moving = requestAnimationFrame(() => takeover.send({ type: "move", ...at }));
    for (const [bit, button] of buttons) {
      if ((now ^ pressed) & bit) takeover.send({ type: now & bit ? "down" : "up", button, ...at });
    }
    pressed = now;
  }

  canvas.onpointerdown = canvas.onpointermove = canvas.onpointerup = follow;
  canvas.onpointercancel = () => {
    pressed = 0;
    takeover.send({ type: "allup" });
  };
  // The browser would move the focus, open its menu, or go back a page.
  for (const type of ["mousedown", "mouseup", "contextmenu"]) {
    canvas.addEventListener(type, (event) => takeover.state === "held" && event.preventDefault());
  }
  canvas.addEventListener("wheel", (event) => {
    if (takeover.state !== "held") return;
    event.preventDefault();
    rolled.x += event.deltaX / notch[event.deltaMode];
    rolled.y += event.deltaY / notch[event.deltaMode];
    const dx = Math.round(rolled.x);
    const dy = Math.round(rolled.y);
    rolled.x -= dx;
    rolled.y -= dy;
    if (dx || dy) takeover.send({ type: "wheel", dx, dy, ...pixel(event) });
  }, { passive: false });
}
