"""Asking a model for a verdict, and reading its answer."""

import re
from typing import Any

from actors.common.clip import clip, clip_middle, one_line, some
from actors.common.loose_json import json_objects
from actors.common.secrets import conceal
from actors.common.thinking import split_thinking
from p4proto.actions import object_schema
from p4proto.evidence import Reply
from p4proto.messages.executor import Changes
from p4proto.messages.judge import Examine, Finding, Hearing
from p4proto.messages.lock import Generate

BUDGET = 256
MOST_DIFF_BYTES = 8000  # going back over a longer question loses some models their whole cache
LEAST_DIFF_BYTES = 600
ACCEPTANCES = ("success", "partial_success", "needs_revision")
_NG = re.compile(r'"verdict"\s*:\s*"ng"', re.IGNORECASE)


def diff_room(case: Examine) -> int:
    free_tokens = case.task.judge_model.context_tokens - case.prompt_tokens - 3 * BUDGET
    return max(LEAST_DIFF_BYTES, min(MOST_DIFF_BYTES, 2 * free_tokens))


def question(case: Examine, changes: Changes, found: Finding, needs_acceptance: bool) -> str:
    """It follows the planner's prompt, which has the steps, and adds what P4 saw for itself."""
    failed_before = {check.command for check in found.checks if check.failed_at_start}
    lines = ["Now act as the judge of that work. These facts are verified."]
    lines.append(
        f"Changed: {some(list(changes.files), 30)}\n{changes.diff}".rstrip()
        if changes.files
        else "No file changed."
    )
    for run in found.runs:
        if run.command in failed_before:
            lines.append(f"Check `{run.command}` failed before and passes now.")
        else:
            whose = "passed before too" if run.source == "user" else "the agent chose it"
            lines.append(
                f"Check `{run.command}` passes ({whose}).\n{clip_middle(run.output.strip(), 300)}".rstrip()
            )
    lines += [f"The agent withdrew its check `{check.command}`." for check in case.dropped]
    lines += changes.notices
    lines.append(f"Task: {clip(' '.join([case.task.text, *case.steers]), 1000)}")
    lines.append(f"Answer: {clip(case.answer, 1000)}")
    lines.append("Do the facts and the steps bear out the answer and the task?")
    if needs_acceptance:
        lines.append(
            'If so, reply {"verdict": "ok", "status": "success"}. If not, reply '
            '{"verdict": "ng", "status": "needs_revision", "rationale": "what is missing"}. '
            'If only part of the task is done, the status is "partial_success".'
        )
    else:
        lines.append(
            'If so, reply {"verdict": "ok"}. If not, reply {"verdict": "ng", "rationale": "what is wrong"}.'
        )
    return conceal("\n".join(lines), case.site.secrets)


def request(
    case: Examine, question: str, needs_acceptance: bool, number: int, failed: Hearing | None
) -> Generate:
    """`failed` is the try before this one, if there was one."""
    task, prompt = case.task, case.prompt
    ending = failed.reply.stream.ending if failed else None
    if ending == "overflow":
        prompt = prompt[: case.opening]
    elif failed:
        question += "\nReply with that JSON object alone."
    budget = BUDGET + (task.thinking_tokens if task.judge_model.think else 0)
    free_tokens = task.judge_model.context_tokens - case.prompt_tokens - len(question)
    return Generate(
        turn_id=task.turn_id,
        role="judge",
        number=number,
        server=task.server,
        api_key=case.api_key,
        model=task.judge_model,
        messages=[*prompt, ("user", question)],
        reply_schema=None if ending == "runaway" else _schema(needs_acceptance),
        max_tokens=max(BUDGET, min(budget * (2 if failed else 1), free_tokens)),
        sampling=task.sampling,
        timeout_seconds=task.runtime.chat_timeout_seconds,
    )


def read(reply: Reply, needs_acceptance: bool) -> tuple[str, str]:
    """`ok`, `ng` or the way in which the judge failed; and its rationale."""
    if reply.stream.ending in ("error", "overflow", "preempted"):
        return "error", ""
    text = split_thinking(reply.content)[1]
    if not text.strip():
        return "empty_output", ""
    objects = list(json_objects(text))
    decisions = [each for each in objects if "verdict" in each]
    if len({str(each["verdict"]).lower() for each in decisions}) > 1:  # such as an echo of the question
        return "invalid_output", ""
    if not decisions:
        if _NG.search(text):  # a rationale that is cut off or badly quoted must not undo the verdict
            return "ng", ""
        return ("invalid_output" if objects else "invalid_json"), ""
    decision = decisions[-1]
    word, status = (str(decision.get(key)).strip().lower() for key in ("verdict", "status"))
    rationale = one_line(str(decision.get("rationale") or decision.get("reason_code") or ""), 400)
    if word == "ng":
        return "ng", rationale
    if word != "ok" or (needs_acceptance and status not in ACCEPTANCES):
        return "invalid_output", ""
    if needs_acceptance and status != "success":
        return "ng", rationale or f"its status is {status}."
    return "ok", rationale


def _schema(needs_acceptance: bool) -> dict[str, Any]:
    """The verdict comes first, and only an ng spends tokens on a rationale."""

    def shape(word: str, statuses: tuple[str, ...], **more: object) -> dict[str, Any]:
        status = {"status": {"enum": list(statuses)}} if needs_acceptance else {}
        return object_schema({"verdict": {"const": word}, **status, **more})

    return {"anyOf": [shape("ok", ACCEPTANCES), shape("ng", ACCEPTANCES[1:], rationale={"type": "string"})]}
