"""How a turn ended: the answer, the evidence for it and, if it did not succeed, what to do next."""

import os
from collections.abc import Iterator

from actors.cli import markdown
from actors.cli.call import INTERRUPTED, Call
from actors.cli.narration import check_line
from actors.cli.text import Line, line, pad
from actors.cli.words import badge, duration
from actors.common.plural import count
from broker.summary import has_unapplied_work, is_open
from p4proto.codec import Record

EXIT_CODES = {"success": 0, "failed": 1, "blocked": 3}
LISTED_FILES = 12
_VERIFIED = {
    "user_check": "Verified by your check.",
    "model_check": "Verified by the model's own check; no check of yours was decisive.",
    "judge": "Verified only by the judge, which is a model; no check was decisive.",
    "none": "Not verified: no check was decisive, and no judge saw it.",
}
_NOT_DECISIVE = "It passed before the change too, so it does not show that the task is done."
_HELPED_BY_A_CHECK = ("no_contract", "judge_ng", "judge_unavailable")
_INTERNAL = ("log_offset", "contract", "carried", "reverted")


def public(turn: Record) -> Record:
    return {key: value for key, value in turn.items() if key not in _INTERNAL}


def exit_code(turn: Record, interrupted: bool) -> int:
    """A Ctrl-C that came too late to stop the turn changes nothing."""
    return INTERRUPTED if interrupted and turn["reason"] == "cancelled" else EXIT_CODES[turn["status"]]


def conclude(call: Call, turn: Record, interrupted: bool = False) -> int:
    show(call, turn)
    call.answer(public(turn), [])
    return exit_code(turn, interrupted)


def show(call: Call, turn: Record) -> None:
    if turn["answer"] and not call.args.json:
        if call.out.is_terminal:
            call.err.show(line())
        call.out.show(*markdown.styled(turn["answer"].rstrip()))
    call.err.show(line(), *account(turn), *advice(next_steps(call, turn)))


def account(turn: Record) -> Iterator[Line]:
    style, status = badge(turn)
    figures = [count(turn["steps"], "step")]
    figures += [] if is_open(turn) else [duration(turn["ended"] - turn["created"])]
    yield line((f"{style} bold", status), ("dim", "".join(f" · {each}" for each in figures)), "")
    if turn["status"] == "success":
        verified_by = turn["verified_by"] or "none"
        yield line("  ", ("" if verified_by == "user_check" else "yellow", _VERIFIED[verified_by]))
        if verified_by == "user_check" and turn["changed_files"] and not turn["decisive"]:
            yield line("  ", ("yellow", _NOT_DECISIVE))
    if turn["detail"]:
        yield line("  ", turn["detail"].strip())
    yield from map(check_line, turn["checks"])
    if files := turn["changed_files"]:
        state = "applied" if turn["applied"] else "undone" if turn["undone"] else "not applied"
        yield line("  ", f"{count(len(files), 'file')} changed, {state}:")
        yield from file_lines(files, "    ")


def file_lines(files: list[str], indent: str) -> Iterator[Line]:
    yield from (line(indent, ("cyan", name.replace("\n", "\\n"))) for name in files[:LISTED_FILES])
    if len(files) > LISTED_FILES:
        yield line(indent, ("dim", f"and {len(files) - LISTED_FILES:,} more"))


def next_steps(call: Call, turn: Record) -> Iterator[tuple[str, str]]:
    """Each a purpose and a command."""
    turn_id, reason = turn["turn_id"], turn["reason"]
    if has_unapplied_work(turn):
        yield "See the changes", call.command("diff", turn_id)
        if reason != "conflict":  # apply would meet the same clash
            yield "Take them" + (" anyway" if reason else ""), call.command("apply", turn_id)
    elif reason and turn["applied"]:
        yield "Take them out", call.command("undo", turn_id)
    if reason in ("server_error", "llm_output_issue", "crashed"):
        yield "Find the cause", call.command("doctor")
    if reason and reason != "cancelled":
        yield "See each step", call.command("logs" if turn["status"] == "failed" else "report", turn_id)
    if reason and (words := list(_next_turn(call, turn))):
        yield "Go on", call.command(*words)
    if reason in _HELPED_BY_A_CHECK and all(check["source"] != "user" for check in turn["checks"]):
        yield "To verify it", "add --check and a command that passes once the work is done"


def advice(steps: Iterator[tuple[str, str]]) -> list[Line]:
    lines = [line(("dim", pad(f"  {why}:", 20)), command, overflow="leave") for why, command in steps]
    return [line(), *lines] if lines else []


def _next_turn(call: Call, turn: Record) -> Iterator[str]:
    """The words of a command that goes on with this turn's work, on the same terms. It runs as pasted."""
    index = call.index()
    if not (first := next(index.events(index.find(turn["turn_id"], "")), None)):
        return  # its log has been deleted
    task = first["task"]
    yield from ("chat", "--plain") if task["plain"] else ("run", "Go on")
    yield from ("--session", turn["session"])
    if not task["model"]["note"]:  # else it stood in for a default, and will again
        yield from ("--model", task["model"]["name"])
    if not task["plain"]:
        yield from _work_options(task, getattr(call.args, "env", None) or [])
    if not (os.path.isdir(turn["project"]) and os.path.samefile(turn["project"], ".")):
        yield from ("--project", turn["project"])


def _work_options(task: Record, variables: list[str]) -> Iterator[str]:
    """The log does not name a turn's --env `variables`, so only the command that gave them knows them."""
    options = {
        "--role": [] if task["role"] == "coding" else [task["role"]],
        "--max-minutes": [f"{task['max_minutes']:g}"] if task.get("max_minutes") else [],
        "--env": variables,
        "--check": task["checks"],
        "--expect": task["expect"],
    }
    yield from (word for flag, values in options.items() for value in values for word in (flag, value))
    switches = {
        "--no-apply": not task["apply"],
        "--in-place": task["in_place"],
        "--no-sandbox": task["confinement"] == "none",
        "--allow-network": task["allow_network"],
        "--allow-test-changes": task["allow_test_changes"],
    }
    yield from (flag for flag, is_on in switches.items() if is_on)
