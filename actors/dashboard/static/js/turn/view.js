// One turn: its flow, and beside it one panel at a time.

import { nothing } from "../controls.js";
import { fill, h, markCurrent } from "../dom.js";
import { prose } from "../format.js";
import { Changes } from "../panels/changes.js";
import { Frames } from "../panels/frames.js";
import { Ledger } from "../panels/ledger.js";
import { Overview } from "../panels/overview.js";
import { Prompt } from "../panels/prompt.js";
import { turnLink } from "../routes.js";
import { isOpen } from "../status.js";
import { Composer } from "./composer.js";
import { Flow } from "./flow.js";
import { Heading } from "./heading.js";
import { Story } from "./story.js";

// A panel has an `element`, and `show` takes what is known of the turn and the rest of the address.
const PANELS = { overview: Overview, changes: Changes, ledger: Ledger, frames: Frames, prompt: Prompt };

export class TurnView {
  #id;
  #route = {};
  #events = []; // they wait here for the state that follows them
  #known = { entries: [], frames: new Map() };
  #heading = new Heading();
  #flow = new Flow();
  #composer;
  #panels = new Map();
  #tabs = new Map();
  #panel = h(".panel", { tabindex: 0, role: "region", "aria-label": "Panel" });

  constructor(turnId) {
    this.#id = turnId;
    this.#composer = new Composer(turnId);
    ["flow", ...Object.keys(PANELS)].forEach((name, key) => {
      this.#tabs.set(name, h(`a.tab-${name}`, { href: turnLink(turnId, name), "data-key": key }, name));
    });
    this.element = h(
      "article.turn.loading",
      this.#heading.element,
      h("nav.tabs", { "aria-label": "Panels" }, [...this.#tabs.values()]),
      h(".conversation", this.#flow.element, this.#composer.element),
      this.#panel,
    );
  }

  take({ events, state, earlier, live, missing }) {
    if (missing) fill(this.element, h(".page", h("h1", "No such turn"), prose(missing))).className = "";
    if (earlier) this.#flow.showEarlierTurns(earlier);
    if (events) this.#events.push(events);
    if (state) this.#takeState(state);
    if (live) this.#flow.showLive(live);
  }

  showRoute(route) {
    this.#route = route;
    this.element.dataset.tab = Object.hasOwn(PANELS, route.tab) ? route.tab : "flow";
    for (const [name, link] of this.#tabs) markCurrent(link, name === this.element.dataset.tab);
    this.#showPanel();
  }

  #takeState({ entries, first_entry, frames, ...state }) {
    const known = Object.assign(this.#known, state);
    known.story ??= new Story(state.task.plain);
    for (const event of this.#events.splice(0).flat()) known.story.take(event);
    known.entries = known.entries.slice(0, first_entry).concat(entries);
    for (const frame of frames) known.frames.set(frame.frame_id, frame);

    this.element.classList.remove("loading");
    this.element.lang = state.task.language; // it picks the forms of Japanese and Chinese characters
    this.#heading.show(state.turn);
    this.#composer.show(state.turn, state.task);
    this.#flow.show(known.story, { id: this.#id, isPlain: state.task.plain, hasEnded: !isOpen(state.turn) });
    this.#showPanel();
  }

  #showPanel() {
    if (!this.#known.turn) return fill(this.#panel, nothing("Loading…"));
    const { tab } = this.element.dataset;
    const name = tab === "flow" ? "overview" : tab; // a wide window has room for both
    if (!this.#panels.has(name)) this.#panels.set(name, new PANELS[name]((step) => this.#goToStep(step)));
    const panel = this.#panels.get(name);
    if (panel.element.parentNode !== this.#panel) fill(this.#panel, panel.element).scrollTop = 0;
    panel.show(this.#known, this.#route.details);
  }

  #goToStep(step) {
    if (!this.#flow.element.checkVisibility()) {
      history.pushState(null, "", turnLink(this.#id));
      this.showRoute({});
    }
    this.#flow.goToStep(step);
  }
}
