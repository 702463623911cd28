"""`p4 clean`: deletes old sessions and stored changes."""

import time
from collections.abc import Iterator

from actors.cli.call import Call
from actors.cli.text import line
from actors.common.plural import count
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

    Such work has landed if the session's next turn with changes carried it, and that turn's have landed.
    A turn does not carry work that clashes with the project, nor any if it works in place.
    """
    next_landed_it: dict[tuple[str, str], bool] = {}  # by session and project
    for turn in reversed(turns):
        if not turn["changed_files"]:
            continue
        place = turn["session"], turn["project"]
        has_landed = turn["applied"] or next_landed_it.get(place, False)
        if has_unapplied_work(turn) and not has_landed:
            yield turn["turn_id"]
        next_landed_it[place] = has_landed and turn.get("carried", False)
