// The box under the flow. It steers a turn that is open, and goes on with the session of one that has ended.

import { post } from "../api.js";
import { checkbox, form, isEnter, outcomeLine } from "../controls.js";
import { fill, h } from "../dom.js";
import { turnLink } from "../routes.js";
import { isOpen } from "../status.js";

const unsent = new Map(); // by turn, so that a look at another loses nothing

export class Composer {
  #turnId;
  #turn;
  #task;
  #said = outcomeLine();
  #send = h("button.primary", { disabled: true });
  #queue = h(
    "button",
    { type: "button", onclick: () => this.#said.attempt(() => this.#goOn(), this.#queue) },
    "Queue as next",
  );
  #plain = checkbox("plain", "Plain answer, no tools");
  #text = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    oninput: () => unsent.set(this.#turnId, this.#text.value),
    onkeydown: (event) => {
      if (!isEnter(event) || event.shiftKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.#send.click();
    },
  });

  element = form(
    "form.composer",
    this.#said,
    () => (isOpen(this.#turn) ? this.#steer() : this.#goOn()),
    this.#said,
    h(".box", this.#text, h(".actions", this.#send, this.#queue, this.#plain)),
  );

  constructor(turnId) {
    this.#turnId = turnId;
    this.#text.value = unsent.get(turnId) ?? "";
  }

  show(turn, task) {
    if (!this.#turn) {
      this.element.elements.plain.checked = task.plain;
    } else if (isOpen(turn) !== isOpen(this.#turn)) {
      fill(this.#said);
    }
    [this.#turn, this.#task] = [turn, task];
    this.#send.textContent = isOpen(turn) ? "Steer" : "Send";
    this.#text.placeholder = isOpen(turn)
      ? "Add an instruction before the next step"
      : `Go on in this session, with ${turn.model}`;
    this.#send.disabled = false;
    this.#queue.hidden = !isOpen(turn);
    this.#plain.hidden = isOpen(turn);
  }

  async #steer() {
    await post(`turns/${this.#turnId}/steer`, { text: this.#text.value });
    this.#clear();
    if (this.#turn.status === "queued") return "The model will read it when the turn starts.";
  }

  async #goOn() {
    const { project, session, model } = this.#turn;
    const plain = this.element.elements.plain.checked;
    // Someone who held back one turn's changes does not expect the next turn to apply them.
    const no_apply = !plain && !this.#task.plain && !this.#task.apply;
    const text = this.#text.value;
    const { turn_id } = await post("turns", { project, session, model, plain, no_apply, text });
    const hadFocus = document.activeElement === this.#text;
    this.#clear();
    location.hash = turnLink(turn_id);
    if (hadFocus)
      addEventListener("hashchange", () => document.querySelector(".composer textarea")?.focus(), {
        once: true,
      });
  }

  #clear() {
    this.#text.value = "";
    unsent.delete(this.#turnId);
  }
}
