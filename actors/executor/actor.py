"""The executor: it owns the turns' files, and runs their tools and checks.

The actor's own thread only hands work out and passes answers on, so that it never misses a heartbeat. All
state is on disk, and any executor can take any request.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from actors.common.plural import count
from actors.executor.hiding import all_hidden
from actors.executor.lane import Job, Lane, attempt
from actors.executor.sandbox import choose_confinement
from actors.executor.workspace import journal, stored
from actors.executor.workspace.store import TurnStore, empty_trash
from actors.executor.workspace.vetting import vet
from broker.link import BROKER, Link, Respond
from p4proto.base import Message
from p4proto.events import SystemNote
from p4proto.messages.executor import Apply, Close, Diff, Moved, Patch, Sweep, Undo, Vet
from p4proto.messages.runtime import Annotate, Done, Failure
from p4proto.paths import Root

WATCH_SECONDS = 0.2  # how soon a turn stops here when another executor is told to close it


class Executor:
    def __init__(self, link: Link, root: Root) -> None:
        self._link, self._root = link, root
        self._lanes: dict[str, Lane] = {}
        self._unanswered: Counter[str] = Counter()  # jobs, by turn
        self._is_watching = False
        self._to_log: deque[journal.Note | Callable[[], None]] = deque()
        for kind in get_args(Job):
            link.serve(kind, self._queue)
        link.serve(Vet, lambda request, respond: self._in_thread(lambda: self._vet(request), respond))
        link.serve(Diff, lambda request, respond: self._in_thread(lambda: self._diff(request), respond))
        link.serve(Sweep, lambda request, respond: self._in_thread(lambda: self._sweep(request), respond))
        link.serve(Apply, self._move)
        link.serve(Undo, self._move)
        self._in_thread_and_log(self._recover, lambda _: self._in_thread(self._tidy, lambda _: None))

    # An open turn's jobs

    def _queue(self, job: Job, respond: Respond) -> None:
        turn_id = job.site.turn_id
        if turn_id not in self._lanes:
            self._lanes[turn_id] = Lane(TurnStore(self._root, turn_id))
        self._unanswered[turn_id] += 1

        def answer(message: Message) -> None:
            self._unanswered[turn_id] -= 1
            respond(message)
            if isinstance(job, Close):
                self._retire_if_idle(turn_id)

        self._lanes[turn_id].add(job, lambda message: self._link.post(lambda: answer(message)))
        if not self._is_watching:
            self._watch()

    def _watch(self) -> None:
        for turn_id, lane in list(self._lanes.items()):
            if lane.turn.stopping.exists():
                lane.runner.stop.set()
            if not lane.turn.work.exists():
                self._retire_if_idle(turn_id)
        self._is_watching = bool(self._lanes)
        if self._is_watching:
            self._link.after(WATCH_SECONDS, self._watch)

    def _retire_if_idle(self, turn_id: str) -> None:
        if not self._unanswered[turn_id]:
            del self._unanswered[turn_id]
            self._lanes.pop(turn_id).retire()

    # Work that belongs to no open turn

    def _in_thread(self, work: Callable[[], Message], respond: Respond) -> None:
        def run() -> None:
            answer = attempt(work)
            self._link.post(lambda: respond(answer))

        threading.Thread(target=run, daemon=True).start()

    def _vet(self, request: Vet) -> Message:
        vet(Path(request.project), self._root)
        vetted = choose_confinement(request.search_path, request.sandbox, request.in_place)
        hidden = [str(path) for site in request.enclosing for path in all_hidden(site, self._root.path)]
        return vetted.model_copy(update={"hide": [path for path in hidden if path != request.project]})

    def _diff(self, request: Diff) -> Message:
        return Patch(diff=stored.diff(TurnStore(self._root, request.turn_id)))

    def _sweep(self, request: Sweep) -> Message:
        stored.sweep(self._root, request.turns)
        return Done()

    def _recover(self) -> Message:
        journal.recover(self._root)
        return Done()

    def _tidy(self) -> Message:
        empty_trash(self._root)
        return Done()

    def _move(self, request: Apply | Undo, respond: Respond) -> None:
        move = stored.apply if isinstance(request, Apply) else stored.undo
        turn = TurnStore(self._root, request.turn_id)
        self._in_thread_and_log(lambda: Moved(files=move(turn, Path(request.project))), respond)

    # Telling the turns' logs of applies and undos

    def _in_thread_and_log(self, work: Callable[[], Message], respond: Respond) -> None:
        """Answers once the broker has logged every apply and undo that is owed, this work's among them."""
        notes: list[journal.Note] = []

        def work_and_collect_notes() -> Message:
            try:
                return work()
            finally:
                notes.extend(journal.unlogged(self._root))

        def log(answer: Message) -> None:
            is_idle = not self._to_log
            self._to_log += [*notes, lambda: respond(answer)]
            if is_idle:
                self._log_next()

        self._in_thread(work_and_collect_notes, log)

    def _log_next(self) -> None:
        """One at a time, so that an undo cannot overtake its apply."""
        while self._to_log:
            note = self._to_log[0]
            if not isinstance(note, journal.Note):
                note()
            elif note.file.exists():
                text = f"{note.purpose.capitalize()}: {count(note.files, 'file')}."
                event = SystemNote(code=note.purpose, text=text, turn_id=note.turn_id, time=time.time())
                request = Annotate(turn_id=note.turn_id, event=event.record())
                self._link.ask(BROKER, request, self._on_logged, id=f"note/{note.file.stem}")
                return
            self._to_log.popleft()

    def _on_logged(self, answer: Message) -> None:
        note = self._to_log.popleft()
        if isinstance(note, journal.Note) and not isinstance(answer, Failure):
            note.file.unlink(missing_ok=True)
        self._log_next()
