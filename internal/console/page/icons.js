// The page's drawings: strokes on a grid of 16.
import { h } from "./dom.js";

const ring = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";
const paths = {
  mark: "M5.2 7a2.8 2.8 0 0 1 5.6 0M2.5 8.6c1.5-2.1 9.5-2.1 11 0-1.5 2.1-9.5 2.1-11 0zM6 12.5h4",
  good: `${ring}M5.5 8.2l1.8 1.8 3.2-3.7`,
  bad: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.3v.1",
  wait: `${ring}M8 4.8V8l2.2 1.4`,
  busy: "M8 2a6 6 0 1 1-6 6",
  off: `${ring}M5.5 8h5`,
  screen: "M2 3h12v8H2zM6 14h4M8 11v3",
  shell: "M2 3h12v10H2zM4.8 6.2L7 8l-2.2 1.8M8.5 10.2H11",
  box: "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5L8 8l5.5-3M8 8v6",
  grid: "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
  shield: "M8 2l5 1.8v4c0 3-2 5-5 6.2-3-1.2-5-3.2-5-6.2v-4zM6 8l1.5 1.5L10.2 6.5",
  back: "M2.5 8a5.5 5.5 0 1 0 1.8-4L2.5 5.7M2.5 2.7v3h3M8 5.5V8l1.8 1.2",
  play: "M4.5 2.8l8.5 5.2-8.5 5.2z",
  pointer: "M3.5 2.5l9.5 4.7-4.2 1.5-1.6 4.3z",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  picture: "M2 3h12v10H2zM2 11l3.5-3.5L9 11l2-2 3 3M10.5 6v.1",
  save: "M8 2.5V10M5 7.2l3 3 3-3M3 13h10",
  system: `${ring}M8 2v12M8 5h5M8 8h6M8 11h5`,
  light: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8 1.5V3M8 13v1.5M1.5 8H3M13 8h1.5" +
    "M3.4 3.4l1 1M11.6 11.6l1 1M3.4 12.6l1-1M11.6 4.4l1-1",
  dark: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: paths[name] }));
}
