// How a status looks. Each has its own shape as well as its own colour.

import { h, svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
const SHAPES = {
  queued: RING,
  running: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  success: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  failed: `${RING}M5.9 5.9l4.2 4.2m0-4.2l-4.2 4.2`,
  blocked: "M8 2l6.5 11.5h-13zM8 6.5v3m0 1.9v.1",
  tick: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7m0-7l-7 7",
  dot: "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2z",
  info: `${RING}M8 7.5V11m0-5.9v.1`,
  shield: "M8 1.75l5 2v4c0 3-2 5.3-5 6.5-3-1.2-5-3.5-5-6.5v-4z",
  eye: "M1.5 8C3 5 5.2 3.5 8 3.5S13 5 14.5 8C13 11 10.8 12.5 8 12.5S3 11 1.5 8zM8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z",
  enter: "M4 3v5a2 2 0 0 0 2 2h7m-3-3l3 3-3 3",
  leave: "M12 3v5a2 2 0 0 1-2 2H3m3-3l-3 3 3 3",
  plus: "M8 3v10M3 8h10",
  menu: "M2.5 4h11M2.5 8h11m-11 4h11",
  pulse: "M1.5 8h3l2-5 3 10 2-5h3",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
};

export const MARKS = { queued: "○", running: "●", success: "✓", failed: "✗", blocked: "⚠" };

export const REASONS = {
  llm_output_issue: "No usable reply",
  server_error: "Server error",
  context_exhausted: "Out of context",
  crashed: "Crashed",
  cancelled: "Cancelled",
  check_failed: "A check failed",
  no_contract: "No contract",
  missing_artifact: "A file is missing",
  command_not_run: "A command was not run",
  tests_changed: "Tests were changed",
  judge_ng: "The judge refused",
  judge_unavailable: "No verdict",
  loop: "Going in circles",
  step_limit: "Step limit",
  time_limit: "Time limit",
  conflict: "Conflict",
  gave_up: "The model gave up",
};

export const VERIFIED_BY = {
  user_check: "Verified by your checks",
  model_check: "Verified by the model's own checks",
  judge: "Accepted by the judge, with no check",
  none: "Not verified",
};

export const isOpen = (turn) => turn.status === "queued" || turn.status === "running";

export function icon(shape, label) {
  const meaning = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  return svg(
    "svg",
    { class: `icon ${shape}`, viewBox: "0 0 16 16", ...meaning },
    svg("path", { d: SHAPES[shape] }),
  );
}

export const okIcon = (ok) => (ok ? icon("tick", "ok") : icon("cross", "not ok"));
export const badge = (status) => h(`span.badge.${status}`, icon(status), status);
