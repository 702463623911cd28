"""A turn in brief, folded from its events: what `p4 status` and `p4 run --json` print."""

from p4proto.codec import Record

OPEN_STATUSES = ("queued", "running")
_FROM_FINISH = ("status", "reason", "answer", "detail", "verified_by", "changed_files", "applied", "steps")


def begin(request: Record, log_offset: int) -> Record:
    """`request` is the turn's first event, found at this byte of its session's log."""
    task = request["task"]
    return {
        "turn_id": task["turn_id"],
        "session": task["session"],
        "project": task["project"],
        "request": task["text"],
        "model": task["model"]["name"],
        "status": "queued",
        "reason": None,
        "answer": "",
        "detail": "",
        "verified_by": None,
        "decisive": False,  # it succeeded, and a check that failed on the starting files passes
        "changed_files": [],
        "applied": False,
        "undone": False,
        "carried": False,  # it started from the unapplied work of the session's last turn with changes
        "reverted": False,  # and it put those files back as the project has them
        "checks": [],
        "contract": [],
        "steps": 0,
        "llm_workspace": request.get("llm_workspace"),
        "created": request["time"],
        "ended": None,
        "log_offset": log_offset,
    }


def advance(turn: Record, event: Record) -> Record:
    match event:
        case {"type": "finish"}:
            final = {key: event[key] for key in (*_FROM_FINISH, "contract") if key in event}
            turned = any(check.get("failed_at_start") for check in event.get("contract", []))
            final["decisive"] = turned and event["status"] == "success"
            return turn | final | {"checks": _brief(event.get("checks", [])), "ended": event["time"]}
        case {"type": "operation", "status": "running"}:
            return turn | {"status": "running"}
        case {"type": "system_note", "code": "applied" | "undone" as code}:
            return turn | {"applied": code == "applied", "undone": code == "undone"}
        case {"type": "tool_call", "step": step}:
            return turn | {"steps": step}
        case {"type": "tool_result", "changed_files": files}:
            return turn | {"changed_files": files, "reverted": bool(event.get("files_state")) and not files}
        case {"type": "activity_update", "carried": [_, *_]}:
            return turn | {"carried": True}
        case {"type": "activity_update", "runs": runs}:
            return turn | {"checks": _brief(runs)}
    return turn


def is_open(turn: Record) -> bool:
    return turn["status"] in OPEN_STATUSES


def has_unapplied_work(turn: Record) -> bool:
    """Work that the user took out again with `undo` is not wanted."""
    return bool(turn["changed_files"]) and not turn["applied"] and not turn["undone"]


def _brief(runs: list[Record]) -> list[Record]:
    return [{key: run[key] for key in ("command", "source", "exit_code")} for run in runs]
