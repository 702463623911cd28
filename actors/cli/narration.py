"""A turn's events as a person follows them: a few lines for each step."""

from collections.abc import Iterator

from actors.cli.text import Line, Span, line
from actors.cli.words import mark
from actors.common.clip import clip, one_line
from actors.common.plural import count
from p4proto.codec import Record

EXCERPT_LINES = 4
MAX_ROW = 200
_VERBS = {
    "read_file": "Read",
    "list_files": "List",
    "search_code": "Search",
    "replace_text": "Edit",
    "write_file": "Write",
    "append_file": "Append",
    "run_command": "Run",
    "task_contract": "Plan",
    "finish": "Finish",
    "give_up": "Give up",
}
_RESULT: Span = ("dim", "  └ ")
_WARNING: Span = ("yellow", "! ")


def narrate(event: Record) -> Iterator[Line]:
    match event:
        case {"type": "user_message", "task": task}:
            yield line(("dim", f"turn {task['turn_id']} · {task['model']['name']}"))
        case {"type": "user_message", "text": text}:
            yield line(("cyan", "● "), ("bold", "Steered "), one_line(text, MAX_ROW), overflow="clip")
        case {"type": "tool_call"}:
            yield from _call(event)
        case {"type": "tool_result"}:
            yield from _result(event)
        case {"type": "system_note"}:
            yield from _note(event)
        case {"type": "activity_update", "activity": "baseline" | "checked" as when, "runs": [_, *_] as runs}:
            yield line(("cyan", "● "), ("bold", event["text"]))
            for run in runs:
                yield from _check(run, with_output=when == "checked")
        case {"type": "frame_opened", "frame": frame}:
            yield line(("cyan", "● "), ("bold", "Subtask "), one_line(frame["goal"], MAX_ROW))
        case {"type": "child_return", "summary": text}:
            yield line(("cyan", "● "), ("bold", "Subtask ended "), one_line(text, MAX_ROW))
        case {"type": "observer_note", "text": text}:
            yield line(("dim", "  observer: "), ("dim italic", text.strip()))


def subject(call: Record) -> str:
    """What a call is about: its path, its query or its command."""
    arguments = call["tool_args"]
    named = (arguments[key] for key in ("command", "query", "path", "intent") if arguments.get(key))
    return one_line(str(next(named, "")), MAX_ROW)


def check_line(run: Record, indent: int = 2) -> Line:
    notes = [f"exit {run['exit_code']}"] if run["exit_code"] else []
    notes += ["the model's"] if run["source"] == "model" else []
    aside = f"  ({', '.join(notes)})" if notes else ""
    return line(mark(not run["exit_code"], indent), one_line(run["command"], MAX_ROW), ("dim", aside))


def _call(call: Record) -> Iterator[Line]:
    name, arguments = call["tool_name"], call["tool_args"]
    verb, about = _VERBS.get(name) or str(name), subject(call)
    yield line(("cyan", "● "), ("bold", verb), f" {about}" if about else "", overflow="clip")
    old, new = (str(arguments.get(key, "")).splitlines() for key in ("old_text", "new_text"))
    while old and new and old[0] == new[0]:  # lines that are quoted only to find the place
        del old[0], new[0]
    yield from _excerpt(old, ("red", "    - "))
    yield from _excerpt(new or str(arguments.get("content", "")).splitlines(), ("green", "    + "))
    for condition in arguments.get("done_when", [])[:EXCERPT_LINES]:
        yield line(("dim", "    done when: "), one_line(condition["check"], MAX_ROW), overflow="clip")


def _result(result: Record) -> Iterator[Line]:
    hint = result.get("hint", "")
    output = [row for row in result["output"].removesuffix(hint).splitlines() if row.strip()]
    if "exit_code" in result:
        shown = output[-(2 if result["ok"] else EXCERPT_LINES) :]
        if len(output) > 1 and output[0].lower().startswith("exit") and shown[0] is output[0]:
            del shown[0]
        rows = "\n".join(clip(row, MAX_ROW) for row in shown)
        status = (
            ("red", f"exit {result['exit_code']}\n") if result["exit_code"] and shown != output[:1] else ""
        )
        yield line(_RESULT, status, ("dim", rows), overflow="clip")
    elif not result["ok"]:
        yield line(_RESULT, ("yellow" if result.get("policy") else "red", clip("".join(output[:1]), MAX_ROW)))
    elif result["tool_name"] in ("read_file", "list_files", "search_code"):
        yield line(_RESULT, ("dim", count(len(output), "line")))
    if hint:
        yield line(("yellow", "  ! "), hint)


def _note(note: Record) -> Iterator[Line]:
    text, reason = note.get("text", "").strip(), note.get("reason_code", "").replace("_", " ")
    match note["code"], note.get("directive"):
        case ("notice", _) | ("policy", "notify"):
            yield line(_WARNING, text)
        case "llm_output_issue", _:
            yield line(_WARNING, f"The model's reply could not be used: {reason}")
        case "finish_blocked", _:
            yield line(_RESULT, ("yellow", f"Not accepted ({reason}): "), one_line(text, MAX_ROW))
        case "refused", _:
            yield line(_RESULT, ("yellow", one_line(text, MAX_ROW)))
        case "verdict", _:
            yield line(_RESULT, ("dim", f"judge: {reason}"))
        case "policy", "compact":
            yield line(("cyan", "● "), ("bold", "Compact "), "old steps, to make room in the context")
        case "policy", "block" | "steer" as directive if note["policy"] != "completion":  # said just above
            did = "blocked that" if directive == "block" else "steered the model"
            yield line(("dim", f"    {note['policy']} policy {did}: {reason}"), overflow="clip")


def _check(run: Record, with_output: bool) -> Iterator[Line]:
    yield check_line(run)
    if with_output and run["exit_code"]:
        for row in run.get("output", "").strip().splitlines()[-EXCERPT_LINES:]:
            yield line("    ", ("dim", clip(row, MAX_ROW)), overflow="clip")
    if run.get("hint"):
        yield line(("yellow", "  ! "), run["hint"])


def _excerpt(rows: list[str], lead: Span) -> Iterator[Line]:
    for row in rows[:EXCERPT_LINES]:
        yield line(lead, (lead[0], clip(row, MAX_ROW)), overflow="clip")
    if len(rows) > EXCERPT_LINES:
        yield line(("dim", f"      … {count(len(rows) - EXCERPT_LINES, 'more line')}"))
