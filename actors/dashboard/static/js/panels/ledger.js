// The ledger: each condition with its evidence, and each contract, call, change and check in order.

import { nothing, section } from "../controls.js";
import { arrange, h, part } from "../dom.js";
import { icon, okIcon } from "../status.js";
import { drawConditions } from "./conditions.js";

const PAGE_ENTRIES = 200;

export class Ledger {
  #goToStep;
  #entries = [];
  #most = PAGE_ENTRIES;
  #drawn = new WeakMap();
  #conditions = part("div", (conditions) => drawConditions(conditions, true));
  #list = h("ol.entries");
  #empty = nothing("Nothing has happened yet.");
  #earlier = h(
    "button.quiet.more",
    { onclick: () => this.#draw((this.#most += PAGE_ENTRIES)) },
    "Show earlier",
  );
  element = h(
    "div",
    section("Conditions", this.#conditions),
    section("Entries", this.#empty, this.#earlier, this.#list),
  );

  constructor(goToStep) {
    this.#goToStep = goToStep;
  }

  show({ conditions, entries }) {
    this.#conditions.update(conditions);
    this.#entries = entries;
    this.#draw(this.#most);
  }

  #draw(most) {
    arrange(
      this.#list,
      this.#entries.slice(-most).map((entry) => this.#drawn.get(entry) ?? this.#drawEntry(entry)),
    );
    this.#earlier.hidden = this.#entries.length <= most;
    this.#empty.hidden = this.#entries.length > 0;
  }

  #drawEntry(entry) {
    const { step, kind, text, ok } = entry;
    const button = h(
      `button.entry.is-${kind}`,
      { onclick: () => this.#goToStep(step), title: "Show it in the flow" },
      h("span.at", step || ""),
      ok === null ? icon("dot") : okIcon(ok),
      h("span.kind", kind),
      h("span.code", text),
    );
    return this.#drawn.set(entry, h("li", button)).get(entry);
  }
}
