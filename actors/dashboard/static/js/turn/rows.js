// How each kind of row in the flow is drawn.

import { fold, h } from "../dom.js";
import { count, duration, firstLine, flattened, lastLine, prose, words } from "../format.js";
import { promptLink, turnLink } from "../routes.js";
import { REASONS, VERIFIED_BY, icon, okIcon } from "../status.js";
import { block, rawReply } from "./evidence.js";
import { ENDINGS } from "./story.js";

const ARGUMENT_LOOKS = { old_text: "removed", new_text: "added", content: "added" };
const SHOWN_FILES = 12;

/** `turn` has the turn's `id`, and says whether it `isPlain` and `hasEnded`. */
export function drawRow(row, turn) {
  const { reply } = row;
  const step =
    reply?.role === "planner" &&
    h("a.step", { href: promptLink(turn.id, reply), title: `The prompt of step ${reply.step}` }, reply.step);
  return h(
    `li.row.is-${row.kind}`,
    { style: { "--depth": row.depth } },
    step,
    h(".body", KINDS[row.kind](row, turn)),
  );
}

const KINDS = {
  request: ({ event }) => message("Request", event.text),
  steer: ({ event }) => message("You steered", event.text),
  comment: ({ event }) => h(".remark", icon("eye"), h("p", h("strong", "Observer"), event.text.trim())),
  thinking: ({ event }) =>
    fold(line(icon("dot"), "Thinking", preview(event.thinking)), () => prose(event.thinking)),
  planning_note: ({ event }) =>
    fold(line(icon("dot"), "Reflection", preview(event.text)), () => prose(event.text)),
  answer: ({ event }) => prose(event.answer ?? event.content),
  call,
  checks: ({ event }) => [h("p.caption", event.text), event.runs.map(checkRun)],
  issue: ({ event, reply }) =>
    fold(
      [line(icon("blocked"), "Unusable reply", h("span.tag.warning", event.reason_code)), gist(event.text)],
      () => [h("p", event.text), reply && rawReply(reply)],
    ),
  no_reply: ({ event }) =>
    fold(line(okIcon(false), "No reply", h("span.tag.bad", event.stream.ending)), () => rawReply(event)),
  verdict: ({ event, reply }, turn) =>
    fold(
      line(okIcon(event.reason_code === "ok"), "Judge", h("span.subject", words(event.reason_code))),
      () => reply && [rawReply(reply), h("a", { href: promptLink(turn.id, reply) }, "The judge's prompt")],
    ),
  policy,
  refusal,
  note,
  frame_opened: ({ event }) =>
    h(".remark", icon("enter"), h("div", h("span.who", "Subtask"), prose(event.frame.goal))),
  child_return: ({ event }) =>
    h(
      ".remark",
      icon("leave"),
      h(
        "div",
        h("span.who", "Returned"),
        prose(event.summary),
        h(
          "ul",
          event.findings.map((each) => h("li", each)),
        ),
      ),
    ),
  outcome,
};

const line = (mark, name, ...rest) => h("span.line", mark, h("span.name", name), rest);
const gist = (text) => text && h("span.gist", text);
const preview = (text) => h("span.subject.preview", flattened(text).replaceAll("`", ""));
const fitsSummary = (text) => text === firstLine(text);
const message = (who, text) => h(".message", h("span.who", who), prose(text));

function call({ event, result, reply }, turn) {
  const args = Object.entries(event.tool_args);
  const subject = typeof args[0]?.[1] === "string" ? args[0][1] : "";
  const isEnding = ENDINGS.has(event.tool_name);
  const isAwaited = !result && !turn.hasEnded && !isEnding;
  const unsaid = subject && fitsSummary(subject) && !isEnding ? args.slice(1) : args;
  const mark = result ? okIcon(result.ok) : isAwaited ? icon("running", "running") : icon("dot");
  const summary = line(
    mark,
    event.tool_name,
    isEnding ? preview(subject) : h("span.subject.code", firstLine(subject)),
    reply?.recovery && h("span.tag", { title: reply.recovery.text }, "recovered"),
    result?.policy && h("span.tag.warning", "blocked"),
    result?.interrupted && h("span.tag.warning", "interrupted"),
    result?.exit_code > 0 && h("span.tag.bad", `exit ${result.exit_code}`),
    result?.seconds >= 0.1 && h("span.took", duration(result.seconds)),
  );
  const isTelling = result && (!result.ok || result.exit_code != null);
  return fold(
    [summary, isTelling && gist((result.exit_code == null ? firstLine : lastLine)(result.output))],
    () => [
      unsaid.map(([name, value]) => argument(name, value)),
      result && block(unsaid.length > 0 && "result", result.output || "(no output)"),
      reply && fold("The model's reply", () => [reply.recovery && recovery(reply.recovery), rawReply(reply)]),
    ],
  );
}

function argument(name, value) {
  return block(
    name,
    typeof value === "string" ? value : JSON.stringify(value, null, 2),
    ARGUMENT_LOOKS[name],
  );
}

const recovery = (note) => h("p", note.text, " ", h("span.tag", note.reason_code));

function checkRun(run) {
  const summary = line(
    okIcon(run.exit_code === 0),
    run.source === "user" ? "Your check" : "Model's check",
    h("span.subject.code", firstLine(run.command)),
    run.exit_code !== 0 && h("span.tag.bad", `exit ${run.exit_code}`),
    run.seconds >= 0.1 && h("span.took", duration(run.seconds)),
  );
  return fold([summary, gist(run.hint || lastLine(run.output))], () => [
    !fitsSummary(run.command) && block("command", run.command),
    block("", run.output || "(no output)"),
    run.hint && prose(run.hint),
  ]);
}

function policy({ event: { policy, directive, reason_code, text } }) {
  const tag = [directive, reason_code].filter(Boolean).join(": ");
  const tone = directive === "block" || directive === "notify" ? "span.tag.warning" : "span.tag";
  return fold(line(icon("shield"), `Policy: ${policy}`, h(tone, tag), preview(text)), () =>
    explanation(text || tag),
  );
}

function refusal({ event: { code, reason_code, text } }) {
  const name = code === "finish_blocked" ? "Finish refused" : "Refused";
  return fold(line(icon("blocked"), name, h("span.tag.warning", reason_code), preview(text)), () =>
    explanation(text),
  );
}

function note({ event: { code, text } }) {
  return h(".remark", icon("info"), prose(text || words(code)));
}

/** P4's reasons are a line of words, and then perhaps a command's output. */
function explanation(text) {
  const [reason, ...output] = text.trim().split("\n");
  return [prose(reason), block("", output.join("\n"))];
}

function outcome({ event }, turn) {
  const { status, reason, verified_by, detail, answer, changed_files: files } = event;
  if (turn.isPlain && status === "success") return null; // the answer is all that there is to say
  const more = files.length - SHOWN_FILES;
  return h(
    `.outcome.${status}`,
    h(
      "h2",
      icon(status),
      status === "success" ? (VERIFIED_BY[verified_by] ?? "Done") : (REASONS[reason] ?? status),
    ),
    detail && explanation(detail),
    answer && !detail.endsWith(answer) && prose(answer),
    files.length > 0 &&
      h(
        "p.files",
        h("a", { href: turnLink(turn.id, "changes") }, `${count(files.length, "file")} changed`),
        files.slice(0, SHOWN_FILES).map((path) => h("code", path)),
        more > 0 && `and ${more} more`,
      ),
  );
}
