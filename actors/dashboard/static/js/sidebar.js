// The queue and the turns that have ended.

import { get } from "./api.js";
import { nothing, outcomeLine } from "./controls.js";
import { arrange, h, markCurrent, part } from "./dom.js";
import { clock, count, folderName, number } from "./format.js";
import { keyHelp } from "./keys.js";
import { RUNTIME, START, turnLink } from "./routes.js";
import { REASONS, icon } from "./status.js";

const TYPING_MILLISECONDS = 150;

export class Sidebar {
  #board = { running: [], queued: [], queue_length: 0, ended: [], more: false };
  #recent = { ended: [], more: false }; // the board's, and the older pages that were asked for
  #found = null; // while there is a search
  #route = {};
  #links = new Map();
  #typing;
  #list = h(".turns");
  #said = outcomeLine();
  #runtime = h("a.button.quiet", { href: RUNTIME }, icon("pulse"), "Runtime");
  #older = h("button.quiet.older", { onclick: () => this.#showOlder() }, "Show older");

  search = h("input", {
    type: "search",
    placeholder: "Search turns",
    "aria-label": "Search turns",
    oninput: () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#find(this.search.value), TYPING_MILLISECONDS);
    },
  });

  element = h(
    "nav.sidebar",
    { "aria-label": "Turns" },
    h(
      "header",
      h("a.brand", { href: START }, "P4"),
      h("a.button", { href: START }, icon("plus"), "New task"),
    ),
    this.search,
    this.#list,
    this.#said,
    h(
      "footer",
      this.#runtime,
      h("button.quiet", { onclick: () => keyHelp.showModal() }, "Keys", h("kbd", "?")),
    ),
  );

  showBoard(board) {
    const oldest = board.ended.at(-1)?.created;
    const older = board.more ? this.#recent.ended.filter((turn) => turn.created < oldest) : [];
    // What was listed before is kept only if it joins on, or the list would have a gap.
    const joins = older.length && this.#recent.ended.some((turn) => turn.created === oldest);
    this.#recent = joins ? { ended: [...board.ended, ...older], more: this.#recent.more } : board;
    this.#board = board;
    this.#draw();
  }

  showRoute(route) {
    this.#route = route;
    markCurrent(this.#runtime, route.view === "runtime");
    for (const [turnId, link] of this.#links) markCurrent(link, turnId === route.turnId);
  }

  step(direction) {
    const links = [...this.#links.values()];
    const next = links[links.indexOf(this.#links.get(this.#route.turnId)) + direction];
    next?.focus();
    next?.click();
  }

  async #find(words) {
    const found = words.trim() ? await get("turns", { words }).catch(() => this.#found) : null;
    if (words !== this.search.value) return;
    this.#found = found;
    this.#draw();
  }

  #showOlder() {
    const list = this.#found ?? this.#recent;
    this.#said.attempt(async () => {
      const page = await get("turns", { before: list.ended.at(-1).created, words: this.search.value });
      Object.assign(list, { ended: [...list.ended, ...page.ended], more: page.more });
      this.#draw();
    }, this.#older);
  }

  #draw() {
    const { running, queued, queue_length } = this.#board;
    const { ended, more } = this.#found ?? this.#recent;
    const known = this.#links;
    this.#links = new Map();
    const link = (turn) => {
      const element = known.get(turn.turn_id) ?? part("a.turn-link", drawTurn);
      element.href = turnLink(turn.turn_id);
      this.#links.set(turn.turn_id, element);
      return element.update(turn);
    };
    const group = (title, turns, total) =>
      turns.length ? [h("h2", title, total && h("span.tally", number(total))), ...turns.map(link)] : [];
    const children = [
      ...group("Running", running, running.length),
      ...group("Queued", queued, queue_length),
      queue_length > queued.length && nothing(`and ${number(queue_length - queued.length)} more`),
      ...group(this.#found ? "Found" : "Recent", ended),
      more && this.#older,
      this.#found
        ? !ended.length && nothing("No ended turn matches.")
        : !this.#links.size && nothing("No turns yet."),
    ];
    arrange(this.#list, children.filter(Boolean));
    this.showRoute(this.#route);
  }
}

function drawTurn(turn) {
  const progress = REASONS[turn.reason] ?? (turn.steps > 0 && count(turn.steps, "step"));
  return [
    icon(turn.status, turn.status),
    h("span.request", { title: turn.request }, turn.request),
    h("span.about", [folderName(turn.project), progress].filter(Boolean).join(" · ")),
    turn.ended ? clock("ago", turn.ended) : clock("elapsed", turn.created),
  ];
}
