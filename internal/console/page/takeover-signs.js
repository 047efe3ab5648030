// Reminds the person, in every view, of the takeovers whose screens are out of sight.
import { h } from "./dom.js";
import { focusSoon, redraw } from "./frame.js";
import { icon } from "./icons.js";
import { addressOf, nameOf } from "./places.js";
import { takeovers } from "./takeover.js";
/** @import { Takeover } from "./takeover.js" */

export function takeoverSigns() {
  return [...takeovers].map(([key, takeover]) =>
    !takeover.inView && (takeover.state !== "off" || takeover.lost) && sign(key, takeover));
}

/** @param {string} key @param {Takeover} takeover */
function sign(key, takeover) {
  const { place, namespace, state, lost } = takeover;
  const name = `${namespace} of ${nameOf(place)}`;
  const holding = state === "held" ? `You have control of ${name}.` : `You are taking over ${name}.`;
  const show = () => {
    takeover.wanted = true;
    redraw();
  };
  const end = () => {
    if (!lost) takeover.handBack();
    takeover.lost = undefined;
    focusSoon("main");
  };
  return h("div.sign", { key, "data-notice": lost ? "takeover-lost" : "takeover", role: lost && "alert" },
    icon(lost ? "bad" : "pointer"),
    h("p", {}, h("strong", {}, lost ? `${lost.title}: ${name}.` : holding), " ",
      lost ? lost.why : "The agent can neither act nor look until you hand back."),
    h("a", { href: addressOf("computer", place), onclick: show }, "Show the screen"),
    h("button", { onclick: end }, lost ? "Dismiss" : "Hand back"));
}
