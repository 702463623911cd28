"""Finds turns without reading history. It is a cache of the logs: delete it and it is built again."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from broker import journal, summary
from broker.journal import Span
from p4proto.codec import Record
from p4proto.errors import UsageError
from p4proto.paths import Root

_LAYOUT = 2  # an index with another number is built again
_TABLES = """
CREATE TABLE turns (
    turn_id TEXT PRIMARY KEY, session TEXT, project BLOB, created REAL, open INTEGER,
    start INTEGER, stop INTEGER, summary TEXT
);
CREATE INDEX by_time ON turns (created);
CREATE INDEX by_project ON turns (project, created);
CREATE INDEX by_session ON turns (session, created);
CREATE INDEX open_turns ON turns (created) WHERE open;
"""


class Row(NamedTuple):
    turn: Record  # see broker.summary
    span: Span  # all of the turn's events lie in this part of its session's log


class Index:
    def __init__(self, root: Root, database: sqlite3.Connection) -> None:
        self._root, self._database = root, database

    @classmethod
    def for_reading(cls, root: Root) -> "Index":
        """Writes nothing, and needs no runtime."""
        return cls._existing(root) or cls._built(root, ":memory:")

    @classmethod
    def for_writing(cls, root: Root) -> "Index":
        if not (index := cls._existing(root)):
            for leftover in root.state.glob(f"{root.index.name}*"):
                leftover.unlink()
            try:
                index = cls._built(root, str(root.index))
            except sqlite3.OperationalError:  # a full disk; until the next start, readers use the logs
                index = cls._built(root, ":memory:")
        index._database.execute("PRAGMA synchronous = NORMAL")
        index._database.execute("PRAGMA cache_size = -256")  # KiB: memory must not grow with history
        return index

    @classmethod
    def _existing(cls, root: Root) -> "Index | None":
        try:
            database = sqlite3.connect(f"{root.index.as_uri()}?mode=rw", uri=True)
            usable = database.execute("PRAGMA user_version").fetchone() == (_LAYOUT,)
        except sqlite3.DatabaseError:
            return None
        return cls(root, database) if usable else None

    @classmethod
    def _built(cls, root: Root, location: str) -> "Index":
        index = cls(root, database := sqlite3.connect(location))
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(_TABLES)
        with database:
            for log in root.sessions.glob("*/events.jsonl"):
                for row in fold_rows(journal.read(log)).values():
                    index._write(row)
        database.execute(f"PRAGMA user_version = {_LAYOUT}")  # last, so that half an index is never used
        return index

    def close(self) -> None:
        self._database.close()

    def put(self, row: Row) -> None:
        with self._database:
            self._write(row)

    def sync(self) -> None:
        self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def drop_session(self, session: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM turns WHERE session = ?", (session,))

    def get(self, turn_id: str) -> Row | None:
        return next(self._select("WHERE turn_id = ?", turn_id), None)

    def find(self, prefix: str | None, project: str) -> Row:
        """The turn that a user means: by its id or the start of it, or else the project's latest."""
        if not prefix:
            for row in self._select("WHERE project = ? ORDER BY created DESC LIMIT 1", os.fsencode(project)):
                return row
            raise UsageError(f"No turn has run in {project}. Name one; `p4 status` lists them.")
        start = prefix.encode("ascii", "replace").decode()
        rows = list(self._select("WHERE turn_id >= ? AND turn_id < ? LIMIT 5", start, start + "\x7f"))
        if not rows:
            raise UsageError(f"There is no turn {prefix}. `p4 status` lists the recent ones.")
        if len(rows) > 1:
            ids = ", ".join(row.turn["turn_id"] for row in rows)
            raise UsageError(f"{prefix} could be any of {ids}. Give more of the id.")
        return rows[0]

    def open_turns(self) -> list[Record]:
        """Oldest first."""
        return [row.turn for row in self._select("WHERE open ORDER BY created")]

    def recent(self, count: int, before: float = float("inf")) -> list[Record]:
        """Newest first."""
        rows = self._select("WHERE created < ? ORDER BY created DESC LIMIT ?", before, count)
        return [row.turn for row in rows]

    def history(self, session: str, project: str, count: int) -> list[Record]:
        """The session's latest ended turns in this project, oldest first."""
        where = "INDEXED BY by_session WHERE session = ? AND project = ? AND NOT open"
        rows = self._select(f"{where} ORDER BY created DESC LIMIT ?", session, os.fsencode(project), count)
        return [row.turn for row in rows][::-1]

    def all_turns(self) -> Iterator[Record]:
        """Oldest first."""
        return (row.turn for row in self._select("ORDER BY created"))

    def projects(self) -> list[str]:
        return [os.fsdecode(name) for (name,) in self._database.execute("SELECT DISTINCT project FROM turns")]

    def events(self, row: Row) -> Iterator[Record]:
        stop = None if summary.is_open(row.turn) else row.span.stop  # an open turn's row can lag its log
        events = journal.read(self._root.events(row.turn["session"]), row.span.start, stop)
        return (event for event, _ in events if event["turn_id"] == row.turn["turn_id"])

    def _select(self, clause: str, *values: object) -> Iterator[Row]:
        rows = self._database.execute(f"SELECT summary, start, stop FROM turns {clause}", values).fetchall()
        return (Row(json.loads(text), Span(start, stop)) for text, start, stop in rows)

    def _write(self, row: Row) -> None:
        turn = row.turn
        keys = turn["turn_id"], turn["session"], os.fsencode(turn["project"]), turn["created"]
        values = *keys, summary.is_open(turn), *row.span, json.dumps(turn)
        self._database.execute("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def extend(row: Row | None, event: Record, span: Span) -> Row:
    if row is None:
        return Row(summary.begin(event, span.start), span)
    return Row(summary.advance(row.turn, event), Span(row.span.start, span.stop))


def fold_rows(events: Iterable[tuple[Record, Span]]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for event, span in events:
        turn_id = event["turn_id"]
        if turn_id in rows or "task" in event:
            rows[turn_id] = extend(rows.get(turn_id), event, span)
    return rows
