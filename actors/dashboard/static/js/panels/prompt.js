// Word for word, what one request sent to the model.

import { get } from "../api.js";
import { nothing } from "../controls.js";
import { fill, fold, h } from "../dom.js";
import { count, flattened, prose } from "../format.js";
import { promptLink } from "../routes.js";
import { icon } from "../status.js";

const OPEN_MESSAGES = 2; // the last ones, which are what is new in this request

export class Prompt {
  #turnId;
  #replies = [];
  #shown;
  #choice = h("select", { "aria-label": "Request", onchange: () => this.#pick(0) });
  #previous = h(
    "button",
    { "aria-label": "Previous request", onclick: () => this.#pick(-1) },
    icon("previous"),
  );
  #next = h("button", { "aria-label": "Next request", onclick: () => this.#pick(1) }, icon("next"));
  #picker = h(".picker", this.#choice, this.#previous, this.#next);
  #messages = h(".messages", nothing("The model has not replied yet."));
  element = h(".prompt", this.#picker, this.#messages);

  show({ turn, story: { replies } }, [role, number] = []) {
    [this.#turnId, this.#replies] = [turn.turn_id, replies];
    for (const reply of replies.slice(this.#choice.length)) this.#choice.add(h("option", label(reply)));
    const named = replies.find((reply) => reply.role === role && reply.number === Number(number));
    const reply = named ?? this.#shown ?? replies.findLast((each) => each.role === "planner");
    this.#picker.hidden = !reply;
    if (reply && reply !== this.#shown) this.#load(reply);
  }

  #pick(offset) {
    const reply = this.#replies[this.#choice.selectedIndex + offset];
    if (reply) location.replace(promptLink(this.#turnId, reply));
  }

  async #load(reply) {
    this.#shown = reply;
    this.#choice.selectedIndex = this.#replies.indexOf(reply);
    const drawn = await get(`turns/${this.#turnId}/prompt`, { role: reply.role, number: reply.number }).then(
      ({ messages }) => drawMessages(messages, reply),
      (error) => h(".problem", prose(error.message)),
    );
    if (reply === this.#shown) fill(this.#messages, drawn);
  }
}

function label({ role, step, number }) {
  return role === "judge" ? `Judge, after step ${step}` : `Step ${step} (request ${number})`;
}

function drawMessages(messages, { stream }) {
  const size = [
    count(messages.length, "message"),
    stream.prompt_tokens && count(stream.prompt_tokens, "token"),
  ];
  const draw = ([role, text], n) =>
    fold(
      [h(`span.tag.from-${role}`, role), h("span.subject", flattened(text))],
      () => h("pre", text),
      n >= messages.length - OPEN_MESSAGES,
    );
  return [h("p.about", size.filter(Boolean).join(" · ")), h(".card", messages.map(draw))];
}
