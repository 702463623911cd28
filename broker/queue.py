"""The durable queue: one private file for each open turn, deleted when the turn ends.

The file is a small journal. It starts with the ticket, which holds the turn's secrets, and goes on with
each planner that took the turn and each piece of mail.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from broker import journal
from p4proto.codec import Record
from p4proto.messages.runtime import Mail
from p4proto.task import Ticket


@dataclass(eq=False)
class Entry:
    ticket: Ticket
    accepted: float
    log_start: int  # no event of the turn lies before this byte of its session's log
    planner: str | None = None
    mail: list[Mail] = field(default_factory=list)

    @property
    def turn_id(self) -> str:
        return self.ticket.task.turn_id


class Queue:
    def __init__(self, folder: Path, planners: list[str]) -> None:
        self._folder = folder
        self._entries: dict[str, Entry] = {}
        self._sessions: dict[str, deque[Entry]] = {}
        self._taken: dict[str, Entry] = {}  # by planner
        stored = filter(None, map(_load, folder.glob("*.jsonl")))
        for entry in sorted(stored, key=lambda entry: entry.accepted):
            self._insert(entry)
            if entry.planner in planners and entry.planner not in self._taken:
                self._taken[entry.planner] = entry
            else:
                entry.planner = None

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, turn_id: str) -> Entry | None:
        return self._entries.get(turn_id)

    def has_session(self, session: str) -> bool:
        return session in self._sessions

    def taken_by(self, planner: str) -> Entry | None:
        return self._taken.get(planner)

    def add(self, entry: Entry) -> None:
        record = {"ticket": entry.ticket.model_dump(), "accepted": entry.accepted, "start": entry.log_start}
        try:
            self._store(entry, record, sync=True)
        except OSError:
            self._file(entry).unlink(missing_ok=True)  # even an empty one counts as an open turn
            raise
        self._insert(entry)

    def give(self, entry: Entry, planner: str) -> None:
        self._store(entry, {"planner": planner})
        entry.planner = planner
        self._taken[planner] = entry

    def add_mail(self, entry: Entry, mail: Mail) -> None:
        if mail not in entry.mail:
            self._store(entry, {"mail": mail.model_dump()}, sync=True)
            entry.mail.append(mail)

    def remove(self, entry: Entry) -> None:
        self._file(entry).unlink(missing_ok=True)
        del self._entries[entry.turn_id]
        self._taken.pop(entry.planner or "", None)
        session = entry.ticket.task.session
        line = self._sessions.pop(session)
        line.remove(entry)
        if line:
            self._sessions[session] = line  # at the back, so that a busy session lets others in

    def next_ready(self) -> Entry | None:
        """A session's turns run in order, and a turn that works in place has its project to itself."""
        running = [entry.ticket.task for entry in self._taken.values()]
        busy = {task.project for task in running}
        reserved = {task.project for task in running if task.in_place}
        for first in (line[0] for line in self._sessions.values()):
            task = first.ticket.task
            if first.planner or task.project in reserved:
                continue
            if not (task.in_place and task.project in busy):
                return first
            reserved.add(task.project)  # later turns must not keep it waiting for ever
        return None

    def _insert(self, entry: Entry) -> None:
        self._entries[entry.turn_id] = entry
        self._sessions.setdefault(entry.ticket.task.session, deque()).append(entry)

    def _file(self, entry: Entry) -> Path:
        return self._folder / f"{entry.turn_id}.jsonl"

    def _store(self, entry: Entry, record: Record, sync: bool = False) -> None:
        journal.append(self._file(entry), [record], sync)


def _load(file: Path) -> Entry | None:
    records = [record for record, _ in journal.read(file)]
    if not records:  # torn before it was acknowledged
        file.unlink()
        return None
    first = records[0]
    entry = Entry(Ticket.model_validate(first["ticket"]), first["accepted"], first["start"])
    for record in records[1:]:
        if "mail" in record:
            entry.mail.append(Mail.model_validate(record["mail"]))
        else:
            entry.planner = record["planner"]
    return entry
