// The switch between the system's colours, light and dark.
import { h } from "./dom.js";
import { redraw } from "./frame.js";
import { icon } from "./icons.js";

const item = "saucer.theme";
const themes = /** @type {const} */ (["system", "light", "dark"]);
let chosen = themes.find((theme) => theme === localStorage.getItem(item)) ?? "system";
document.documentElement.dataset.theme = chosen;

export function themeSwitch() {
  return h("div.segments", { role: "group", "aria-label": "Colours" }, themes.map((theme) => {
    const label = theme === "system" ? "The system's colours" : `Use ${theme} colours`;
    const onclick = () => {
      chosen = document.documentElement.dataset.theme = theme;
      localStorage.setItem(item, theme);
      redraw();
    };
    return h("button", { "aria-label": label, title: label, "aria-pressed": theme === chosen, onclick }, icon(theme));
  }));
}
