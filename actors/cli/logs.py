"""`p4 logs`: every event of a turn, whole."""

import json
import time
from collections.abc import Iterator

from actors.cli.call import Call
from actors.cli.narration import check_line
from actors.cli.text import Line, line
from broker.summary import is_open
from p4proto.codec import Record

_LABELS = ("tool_name", "role", "code", "policy", "directive", "activity", "status", "reason", "reason_code")
_TEXTS = ("text", "thinking", "content", "output", "summary", "answer", "detail")
_INDENT = " " * 9


def logs(call: Call) -> None:
    row = call.find_turn()
    if call.args.follow and is_open(row.turn):
        events: Iterator[Record] = (news for news in call.connect().follow(row.turn) if "type" in news)
    else:
        events = call.index().events(row)
    for event in events:
        call.answer(event, entry(event))


def entry(event: Record) -> Iterator[Line]:
    clock = time.strftime("%H:%M:%S ", time.localtime(event["time"]))
    labels = [str(event[key]) for key in _LABELS if event.get(key)]
    labels += ["ok" if event["ok"] else "failed"] if "ok" in event else []
    labels += [event["frame"]["frame_id"]] if event["type"].startswith("frame_") else []
    step = f"  step {event['step']}" if event.get("step") else ""
    yield line(("dim", clock), ("bold", event["type"]), "".join(f" {each}" for each in labels), ("dim", step))
    texts = [event.get(key) for key in _TEXTS] + event.get("findings", [])
    texts += [
        json.dumps(event[key], ensure_ascii=False) for key in ("tool_args", "tool_calls") if key in event
    ]
    texts += [event["frame"]["goal"]] if event["type"] == "frame_opened" else []
    yield from (line(_INDENT, text.rstrip(), overflow="leave") for text in texts if text)
    for run in event.get("runs", []):
        yield check_line(run, len(_INDENT))
        if run.get("output"):
            yield line(_INDENT + "  ", ("dim", run["output"].rstrip()), overflow="leave")
