// Numbers, times and text as a person reads them.

import { h } from "./dom.js";

const NUMBER = new Intl.NumberFormat("en");
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export const number = (value) => NUMBER.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const words = (code) => code.replaceAll("_", " ");
export const folderName = (path) => path.split("/").at(-1);
export const firstLine = (text) => text.trimStart().slice(0, 300).split("\n")[0];
export const flattened = (text) => text.slice(0, 300).replace(/\s+/g, " ");
export const lastLine = (text) => text.trimEnd().split("\n").at(-1).slice(0, 300);

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  return seconds < 9.95 ? `${seconds.toFixed(1)} s` : wholeDuration(Math.round(seconds));
}

function wholeDuration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (!minutes) return `${seconds} s`;
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const CLOCKS = {
  elapsed: (seconds) => wholeDuration(Math.max(0, Math.floor(seconds))),
  ago(seconds, time) {
    if (seconds < 60) return "just now";
    if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
    return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : DAY.format(time * 1000);
  },
};

/** The time `elapsed` since a moment, or how long `ago` it was. `tickClocks` keeps it true. */
export function clock(kind, time) {
  const title = new Date(time * 1000).toLocaleString();
  return tick(h("time", { "data-clock": kind, "data-time": time, title }));
}

export function tickClocks() {
  if (!document.hidden) document.querySelectorAll("[data-clock]").forEach(tick);
}

function tick(element) {
  const { clock: kind, time } = element.dataset;
  const text = CLOCKS[kind](Date.now() / 1000 - time, time);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/** Text with its `code` and fenced blocks set apart. Nothing else is markup, so nothing can be a link. */
export function prose(text) {
  const spans = (run) => run.split(/`([^`\n]+)`/).map((piece, n) => (n % 2 ? h("code", piece) : piece));
  const blocks = text.trim().split(/\n*^```[\w+-]*$\n?/m);
  const draw = (block, n) => (n % 2 ? h("pre", block) : block.trim() && h("p", spans(block.trim())));
  return h(".prose", blocks.map(draw));
}
