// Starting a task or a chat, and setting a project's goal.

import { get, post } from "./api.js";
import { checkbox, field, form, outcomeLine } from "./controls.js";
import { fill, h } from "./dom.js";
import { turnLink } from "./routes.js";

const SWITCHES = {
  no_apply: "Keep the changes for me to apply",
  allow_network: "Let commands use the network",
  allow_test_changes: "Let the model change existing tests",
};
const ROLES = ["coding", "reasoning", "terminal", "fast"];

const lines = (input) =>
  input.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

// It outlives the view, so that a look at another turn loses nothing that was typed.
let kept;

export class StartView {
  #forms = (kept ??= new Forms());
  element = this.#forms.element;

  showRoute() {
    this.#forms.refresh();
  }
}

class Forms {
  #projects = [];
  #project = h("select", { name: "project", required: true, onchange: () => this.#showProject() });
  #text = h("textarea.large", { name: "text", required: true, rows: 4 });
  #checks = h("textarea.code", { name: "check", rows: 2, spellcheck: "false" });
  #goal = h("textarea", { name: "goal", rows: 2, placeholder: "Such as: keep the public API as it is" });
  #started = outcomeLine();
  #saved = outcomeLine();

  element = h(
    ".page.start",
    form(
      "form",
      this.#started,
      (fields) => this.#start(fields),
      h(
        ".heading",
        h("h1", "New task"),
        h(".segments", mode("task", "Task", true), mode("chat", "Chat", false)),
      ),
      h("p.lead.for-task", "Come back to a verified result, or to a plain account of why there is none."),
      h("p.lead.for-chat", "A plain answer from the model, with no tools and no files."),
      field("Project", this.#project),
      field("Request", this.#text),
      h(
        ".for-task",
        field("Checks", this.#checks, "One command a line. Each must exit 0 for the task to succeed."),
      ),
      options(),
      h(".actions", h("button.primary", "Start"), h("span.hint", h("kbd", "Ctrl+Enter"))),
      this.#started,
    ),
    form(
      "form.goal",
      this.#saved,
      () => this.#saveGoal(),
      field("Standing goal", this.#goal, "Given to each later turn in this project. Empty text clears it."),
      h(".actions", h("button", "Save goal"), this.#saved),
    ),
  );

  refresh() {
    this.#text.focus();
    this.#started.attempt(async () => {
      const chosen = this.#project.value;
      this.#projects = (await get("projects")).projects;
      fill(
        this.#project,
        this.#projects.map(({ path }) => h("option", { value: path, selected: path === chosen }, path)),
      );
      this.#showProject();
    });
  }

  get #chosen() {
    return this.#projects[this.#project.selectedIndex];
  }

  #showProject() {
    const { goal = "", checks = [] } = this.#chosen ?? {};
    this.#goal.value = goal;
    this.#checks.placeholder = checks.length ? `As configured: ${checks.join("; ")}` : "Such as: pytest -q";
    fill(this.#saved);
  }

  async #start(fields) {
    const plain = fields.mode.value === "chat";
    const work = {
      check: lines(fields.check),
      expect: lines(fields.expect),
      ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, fields[name].checked])),
    };
    const { turn_id } = await post("turns", {
      project: fields.project.value,
      text: fields.text.value,
      session: fields.session.value.trim() || null,
      model: fields.model.value.trim() || null,
      role: fields.role.value || null,
      max_minutes: fields.max_minutes.value || null,
      ...(plain ? { plain } : work),
    });
    fields.text.value = "";
    location.hash = turnLink(turn_id);
  }

  async #saveGoal() {
    const text = this.#goal.value.trim();
    await post("goal", { project: this.#project.value, text });
    this.#chosen.goal = text;
    return text ? "Goal saved." : "Goal cleared.";
  }
}

function mode(value, label, checked) {
  return h("label", h("input", { type: "radio", name: "mode", value, checked }), label);
}

function options() {
  const roles = [h("option", { value: "" }, "From the request"), ROLES.map((role) => h("option", role))];
  return h(
    "details.options",
    h("summary", "More options"),
    h(
      ".pairs",
      field("Session", h("input", { name: "session", placeholder: "A new one" })),
      field("Model", h("input", { name: "model", placeholder: "As configured" })),
      field("Role", h("select", { name: "role" }, roles)),
      field(
        "Time limit",
        h("input", { name: "max_minutes", type: "number", min: 0, step: "any", placeholder: "Minutes" }),
      ),
    ),
    h(
      ".for-task",
      field(
        "Expected files",
        h("textarea.code", { name: "expect", rows: 1 }),
        "One path a line. Each must exist at the end.",
      ),
      Object.entries(SWITCHES).map(([name, label]) => checkbox(name, label)),
    ),
  );
}
