// The actors with their restarts, and who holds the model.

import { get } from "./api.js";
import { nothing, section } from "./controls.js";
import { facts, h, part } from "./dom.js";
import { count } from "./format.js";
import { turnLink } from "./routes.js";
import { icon } from "./status.js";

const REFRESH_MILLISECONDS = 1000;
const SHOWN_WAITING = 20;

export class RuntimeView {
  #runtime;
  #requests = new Map();
  #timer = setInterval(() => document.hidden || this.#refresh(), REFRESH_MILLISECONDS);
  element = part(".page", draw);

  constructor() {
    this.#refresh();
  }

  take({ board }) {
    if (board) this.#requests = new Map(board.running.map((turn) => [turn.turn_id, turn.request]));
    this.#draw();
  }

  close() {
    clearInterval(this.#timer);
  }

  async #refresh() {
    this.#runtime = await get("runtime").catch(() => this.#runtime); // the feed reports a lost connection
    this.#draw();
  }

  #draw() {
    if (this.#runtime) this.element.update(this.#runtime, Object.fromEntries(this.#requests));
  }
}

function draw({ line, actors, version, workers, root }, requests) {
  const [supervisor, ...children] = actors;
  return [
    h("h1", "Runtime"),
    section("The model", line ? drawLine(line, requests) : nothing("The lock actor does not answer.")),
    section(
      "Actors",
      supervisor &&
        h(
          ".family",
          drawActor(supervisor),
          h(
            "ul",
            children.map((each) => h("li", drawActor(each))),
          ),
        ),
    ),
    section("About", facts({ Version: version, Workers: workers, Root: h("code", root) })),
  ];
}

function drawLine({ holding, waiting }, requests) {
  const place = (verb, status) => (each) =>
    h(
      "a.place",
      { href: turnLink(each.turn_id) },
      icon(status),
      h("span.request", requests[each.turn_id] ?? each.turn_id),
      h("span.about", `The ${each.role} ${verb} `, h("code", each.model)),
    );
  if (!holding.length && !waiting.length)
    return nothing("Nobody is using the model, and nobody is waiting for it.");
  return h(
    ".card",
    holding.map(place("holds", "running")),
    waiting.slice(0, SHOWN_WAITING).map(place("waits for", "queued")),
    waiting.length > SHOWN_WAITING && h("p.place.nothing", `and ${waiting.length - SHOWN_WAITING} more`),
  );
}

function drawActor({ name, pid, restarts }) {
  return h(
    ".actor",
    h("strong", name),
    h("span.about", `pid ${pid}`),
    restarts ? h("span.tag.warning", count(restarts, "restart")) : h("span.about", "no restarts"),
  );
}
