"""`p4 clean`: deletes old sessions and stored changes."""

import time
from collections.abc import Iterator

from actors.cli.call import Call
from actors.cli.text import line
from actors.cli.words import count
from broker.client import EXECUTOR
from broker.summary import has_unapplied_work, is_open
from p4proto.codec import Record

DAY_SECONDS = 86400


def clean(call: Call) -> None:
    turns, cutoff = list(call.index().all_turns()), time.time() - call.args.older_than * DAY_SECONDS
    old = [turn for turn in turns if not is_open(turn) and turn["ended"] <= cutoff]
    unapplied = set(unapplied_work(turns))
    swept = {turn["turn_id"]: turn["project"] for turn in old if turn["turn_id"] not in unapplied}
    kept = {turn["session"] for turn in turns if turn["turn_id"] not in swept}
    sessions = sorted({turn["session"] for turn in old} - kept)
    spared = [turn["turn_id"] for turn in old if turn["turn_id"] in unapplied]
    if swept:
        client = call.connect()
        client.ask(EXECUTOR, "Sweep", turns=swept)  # first, since only the logs say whose changes they are
        client.ask("broker", "Forget", sessions=sessions)
    words = (
        f"Deleted {count(len(sessions), 'session')} and the stored changes of {count(len(swept), 'turn')}."
    )
    words = words if swept else "Nothing is old enough to delete."
    words += f" Kept the unapplied work of {count(len(spared), 'turn')}." if spared else ""
    call.answer({"sessions": sessions, "turns": list(swept), "spared": spared}, [line(words)])


def unapplied_work(turns: list[Record]) -> Iterator[str]:
    """The ids of turns, given oldest first, whose work exists nowhere but in their stored changes.

    A session's next turn starts from such work, so it has landed once a later turn's changes have.
    """
    landed: set[tuple[str, str]] = set()
    for turn in reversed(turns):
        place = turn["session"], turn["project"]
        if has_unapplied_work(turn):
            if place not in landed:
                yield turn["turn_id"]
        elif turn["applied"] and turn["changed_files"] and turn["llm_workspace"] != turn["project"]:
            landed.add(place)
