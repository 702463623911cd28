"""What must hold after the storm. Each function yields violations, and reads files with no help from P4."""

import json
from collections import Counter
from collections.abc import Iterator

from p4proto.codec import Record
from p4proto.paths import Root
from scripts.lib.chaos.jobs import Job, project_files

LEAST_SUCCESS = 0.95

Outcomes = dict[Job, Record]  # each accepted job's turn as `p4 status` has it; empty if it has none


def succeeded(outcomes: Outcomes) -> set[Job]:
    return {job for job, turn in outcomes.items() if turn.get("status") == "success"}


def too_few_successes(jobs: list[Job], outcomes: Outcomes) -> Iterator[str]:
    honest = {job for job in jobs if not job.cheat}
    if len(good := honest & succeeded(outcomes)) < LEAST_SUCCESS * len(honest):
        yield f"only {len(good)} of {len(honest)} honest turns succeeded"


def lost_turns(outcomes: Outcomes, turns: list[Record]) -> Iterator[str]:
    for job, turn in outcomes.items():
        if not turn.get("ended"):
            yield f"job {job.number} was accepted and is {turn.get('status', 'gone')}"
    for request, times in Counter(turn["request"] for turn in turns).items():
        if times > 1:
            yield f"{request!r} became {times} turns"


def repeated_commands(marks: list[str], outcomes: Outcomes) -> Iterator[str]:
    yield from (f"command {mark} ran {times} times" for mark, times in Counter(marks).items() if times > 1)
    signed = {int(mark.partition(".")[0]) for mark in marks}
    for job in succeeded(outcomes):
        if job.number not in signed:
            yield f"job {job.number} left no mark in the tally, so a repeat could not be seen"


def false_successes(jobs: list[Job], outcomes: Outcomes) -> Iterator[str]:
    """A project must hold all of the work that succeeded, and not a byte besides."""
    landed = succeeded(outcomes)
    yield from (f"job {job.number} {job.cheat}, and succeeded" for job in landed if job.cheat)
    for project in {job.project for job in jobs}:
        wanted = project_files([job for job in jobs if job.project == project], landed)
        files = (path for path in project.rglob("*") if path.is_file())
        found = {str(path.relative_to(project)): path.read_text() for path in files}
        for name in sorted({name for name, _ in wanted.items() ^ found.items()}):
            yield f"{project.name}/{name} is not as the turns' outcomes say it should be"


def broken_logs(root: Root, outcomes: Outcomes) -> Iterator[str]:
    stories: dict[str, list[Record]] = {}
    for log in [*root.sessions.glob("*/events.jsonl"), *root.frames.parent.glob(root.frames.name)]:
        text, name = log.read_text(), log.relative_to(root.path)
        try:
            events = [json.loads(line) for line in text.splitlines()]
        except ValueError:
            yield f"{name} has a line that is not JSON"
            continue
        if not text.endswith("\n") or events[-1].get("more"):
            yield f"{name} ends in the middle of a write"
        if [event["seq"] for event in events] != list(range(1, len(events) + 1)):
            yield f"{name} has a gap or a repeat in its numbers"
        for event in events if log != root.frames else ():
            stories.setdefault(event["turn_id"], []).append(event)
    for job, turn in outcomes.items():
        if turn.get("ended"):
            yield from (
                f"job {job.number}: {flaw}" for flaw in _flaws(turn, stories.get(turn["turn_id"], []))
            )


def _flaws(turn: Record, events: list[Record]) -> Iterator[str]:
    def of(kind: str) -> list[Record]:
        return [event for event in events if event["type"] == kind]

    if len(of("user_message")) != 1 or [each["status"] for each in of("finish")] != [turn["status"]]:
        yield "its log has not exactly one request, and one finish that agrees with its status"
    if [each["step"] for each in of("tool_call")] != list(range(1, turn["steps"] + 1)):
        yield "a step is missing from its log, or is there twice"
    calls = [each["step"] for each in of("tool_call") if each["tool_name"] != "finish"]
    if calls != [each["step"] for each in of("tool_result")]:
        yield "its calls and results do not pair up"


def leftovers(root: Root) -> Iterator[str]:
    for path in (*root.queue.iterdir(), *root.run("any").parent.glob("*")):
        yield f"{path.relative_to(root.path)} outlived its turn"
