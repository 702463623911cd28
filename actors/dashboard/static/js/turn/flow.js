// The flow of a turn. Only a window of its rows is in the page, so a long turn costs no more than a short one.

import { arrange, fill, h, part, visible } from "../dom.js";
import { clock, count, prose } from "../format.js";
import { turnLink } from "../routes.js";
import { icon } from "../status.js";
import { drawRow } from "./rows.js";

const PAGE_ROWS = 150;
const NEAR_END_PIXELS = 60;

export class Flow {
  #story;
  #turn;
  #from = 0;
  #to = Infinity;
  #drawn = new WeakMap();
  #isFollowing = true;
  #live = null;

  #before = part(".before", drawEarlierTurns);
  #earlier = h("button.quiet.more", { hidden: true, onclick: () => this.#widen(-PAGE_ROWS, 0) });
  #later = h("button.quiet.more", { hidden: true, onclick: () => this.#widen(0, PAGE_ROWS) });
  #rows = h("ol.rows");
  #doing = part(
    "p.doing",
    (text, since) => text && [icon("running"), h("span", text), since && clock("elapsed", since)],
  );
  #thinking = h(".streamed.thinking");
  #content = h(".streamed.content");
  #now = h(".now", { hidden: true }, this.#doing, this.#thinking, this.#content);
  #toEnd = h("button.to-end", { hidden: true, onclick: () => this.#followEnd() }, "Jump to the end");

  element = h(
    ".flow",
    { tabindex: 0, role: "region", "aria-label": "Flow", onscroll: () => this.#noteScroll() },
    h(".column", this.#before, this.#earlier, this.#rows, this.#later, this.#now),
    this.#toEnd,
  );

  constructor() {
    // Someone who opens a row is reading it, and must not have it scrolled away.
    this.#rows.addEventListener("click", (event) => {
      if (event.target.closest("summary")) this.#isFollowing = false;
    });
    new ResizeObserver(() => this.#keepUp()).observe(this.element);
  }

  showEarlierTurns(turns) {
    this.#before.update(turns);
  }

  /** `turn` is as `drawRow` takes it. */
  show(story, turn) {
    this.#story = story;
    this.#turn = turn;
    if (this.#live?.number === 0) this.#live = null; // a wait that belongs to no request
    const { length } = story.rows;
    if (this.#isFollowing && length - this.#from > 2 * PAGE_ROWS) this.#from = length - PAGE_ROWS;
    else if (length - this.#from > 4 * PAGE_ROWS)
      this.#to = Math.min(this.#to, this.#from + this.#rows.childElementCount);
    this.#draw();
  }

  showLive(live) {
    if (live.fresh) [this.#thinking, this.#content].forEach((element) => fill(element));
    if (live.thinking) this.#thinking.append(visible(live.thinking));
    if (live.content) this.#content.append(visible(live.content));
    this.#live = live;
    if (this.#story) this.#drawNow();
  }

  goToStep(step) {
    const { rows } = this.#story;
    const index = Math.max(
      0,
      rows.findIndex((row) => row.event.step >= step && step > 0),
    );
    this.#isFollowing = false;
    if (index < this.#from || index >= this.#to) {
      this.#from = Math.max(0, index - PAGE_ROWS / 2);
      this.#to = index + PAGE_ROWS;
      this.#draw();
    }
    const element = this.#node(rows[index]);
    element.scrollIntoView({ block: "center" });
    element.querySelector("summary")?.focus({ preventScroll: true });
    element.animate(
      { background: [getComputedStyle(element).getPropertyValue("--accent-wash"), "transparent"] },
      2000,
    );
  }

  #draw() {
    const { rows } = this.#story;
    if (this.#to >= rows.length) this.#to = Infinity;
    arrange(
      this.#rows,
      rows.slice(this.#from, this.#to).map((row) => this.#node(row)),
    );
    fill(this.#earlier, `Show earlier (${count(this.#from, "more row")})`).hidden = !this.#from;
    fill(this.#later, "Show later").hidden = this.#to === Infinity;
    this.#before.hidden = this.#from > 0;
    this.#drawNow();
  }

  #node(row) {
    const drawn = this.#drawn.get(row);
    if (drawn?.revision === row.revision) return drawn.element;
    const element = drawRow(row, this.#turn);
    if (drawn?.element.querySelector("details")?.open) element.querySelector("details").open = true;
    this.#drawn.set(row, { element, revision: row.revision });
    return element;
  }

  #drawNow() {
    const live = this.#live;
    const isLive = live && !(live.number && this.#story.hasReply(live.role, live.number));
    const { text, since } = this.#story.doing;
    this.#doing.update(isLive ? this.#describe(live) : text, since);
    this.#thinking.hidden = this.#content.hidden = !isLive;
    this.#now.hidden = this.#turn.hasEnded || this.#to !== Infinity;
    this.#keepUp();
  }

  #describe({ role, waiting }) {
    const who = role === "judge" ? "The judge" : "The model";
    if (this.#content.firstChild) return `${who} is replying`;
    return this.#thinking.firstChild ? `${who} is thinking` : `Waiting: ${waiting}`;
  }

  #widen(atStart, atEnd) {
    const first = this.#rows.firstElementChild;
    const top = first.getBoundingClientRect().top;
    this.#isFollowing = false;
    this.#from = Math.max(0, this.#from + atStart);
    this.#to += atEnd;
    this.#draw();
    this.element.scrollTop += first.getBoundingClientRect().top - top;
  }

  #followEnd() {
    this.#isFollowing = true;
    this.#from = Math.max(this.#from, this.#story.rows.length - PAGE_ROWS);
    this.#to = Infinity;
    this.#draw();
  }

  #keepUp() {
    if (this.#isFollowing) this.element.scrollTop = this.element.scrollHeight;
    this.#toEnd.hidden = this.#isAtEnd();
  }

  #noteScroll() {
    this.#isFollowing = this.#toEnd.hidden = this.#isAtEnd();
  }

  #isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return this.#to === Infinity && scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  }
}

function drawEarlierTurns(turns) {
  if (!turns.length) return null;
  const exchange = (turn) => [
    h("a.message", { href: turnLink(turn.turn_id) }, icon(turn.status, turn.status), h("span", turn.request)),
    turn.answer && prose(turn.answer),
  ];
  return [h("p.caption", "Earlier in this session"), turns.map(exchange)];
}
