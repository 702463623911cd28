"""The planner's process: the thin loop that does the state machine's I/O.

It claims a turn, and then repeats: write the new events, send the open command, decide on its answer.
"""

import time
from collections.abc import Callable

from actors.planner.admission import admit
from actors.planner.commands import open_command
from actors.planner.machine import Begun, Happening, Setting, TimeUp, decide
from actors.planner.remarks import remarks
from actors.planner.state import TurnState
from broker.dialogue import Conversation
from broker.link import BROKER, Link, Respond
from p4proto.actions import ACTIONS, Look
from p4proto.base import Message
from p4proto.errors import DiskFullError, RefusedError
from p4proto.events import Event, read_event
from p4proto.messages.executor import Close, RunTool
from p4proto.messages.planner import Submit
from p4proto.messages.runtime import Append, Assignment, Claim, Deliver, Done, Failure, Live, Mail, Release
from p4proto.paths import Root

RETRY_SECONDS = 1.0


class Planner:
    def __init__(self, link: Link, root: Root, clock: Callable[[], float] = time.time) -> None:
        self._link, self._clock = link, clock
        self.turn: Turn | None = None
        self._early_mail: dict[str, list[Mail]] = {}  # it can overtake the Assignment
        link.serve(Submit, lambda request, respond: Conversation(link, admit(request, root), respond).start())
        link.serve(Deliver, self._deliver)
        self._claim()

    def _claim(self) -> None:
        self.turn, token = None, self._link.fresh_id()
        self._link.ask(
            BROKER, Claim(planner=self._link.name, token=token), lambda answer: self._take(answer, token)
        )

    def _take(self, answer: Message, token: str) -> None:
        if not isinstance(answer, Assignment):
            self._link.after(RETRY_SECONDS if isinstance(answer, Failure) else 0, self._claim)
            return
        mail = answer.mail + self._early_mail.get(answer.ticket.task.turn_id, [])
        self._early_mail = {}
        self.turn = Turn(self._link, answer, token, self._clock, on_over=self._claim)
        self.turn.resume(mail)

    def _deliver(self, delivery: Deliver, respond: Respond) -> None:
        if self.turn and self.turn.state.task.turn_id == delivery.turn_id:
            self.turn.handle(*delivery.mail)
        else:
            self._early_mail.setdefault(delivery.turn_id, []).extend(delivery.mail)
        respond(Done())


class Turn:
    """One planner's hold on one turn."""

    def __init__(
        self,
        link: Link,
        given: Assignment,
        token: str,
        clock: Callable[[], float],
        on_over: Callable[[], None],
    ) -> None:
        self._link, self._token, self._clock, self._on_over = link, token, clock, on_over
        self._private = given.ticket.private
        self._setting = Setting(given.history, self._private.secrets)
        self._executor = link.name.replace("planner", "executor")
        events = list(map(read_event, given.events))
        self.state = TurnState.of(given.ticket.task, events)
        self._remarks = sum(1 for _ in remarks(self.state, events, None))
        self._unwritten: list[Event] = []
        self._writing = False
        self._command = ""  # the id of the one that is out
        self._over = False

    def resume(self, mail: list[Mail]) -> None:
        start = [Begun()] if self.state.phase == "queued" else []
        self.handle(*start, *mail)
        self._watch_clock()

    def handle(self, *happenings: Happening) -> None:
        try:
            for happening in happenings:
                self._unwritten += decide(self.state, happening, self._setting, self._clock())
        except Exception as error:  # the state is half made: die, and let a successor fold the log
            raise SystemExit from error
        self._proceed()

    def _proceed(self) -> None:
        """No command goes out before the events that led to it are in the log."""
        if self._over:
            return
        command = open_command(self.state, self._private, self._executor)
        if self._command and (command is None or command.id != self._command):
            self._link.forget(self._command)  # the turn has moved on without its answer
            self._command = ""
        if self._writing:
            return
        if self._unwritten:
            self._write(sync=command is None or _has_effects(command.message))
            return
        if self.state.outcome:
            self._release()
        if command is None:
            self._let_go()
        elif not self._command:
            self._command = self._link.ask(command.to, command.message, self._on_answer, command.id)

    def _write(self, sync: bool) -> None:
        events, self._unwritten, self._writing = self._unwritten, [], True
        records = [event.record() for event in events]
        turn_id, after = self.state.task.turn_id, self.state.length - len(events)
        batch = Append(turn_id=turn_id, token=self._token, after=after, events=records, sync=sync)

        def on_answer(answer: Message) -> None:
            if not isinstance(answer, Failure):
                self._writing = False
                self._tell_observer(events)
                self._proceed()
            elif answer.error == RefusedError.__name__:
                self._let_go()
            else:
                self._stop_if_cancelled()
                self._wait_out(answer, lambda: self._link.ask(BROKER, batch, on_answer))

        self._link.ask(BROKER, batch, on_answer)

    def _on_answer(self, answer: Message) -> None:
        self._command = ""
        if isinstance(answer, Failure) and answer.error == DiskFullError.__name__:
            self._wait_out(answer, self._proceed)
        else:
            self.handle(answer)

    def _stop_if_cancelled(self) -> None:
        """The turn's own command may be what fills the disk. The mail is stored, so this need not be."""
        is_cancelled = self.state.outcome and self.state.outcome.reason == "cancelled"
        close = open_command(self.state, self._private, self._executor)
        if is_cancelled and close and not self._command:
            self._release()
            self._link.ask(close.to, close.message, id=close.id)

    def _release(self) -> None:
        """The judge first: until it has stopped, it may ask the lock actor for more."""
        release = Release(turn_id=self.state.task.turn_id)
        self._link.tell("lock", release)
        self._link.ask("judge", release, lambda _: self._link.ask("lock", release))

    def _wait_out(self, failure: Failure, retry: Callable[[], object]) -> None:
        self._link.tell(BROKER, Live(turn_id=self.state.task.turn_id, channel="waiting", text=failure.text))
        self._link.after(RETRY_SECONDS, retry)

    def _watch_clock(self) -> None:
        minutes = self.state.task.max_minutes
        if minutes is None or self._over or self.state.outcome:
            return
        left = self.state.started + minutes * 60 - self._clock()
        if left <= 0:
            self.handle(TimeUp())
        else:
            self._link.after(min(left, 1.0), self._watch_clock)  # often, for timers stand still in sleep

    def _tell_observer(self, events: list[Event]) -> None:
        for remark in remarks(self.state, events, self._private.api_key, self._remarks):
            self._link.tell("observer", remark)
            self._remarks += 1

    def _let_go(self) -> None:
        self._over = True
        self._link.forget(self._command)
        self._on_over()


def _has_effects(message: Message) -> bool:
    """The log must be on disk before such a command starts, or a power cut could have it run twice."""
    return isinstance(message, Close) or (
        isinstance(message, RunTool) and not issubclass(ACTIONS[message.tool_name], Look)
    )
