// What done means for a turn, and the evidence for each condition.

import { nothing } from "../controls.js";
import { fold, h } from "../dom.js";
import { icon } from "../status.js";
import { block } from "../turn/evidence.js";

const STANDINGS = {
  passed: ["success", "Passed"],
  failed: ["failed", "Failed"],
  void: ["queued", "Files changed since it ran"],
  not_run: ["queued", "Not run yet"],
};

export function drawConditions(conditions, showOutput) {
  if (!conditions.length) return nothing("No checks. A turn that changes nothing, or only documents, needs none.");
  return h(
    ".card",
    conditions.map((condition) => drawCondition(condition, showOutput)),
  );
}

function drawCondition(
  { command, source, condition, standing, decisive, step, exit_code, output },
  showOutput,
) {
  const [shape, standingWords] = STANDINGS[standing];
  const when = step ? ` at step ${step}` : " at the start";
  const evidence = { passed: when, failed: `${when} with exit ${exit_code}` }[standing] ?? "";
  const why = "It failed on the starting files, and passes now.";
  return h(
    ".condition",
    icon(shape, standingWords),
    h(
      "div",
      h("p", h("code", command), decisive && h("span.tag.good", { title: why }, "decisive")),
      condition && h("p", condition),
      h("p.about", `${source === "user" ? "Yours" : "The model's"} · ${standingWords}${evidence}`),
      showOutput && output && fold("Output of P4's last run", () => block("", output), standing === "failed"),
    ),
  );
}
