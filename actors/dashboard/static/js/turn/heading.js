// The top of a turn: what was asked, how it stands, and what can be done about it.

import { post } from "../api.js";
import { outcomeLine } from "../controls.js";
import { h, part } from "../dom.js";
import { clock, count, duration, firstLine, folderName } from "../format.js";
import { REASONS, badge, isOpen } from "../status.js";

export class Heading {
  #turn;
  #said = outcomeLine();
  #title = part("h1", (request) => firstLine(request));
  #about = part("p.summary", drawAbout);
  // By a double click's second half, Cancel may have become Apply.
  #button = h("button", {
    onclick: (click) => click.detail < 2 && this.#said.attempt(() => this.#act(), this.#button),
  });
  element = h("header.turn-heading", this.#title, this.#button, this.#about, this.#said);

  show(turn) {
    this.#turn = turn;
    this.#title.update(turn.request);
    this.#about.update(turn);
    const action = actionFor(turn);
    this.#button.hidden = !action;
    this.#button.textContent = action?.label ?? "";
    this.#button.classList.toggle("primary", action?.verb === "apply" && turn.status === "success");
  }

  async #act() {
    const { verb, done } = actionFor(this.#turn);
    const { files } = await post(`turns/${this.#turn.turn_id}/${verb}`);
    return done && `${done} the changes to ${count(files.length, "file")}.`;
  }
}

function actionFor(turn) {
  if (isOpen(turn)) return { verb: "cancel", label: "Cancel" };
  if (turn.applied) return { verb: "undo", label: "Undo", done: "Undid" };
  if (!turn.changed_files.length) return null;
  return { verb: "apply", label: turn.status === "success" ? "Apply" : "Apply unverified", done: "Applied" };
}

function drawAbout(turn) {
  const fate = turn.applied ? "applied" : turn.undone ? "undone" : isOpen(turn) ? "changed" : "not applied";
  const parts = [
    turn.reason && h("strong", REASONS[turn.reason] ?? turn.reason),
    h("span", { title: turn.project }, folderName(turn.project)),
    h("span", turn.model),
    turn.steps > 0 && h("span", count(turn.steps, "step")),
    turn.ended ? h("span", duration(turn.ended - turn.created)) : clock("elapsed", turn.created),
    turn.changed_files.length > 0 && h("span", `${count(turn.changed_files.length, "file")} ${fate}`),
  ];
  return [badge(turn.status), parts];
}
