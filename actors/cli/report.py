"""One turn in depth: `p4 status TURN` and `p4 report`. Neither starts the runtime."""

from collections.abc import Iterator, Mapping
from functools import reduce

from actors.cli import ending, markdown
from actors.cli.call import Call
from actors.cli.text import Line, line, pad
from actors.cli.words import duration, mark
from actors.common.clip import clip, clip_middle, one_line
from actors.common.plural import count
from actors.common.report import Report
from broker import summary
from p4proto.codec import Record

BAR_CELLS = 24
SHOWN_ENTRIES = 60
_TIME_PARTS = {
    "queue": "queue",
    "lock": "lock wait",
    "prompt": "prompt",
    "generation": "generation",
    "tools": "tools, checks",
}
_STANDINGS = {
    "not_run": "has not run",
    "void": "last ran at step {step}, before the last change, so that is void",
    "passed": "passed at step {step}",
    "failed": "failed at step {step}, with exit {exit_code}",
}


def turn_status(call: Call) -> None:
    turn, whole = _read(call)
    inner = whole.inner_state()
    lines = [*_heading(turn), *_answer(turn), *_frames(inner["frames"]), *_last_reply(inner)]
    call.answer(turn | inner, [*lines, *ending.advice(ending.next_steps(call, turn))])


def report(call: Call) -> None:
    turn, whole = _read(call)
    figures, accounts = whole.figures(), whole.accounts()
    lines = [*_heading(turn), *_time(figures["seconds"]), *_work(figures), *_ledger(accounts)]
    call.answer(turn | {"telemetry": figures, "ledger": accounts}, lines)


def _read(call: Call) -> tuple[Record, Report]:
    row = call.find_turn()
    events = list(call.index().events(row))
    return ending.public(reduce(summary.advance, events, row.turn)), Report(events)


def _heading(turn: Record) -> Iterator[Line]:
    yield line(("bold", f"Turn {turn['turn_id']}"))
    yield _field("request", clip(turn["request"], 600))
    yield from (_field(key, turn[key]) for key in ("project", "session", "model"))
    if turn["llm_workspace"] and summary.is_open(turn):
        yield _field("workspace", turn["llm_workspace"])
    yield line()
    yield from ending.account(turn)


def _answer(turn: Record) -> Iterator[Line]:
    if turn["answer"]:
        yield from _title("Answer")
        yield from markdown.styled(turn["answer"].rstrip())


def _frames(frames: list[Record]) -> Iterator[Line]:
    yield from _title("Frames")
    for frame in frames:
        indent, memory = "  " * (frame["depth"] + 1), frame["memory"]
        facts = f" · {count(frame['steps'], 'step')}" + ("" if frame["open"] else ", returned")
        yield line(("cyan", f"{indent}{frame['frame_id']} "), one_line(frame["goal"], 80), ("dim", facts))
        remembered = {
            "focus": [memory["current_focus"]],
            "observed": memory["observations"],
            "open": memory["unresolved_questions"],
            "avoid": memory["avoid_repeating"],
        }
        for label, notes in remembered.items():
            if any(notes):
                yield line(("dim", f"{indent}   {label:9}"), "\n".join(notes), overflow="clip")


def _last_reply(inner: Record) -> Iterator[Line]:
    if issue := inner["last_parse_issue"]:
        yield from _title("Last parse issue")
        yield _field("cause", f"{issue['reason_code']}, at step {issue['step']}")
        yield _field("reply", clip_middle(issue["content"].strip(), 600) or "(empty)")
        if issue["thinking"]:
            yield _field("thinking", clip_middle(issue["thinking"].strip(), 300))
        yield _field("stream", _stream(issue["stream"]))
    if stream := inner["last_stream"]:
        yield from _title("Last stream")
        yield line("  ", _stream(stream))


def _stream(stream: Record) -> str:
    facts = [
        stream["ending"] + (f" ({stream['done_reason']})" if stream["done_reason"] else ""),
        f"{count(stream['prompt_tokens'], 'token')} in {stream['prompt_seconds']:.1f}s of prompt",
        f"{stream['output_tokens']:,} in {stream['generation_seconds']:.1f}s of generation",
        count(stream["attempts"], "attempt"),
        stream["error"],
    ]
    return " · ".join(filter(None, facts))


def _time(seconds: Mapping[str, float]) -> Iterator[Line]:
    yield from _title("Time")
    total = sum(seconds.values()) or 1
    for part, label in _TIME_PARTS.items():
        spent, cells = seconds[part], round(BAR_CELLS * seconds[part] / total)
        amount = f"{spent:.1f}s" if spent < 60 else duration(spent)
        bar = ("cyan", "█" * cells), ("dim", "░" * (BAR_CELLS - cells))
        yield line(("dim", f"  {label:14}"), f"{amount:>7} {spent / total:4.0%} ", *bar, overflow="clip")


def _work(figures: Record) -> Iterator[Line]:
    calls = [
        f"{name} {number}" + (f" ({figures['errors'][name]} failed)" if figures["errors"][name] else "")
        for name, number in figures["calls"].items()
    ]
    context = f"{figures['context_peak']:,} of {figures['context_tokens'] or 0:,} tokens at its peak"
    yield from _title("Work")
    yield _field("requests", _tally(figures["requests"]))
    yield _field("tokens", _tally(figures["tokens"]))
    yield _field("context", f"{context}, {count(figures['compactions'], 'compaction')}")
    yield _field("calls", ", ".join(calls) or "none")
    yield _field("parse issues", _tally(figures["parse_issues"]))
    yield from (
        _field(key.replace("_", " "), _tally(figures[key]))
        for key in ("recoveries", "forgiven_edits")
        if figures[key]
    )
    yield _field("verification", "pending" if figures["verification_pending"] else "not pending")
    if figures["interventions"]:
        yield from _title("Policies")
        yield from (_field(policy, _tally(acts)) for policy, acts in figures["interventions"].items())


def _ledger(accounts: Record) -> Iterator[Line]:
    if accounts["conditions"]:
        yield from _title("Conditions")
    for each in accounts["conditions"]:
        facts = [
            "yours" if each["source"] == "user" else "the model's",
            _STANDINGS[each["standing"]].format(**each),
        ]
        facts += ["decisive, since it failed on the starting files"] * each["decisive"]
        yield line(mark(each["standing"] == "passed", 2), each["command"])
        yield line("    ", f"{each['condition']}\n" if each["condition"] else "", ("dim", " · ".join(facts)))
        if each["standing"] == "failed" and each["output"]:
            yield line("    ", ("dim", "\n".join(each["output"].rstrip().splitlines()[-6:])), overflow="clip")
    if entries := accounts["entries"]:
        yield from _title("Ledger")
    if len(entries) > SHOWN_ENTRIES:
        yield line(("dim", f"  … {len(entries) - SHOWN_ENTRIES:,} earlier entries are in --json"))
    for entry in entries[-SHOWN_ENTRIES:]:
        sign = "  " if entry["ok"] is None else mark(entry["ok"])
        yield line(("dim", f"{entry['step']:5} {entry['kind']:9}"), sign, entry["text"], overflow="clip")


def _title(text: str) -> list[Line]:
    return [line(), line(("bold", text))]


def _field(label: str, value: str) -> Line:
    return line(("dim", pad(f"  {label} ", 16)), value)


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in counts.items()) or "none"
