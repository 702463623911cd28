// Single keys for what is done most. All of it can be reached with Tab as well.

import { h } from "./dom.js";
import { RUNTIME, START } from "./routes.js";

const HELP = {
  n: "New task",
  "j k": "Next and previous turn",
  "1 … 5": "A turn's panels",
  i: "Write to the turn",
  "/": "Search the turns",
  r: "Runtime",
  "Ctrl+Enter": "Send a form",
  Esc: "Leave a text box",
  "?": "This list",
};

export const keyHelp = h(
  "dialog",
  { "aria-label": "Keys" },
  h("h2", "Keys"),
  h(
    "dl.facts",
    Object.entries(HELP).map(([keys, meaning]) => [h("dt", h("kbd", keys)), h("dd", meaning)]),
  ),
  h("button", { onclick: () => keyHelp.close() }, "Close"),
);

export function listenForKeys(sidebar) {
  const actions = {
    n: () => (location.hash = START),
    r: () => (location.hash = RUNTIME),
    j: () => sidebar.step(1),
    k: () => sidebar.step(-1),
    i: () => document.querySelector("main textarea")?.focus(),
    "/": () => sidebar.search.focus(),
    "?": () => keyHelp.showModal(),
  };
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || keyHelp.open) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    } else if (/^\d$/.test(event.key)) {
      document.querySelector(`[data-key="${event.key}"]`)?.click();
    }
  });
}
