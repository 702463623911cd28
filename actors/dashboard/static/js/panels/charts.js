// The two pictures of a turn: where its time went, and how its context filled.

import { nothing } from "../controls.js";
import { h, svg } from "../dom.js";
import { duration, number } from "../format.js";

const TIME_PARTS = {
  queue: "Queue",
  lock: "Lock wait",
  prompt: "Prompt",
  generation: "Generation",
  tools: "Tools",
};
const MOST_BARS = 100;
const FEWEST_SLOTS = 16; // so that the first few bars are not as wide as the panel

export function timeChart(seconds) {
  const total = Object.values(seconds).reduce((sum, each) => sum + each, 0);
  const parts = Object.entries(TIME_PARTS);
  const slice = ([name]) =>
    seconds[name] / total > 0.002 && h(`span.${name}`, { style: { flex: seconds[name] / total } });
  const key = ([name, label]) =>
    h("li", h(`span.swatch.${name}`), label, h("span.value", duration(seconds[name])));
  return h(
    ".time-chart",
    h(".bar", { "aria-hidden": "true" }, parts.map(slice)),
    h("ul.legend", parts.map(key)),
  );
}

/** `uses` holds pairs of a step and its prompt's tokens. Where they are many, a bar is the largest of several. */
export function contextChart(uses, window, onPick) {
  if (!uses.length) return nothing("The model has not replied yet.");
  const size = Math.ceil(uses.length / MOST_BARS);
  const groups = Array.from({ length: Math.ceil(uses.length / size) }, (_, n) =>
    uses.slice(n * size, (n + 1) * size),
  );
  const largest = (pairs) => pairs.reduce((best, pair) => (pair[1] > best[1] ? pair : best));
  const peak = largest(uses)[1];
  const top =
    [16, 8, 4, 2].map((parts) => window / parts).find((limit) => peak <= limit) ?? Math.max(window, peak);
  const bar = ([step, tokens], x) =>
    svg(
      "rect",
      { x: x + 0.12, width: 0.76, y: 1 - tokens / top, height: tokens / top, onclick: () => onPick(step) },
      svg("title", `Step ${step}: ${number(tokens)} tokens`),
    );
  const slots = Math.max(groups.length, FEWEST_SLOTS);
  const summary = `Peak ${number(peak)} of ${number(window)} tokens (${Math.round((100 * peak) / window)}%)`;
  return h(
    ".context-chart",
    h(".scale", h("span", number(Math.round(top))), h("span", 0)),
    svg(
      "svg",
      { viewBox: `0 0 ${slots} 1`, preserveAspectRatio: "none", role: "img", "aria-label": summary },
      groups.map(largest).map(bar),
    ),
    h(
      "p",
      h("span", uses.length > 1 ? `Steps ${uses[0][0]} to ${number(uses.at(-1)[0])}` : `Step ${uses[0][0]}`),
      h("span", summary),
    ),
  );
}
