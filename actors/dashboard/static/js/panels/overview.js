// A turn at a glance: its checks, its time and context, its last parse issue, and where it works.

import { section } from "../controls.js";
import { facts, fold, h, part } from "../dom.js";
import { count, number } from "../format.js";
import { isOpen } from "../status.js";
import { block, rawReply } from "../turn/evidence.js";
import { contextChart, timeChart } from "./charts.js";
import { drawConditions } from "./conditions.js";

const tally = (counts) =>
  Object.entries(counts)
    .map(([name, times]) => `${name} ${number(times)}`)
    .join(", ");

export class Overview {
  #checks = part("div", (conditions) => section("Checks", drawConditions(conditions, false)));
  #time = part("div", (seconds) => section("Time", timeChart(seconds)));
  #context;
  #issue = part("div", drawIssue);
  #details = part("div", drawDetails);

  constructor(goToStep) {
    this.#context = part("div", (uses, window) => section("Context", contextChart(uses, window, goToStep)));
    this.element = h("div", this.#checks, this.#time, this.#context, this.#issue, this.#details);
  }

  show({ turn, task, figures, conditions, story, last_parse_issue }) {
    const counted = story.replies.filter((reply) => reply.role === "planner" && reply.stream.prompt_tokens);
    this.#checks.update(conditions).hidden = task.plain;
    this.#time.update(figures.seconds);
    this.#context.update(
      [...new Map(counted.map((reply) => [reply.step, reply.stream.prompt_tokens]))],
      figures.context_tokens,
    );
    this.#issue.update(last_parse_issue);
    this.#details.update(turn, task, figures);
  }
}

function drawIssue(issue) {
  if (!issue) return null;
  const summary = [h("span.tag.warning", issue.reason_code), issue.step && ` at step ${issue.step}`];
  const body = () => [h("p", issue.text), block("Thinking", issue.thinking), rawReply(issue)];
  return section("Last parse issue", h(".issue", fold(summary, body)));
}

function drawDetails(
  turn,
  task,
  { tokens, requests, calls, errors, interventions, compactions, verification_pending },
) {
  const total = (counts) => Object.values(counts).reduce((sum, times) => sum + times, 0);
  const fate = task.in_place ? "the project itself" : !isOpen(turn) && "deleted at the turn's end";
  const sandbox =
    task.confinement === "none"
      ? "none"
      : `${task.confinement}, ${task.allow_network ? "with" : "no"} network`;
  return section(
    "Details",
    facts({
      Turn: h("code", turn.turn_id),
      Session: h("code", turn.session),
      Project: h("code", turn.project),
      Workspace: turn.llm_workspace && [h("code", turn.llm_workspace), fate && h("p.about", fate)],
      Sandbox: !task.plain && sandbox,
      Model: `${turn.model} (${task.role})`,
      Goal: task.goal,
      Requests: tally(requests),
      Tokens: tally(tokens),
      Calls: tally(calls),
      "Failed calls": tally(errors),
      Policies: tally(
        Object.fromEntries(Object.entries(interventions).map(([name, each]) => [name, total(each)])),
      ),
      Compacted: compactions > 0 && count(compactions, "time"),
      Verification: verification_pending && "no check has passed since the last change",
    }),
  );
}
