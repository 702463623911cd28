"""What the broker does: accepts turns, hands them to planners, and keeps their logs."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable

from broker import summary
from broker.link import Link, Respond
from broker.queue import Entry, Queue
from broker.store import Store
from p4proto.codec import Record
from p4proto.errors import RefusedError, UsageError
from p4proto.events import BaseEvent, Finished, Operation, UserMessage
from p4proto.evidence import FailedReason
from p4proto.messages.runtime import (
    Accepted,
    Annotate,
    Append,
    Assignment,
    Claim,
    Deliver,
    Done,
    Enqueue,
    Forget,
    Grew,
    Live,
    Mail,
    Post,
    Watch,
)
from p4proto.paths import Root

MAX_OPEN_TURNS = 20_000
WATCH_SECONDS = 10  # a watcher that does not ask again within this is gone
# Times that a turn may be handed out anew with nothing logged in between. After the first limit its
# planner is told to close it; after the second, even that kills planners, and the broker ends it.
CLAIMS_BEFORE_CLOSING = 5
CLAIMS_BEFORE_ABANDONING = 8

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, link: Link, root: Root, planners: list[str], clock: Callable[[], float]) -> None:
        self._link, self._root, self._clock = link, root, clock
        self.store = Store(root)
        self.queue = Queue(root.queue, planners)
        self._idle: dict[str, Respond] = {}  # unanswered claims, by planner
        self._tokens: dict[str, str] = {}  # each planner's latest claim
        self._claims_without_progress: Counter[str] = Counter()
        self._watchers: dict[str, tuple[str | None, float]] = {}
        link.serve(Enqueue, self._enqueue)
        link.serve(Claim, self._claim)
        link.serve(Append, self._append)
        link.serve(Annotate, self._annotate)
        link.serve(Post, self._post)
        link.serve(Watch, self._watch)
        link.serve(Forget, self._forget)
        link.listen(Live, self._show)
        self.store.recover(list(self.queue))
        self._unsettled = set(self.queue)
        self._last_accepted = max((entry.accepted for entry in self.queue), default=0.0)
        self._catch_up()
        for entry in self.queue:
            self._deliver(entry)
        link.every(1, self._catch_up)

    def _enqueue(self, request: Enqueue, respond: Respond) -> None:
        task = request.ticket.task
        if not self.queue.get(task.turn_id) and not self.store.turn(task.turn_id):
            if len(self.queue) >= MAX_OPEN_TURNS:
                raise UsageError(f"{MAX_OPEN_TURNS} turns are open already. Wait with `p4 run-loop`.")
            # Turns keep their order even if the clock goes back.
            self._last_accepted = max(self._clock(), self._last_accepted + 1e-6)
            entry = Entry(request.ticket, self._last_accepted, self.store.log_size(task.session))
            try:
                self.queue.add(entry)
                self._log_request(entry)
            except OSError as error:
                if self.queue.get(task.turn_id):
                    self.queue.remove(entry)
                raise UsageError(
                    f"Cannot write in {self._root.path}: {error.strerror}. Make room there."
                ) from error
            self._unsettled.add(entry)
            self._catch_up()
        respond(Accepted(turn=self.store.turn(task.turn_id) or {}, notices=task.notices))

    def _claim(self, claim: Claim, respond: Respond) -> None:
        if superseded := self._idle.pop(claim.planner, None):
            superseded(Done())
        self._idle[claim.planner] = respond
        self._tokens[claim.planner] = claim.token
        if entry := self.queue.taken_by(claim.planner):
            self._claims_without_progress[entry.turn_id] += 1
            if self._claims_without_progress[entry.turn_id] >= CLAIMS_BEFORE_ABANDONING:
                self._end(entry, "crashed", "This turn kept killing its planner.")
            elif self._claims_without_progress[entry.turn_id] >= CLAIMS_BEFORE_CLOSING:
                self.queue.add_mail(entry, Mail(id="crash", verb="crash"))
        self._catch_up()

    def _append(self, batch: Append, respond: Respond) -> None:
        entry = self.queue.get(batch.turn_id)
        if entry is None:
            if batch.events[-1]["type"] != "finish":
                raise RefusedError(f"Turn {batch.turn_id} has ended.")
            respond(Done())
            return
        # A broker that has restarted has seen no claim; the planner that holds the turn is then the only one.
        if not entry.planner or self._tokens.setdefault(entry.planner, batch.token) != batch.token:
            raise RefusedError(f"Turn {batch.turn_id} has another planner now.")
        length = self.store.length(batch.turn_id)
        if batch.after > length:
            raise RefusedError(f"The log of turn {batch.turn_id} is shorter than its planner thinks.")
        if batch.after == length:
            self.store.append(entry.ticket.task.session, batch.events, batch.sync)
            self._claims_without_progress.pop(batch.turn_id, None)
        respond(Done())
        self._unsettled.add(entry)
        self._catch_up()

    def _annotate(self, note: Annotate, respond: Respond) -> None:
        stamp = {"turn_id": note.turn_id, "time": self._clock()}
        self.store.annotate(note.turn_id, note.event | stamp)
        respond(Done())
        self._show(Grew(turn_id=note.turn_id))

    def _post(self, post: Post, respond: Respond) -> None:
        entry = self.queue.get(post.turn_id)
        if entry is None and post.mail.verb == "steer":
            raise RefusedError(f"Turn {post.turn_id} has ended. Go on with `p4 run --session NAME`.")
        if entry and post.mail.verb == "cancel" and not entry.planner and not self._has_started(entry):
            self._end(entry, "cancelled", "Cancelled before it started.")
            self._catch_up()
        elif entry:
            self.queue.add_mail(entry, post.mail)
            self._deliver(entry)
        respond(Done())

    def _watch(self, watch: Watch, respond: Respond) -> None:
        self._watchers[watch.client] = watch.turn_id, self._link.now() + WATCH_SECONDS
        respond(Done())

    def _forget(self, request: Forget, respond: Respond) -> None:
        for session in request.sessions:
            if not self.queue.has_session(session):
                self.store.forget(session)
        self.store.drop_forgotten_frames()
        respond(Done())

    def _catch_up(self) -> None:
        """Does all that follows from what is on disk. What a full disk stops is tried again each second."""
        try:
            for entry in sorted(self._unsettled, key=lambda entry: entry.accepted):
                self._settle(entry)
                self._unsettled.remove(entry)
            for planner in list(self._idle):
                self._assign(planner)
        except (OSError, sqlite3.Error) as error:
            log.warning("cannot write in %s: %s", self._root.path, error)

    def _settle(self, entry: Entry) -> None:
        if not self.store.length(entry.turn_id):
            self._log_request(entry)
        if not summary.is_open(self.store.publish(entry.turn_id)):
            self.queue.remove(entry)
            self._claims_without_progress.pop(entry.turn_id, None)
        self._show(Grew(turn_id=entry.turn_id))

    def _assign(self, planner: str) -> None:
        if entry := self.queue.taken_by(planner) or self.queue.next_ready():
            if not entry.planner:
                self.queue.give(entry, planner)
            events, history = self.store.events(entry.turn_id), self.store.history(entry)
            self._idle.pop(planner)(
                Assignment(ticket=entry.ticket, events=events, mail=entry.mail, history=history)
            )

    def _deliver(self, entry: Entry) -> None:
        if entry.planner and entry.mail:
            self._link.ask(entry.planner, Deliver(turn_id=entry.turn_id, mail=entry.mail))

    def _show(self, news: Grew | Live) -> None:
        for client, (turn_id, expiry) in list(self._watchers.items()):
            if expiry < self._link.now():
                del self._watchers[client]
            elif turn_id in (None, news.turn_id):
                self._link.tell(client, news)

    def _has_started(self, entry: Entry) -> bool:
        return (self.store.turn(entry.turn_id) or {}).get("status") != "queued"

    def _log_request(self, entry: Entry) -> None:
        task = entry.ticket.task
        workspace = task.project if task.in_place else str(self._root.run(task.turn_id))
        request = UserMessage(text=task.text, task=task, llm_workspace=None if task.plain else workspace)
        self.store.append(task.session, _stamped(entry, entry.accepted, request, Operation(status="queued")))

    def _end(self, entry: Entry, reason: FailedReason, detail: str) -> None:
        ending = Operation(status="failed"), Finished(status="failed", reason=reason, detail=detail)
        self.store.append(entry.ticket.task.session, _stamped(entry, self._clock(), *ending), sync=True)
        self._unsettled.add(entry)


def _stamped(entry: Entry, time: float, *events: BaseEvent) -> list[Record]:
    return [event.record() | {"turn_id": entry.turn_id, "time": time} for event in events]
