"""The lists of turns and projects, read from the index."""

import math
import os
from collections.abc import Iterable
from contextlib import closing

from actors.common.clip import one_line
from actors.common.goals import read_goal
from broker import summary
from broker.index import Index, Row
from p4proto.codec import Record
from p4proto.config import load_config
from p4proto.errors import UsageError
from p4proto.paths import Root

PAGE_TURNS = 50
SEARCHED_AT_ONCE = 500
_ON_A_CARD = ("turn_id", "session", "project", "status", "reason", "steps", "created", "ended")


def reading(root: Root) -> closing[Index]:
    """Opened for each use: a connection belongs to one thread, and the index may be built anew."""
    return closing(Index.for_reading(root))


def find_turn(index: Index, turn_id: str) -> Row:
    if row := index.get(turn_id.encode("ascii", "replace").decode()):
        return row
    raise UsageError(f"There is no turn {turn_id}. It may have been removed by `p4 clean`.")


def card(turn: Record) -> Record:
    return {key: turn[key] for key in _ON_A_CARD} | {"request": one_line(turn["request"], 160)}


def board(root: Root) -> Record:
    """What runs, the head of the queue, and the latest turns that have ended."""
    with reading(root) as index:
        open_turns, ended = index.open_turns(), _ended(index, math.inf, "")
    queued = [turn for turn in open_turns if turn["status"] == "queued"]
    return ended | {
        "running": [card(turn) for turn in open_turns if turn["status"] == "running"],
        "queued": [card(turn) for turn in queued[:PAGE_TURNS]],
        "queue_length": len(queued),
    }


def ended_turns(root: Root, before: float, words: str) -> Record:
    """A page of the turns made before that time that match all of the words, newest first."""
    with reading(root) as index:
        return _ended(index, before, words)


def projects(root: Root, first: str, others: Iterable[str]) -> list[Record]:
    """Every folder in which the page may start a turn."""
    tables = {str(folder): table for folder, table in load_config(root.config).by_folder().items()}
    with reading(root) as index:
        known = dict.fromkeys([first, *sorted({*others, *index.projects(), *tables})])
    return [
        {"path": path, "goal": read_goal(root, path), "checks": tables[path].check if path in tables else []}
        for path in known
        if os.path.isdir(path)
    ]


def _ended(index: Index, before: float, words: str) -> Record:
    wanted = words.casefold().split()
    found: list[Record] = []
    count = PAGE_TURNS + 1
    while len(found) <= PAGE_TURNS and (turns := index.recent(count, before)):
        found += (turn for turn in turns if not summary.is_open(turn) and _matches(turn, wanted))
        before, count = turns[-1]["created"], SEARCHED_AT_ONCE
    return {"ended": [card(turn) for turn in found[:PAGE_TURNS]], "more": len(found) > PAGE_TURNS}


def _matches(turn: Record, words: list[str]) -> bool:
    fields = ("turn_id", "session", "project", "status", "reason", "request")
    text = " ".join(turn[key] or "" for key in fields).casefold() if words else ""
    return all(word in text for word in words)
