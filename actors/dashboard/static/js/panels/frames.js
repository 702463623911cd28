// The tree of frames, each with its working memory.

import { nothing, section } from "../controls.js";
import { arrange, h, part } from "../dom.js";
import { count, firstLine } from "../format.js";
import { isOpen } from "../status.js";

export class Frames {
  #drawn = new Map();
  #tree = h(".frames");
  element = section("Frames and working memory", this.#tree);

  /** Frames are opened one inside another, so their order is already that of the tree. */
  show({ turn, frames }) {
    const all = [...frames.values()];
    const current = isOpen(turn) && all.findLast((frame) => frame.open);
    arrange(
      this.#tree,
      all.map((frame) => this.#frame(frame, all.length).update(frame, frame === current)),
    );
  }

  #frame({ frame_id, depth }, total) {
    if (!this.#drawn.has(frame_id)) {
      const element = part("details.frame", drawFrame);
      element.open = !depth || total <= 5;
      element.style.setProperty("--depth", depth);
      this.#drawn.set(frame_id, element);
    }
    return this.#drawn.get(frame_id);
  }
}

function drawFrame({ frame_id, depth, goal, steps, open, memory }, isCurrent) {
  const parts = Object.entries({
    Focus: memory.current_focus ? [memory.current_focus] : [],
    Observations: memory.observations,
    "Open questions": memory.unresolved_questions,
    "Not to repeat": memory.avoid_repeating,
  }).filter(([, lines]) => lines.length);
  const about = [depth ? `Subtask ${frame_id}` : "Root", count(steps, "step"), !open && "returned"];
  return [
    h(
      "summary",
      h("strong", firstLine(goal)),
      h("span.about", about.filter(Boolean).join(" · "), isCurrent && h("span.tag.current", "current")),
    ),
    h(
      ".memory",
      parts.map(([title, lines]) => [
        h("h3", title),
        h(
          "ul",
          lines.map((line) => h("li", line)),
        ),
      ]),
      !parts.length && nothing("Its memory is empty."),
    ),
  ];
}
