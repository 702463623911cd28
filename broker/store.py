"""Everything that the broker writes about turns: session logs, frame states and the index over them."""

import shutil
from contextlib import suppress

from broker import journal, summary
from broker.index import Index, Row, extend, fold_rows
from broker.queue import Entry
from p4proto.codec import Record
from p4proto.paths import Root

HISTORY_TURNS = 100


class Store:
    def __init__(self, root: Root) -> None:
        self._root = root
        self.index = Index.for_writing(root)
        self._rows: dict[str, Row] = {}  # of open turns
        self._lengths: dict[str, int] = {}

    def log_size(self, session: str) -> int:
        return journal.whole_size(self._root.events(session))

    def recover(self, entries: list[Entry]) -> None:
        """Reads each session's log once, from its oldest open turn on."""
        starts = {entry.ticket.task.session: entry.log_start for entry in reversed(entries)}
        wanted = {entry.turn_id for entry in entries}
        for session, start in starts.items():
            found = [
                each
                for each in journal.read(self._root.events(session), start)
                if each[0]["turn_id"] in wanted
            ]
            self._rows |= fold_rows(found)
            for event, _ in found:
                self._count(event)

    def turn(self, turn_id: str) -> Record | None:
        row = self._rows.get(turn_id) or self.index.get(turn_id)
        return row.turn if row else None

    def length(self, turn_id: str) -> int:
        """How many events an open turn has, not counting the observer's."""
        return self._lengths.get(turn_id, 0)

    def events(self, turn_id: str) -> list[Record]:
        row = self._rows[turn_id]
        found = journal.read(self._root.events(row.turn["session"]), *row.span)
        return [event for event, _ in found if event["turn_id"] == turn_id and _is_turn_state(event)]

    def history(self, entry: Entry) -> list[Record]:
        task = entry.ticket.task
        return self.index.history(task.session, task.project, HISTORY_TURNS)

    def append(self, session: str, events: list[Record], sync: bool = False) -> None:
        """Adds to an open turn's log. `publish` must follow."""
        span = journal.append(self._root.events(session), events, sync)
        for event in events:
            self._rows[event["turn_id"]] = extend(self._rows.get(event["turn_id"]), event, span)
            self._count(event)
        frames = [_frame_record(event) for event in events if "frame" in event]
        if frames:
            with suppress(OSError):  # the session's log has them too, and its write must not be repeated
                journal.append(self._root.frames, frames)

    def publish(self, turn_id: str) -> Record:
        """Brings the index up to date. Once a turn has ended, the index alone knows where it is."""
        row = self._rows[turn_id]
        self.index.put(row)
        if not summary.is_open(row.turn):
            self.index.sync()
            del self._rows[turn_id], self._lengths[turn_id]
        return row.turn

    def annotate(self, turn_id: str, event: Record) -> None:
        if turn_id in self._rows:
            self.append(self._rows[turn_id].turn["session"], [event])
        elif row := self.index.get(turn_id):
            span = journal.append(self._root.events(row.turn["session"]), [event], sync=_is_turn_state(event))
            self.index.put(extend(row, event, span))

    def forget(self, session: str) -> None:
        folder = self._root.events(session).parent
        if folder.parent == self._root.sessions and folder.name != "..":
            shutil.rmtree(folder, ignore_errors=True)
            self.index.drop_session(session)

    def drop_forgotten_frames(self) -> None:
        kept = [each for each, _ in journal.read(self._root.frames) if self.turn(each["turn_id"])]
        fresh = self._root.frames.with_suffix(".new")
        fresh.unlink(missing_ok=True)
        if kept:
            journal.append(fresh, kept)
            fresh.replace(self._root.frames)
        else:
            self._root.frames.unlink(missing_ok=True)

    def _count(self, event: Record) -> None:
        self._lengths[event["turn_id"]] = self.length(event["turn_id"]) + _is_turn_state(event)


def _is_turn_state(event: Record) -> bool:
    """The observer's notes are in a turn's log, but its planner neither reads nor counts them."""
    return bool(event["type"] != "observer_note")


def _frame_record(event: Record) -> Record:
    return {key: event[key] for key in ("v", "seq", "time", "turn_id")} | dict(event["frame"])
