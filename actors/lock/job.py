"""One model request across all its attempts."""

from actors.lock.apis.base import Api
from actors.lock.attempt import Outcome
from actors.lock.connection import Call
from actors.lock.narrator import Narrator
from broker.link import Link, Respond
from p4proto.evidence import Reply, Stream
from p4proto.messages.lock import Generate, Generated

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
RETRY_SECONDS = 600.0  # by the link's clock, which stands still while the machine sleeps


class Job:
    def __init__(self, link: Link, request: Generate, api: Api, respond: Respond) -> None:
        self.request, self.api = request, api
        self.narrator = Narrator(link, request)
        self.call: Call | None = None  # while an attempt is under way
        self.is_answered = False
        self.attempts = 0
        self.lock_seconds = 0.0
        self._link, self._respond = link, respond
        self._pause = FIRST_PAUSE / 2
        self._first_fault: float | None = None

    @property
    def in_conversation(self) -> bool:
        return self.request.role in ("planner", "judge")

    def conclude(self, outcome: Outcome) -> float | None:
        """Answers, or else returns the seconds until the next attempt."""
        self.narrator.flush()
        if outcome.instead:
            self.request = outcome.instead
            return 0
        if not outcome.is_fault:
            self.answer(outcome.reply)
            return None

        now = self._link.now() - self.lock_seconds  # time in line is not time spent trying
        if self._first_fault is None:
            self._first_fault = now
        trouble = f"server at {self.request.server.url} failed ({outcome.reply.stream.error})"
        if self.in_conversation and now - self._first_fault < RETRY_SECONDS:
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
            self.narrator.wait(f"the {trouble}; trying again in {self._pause:g} s")
            return self._pause
        tries = f" for {RETRY_SECONDS / 60:g} minutes" if self.in_conversation else ""
        self.answer(outcome.reply, error=f"The {trouble}{tries}. Check that it is running, and read its log.")
        return None

    def cut_off(self) -> None:
        if self.call:
            self.call.cut()
        self.answer(Reply(stream=Stream(ending="preempted")))

    def fail(self, error: str) -> None:
        self.answer(Reply(stream=Stream(ending="error", error=error)))

    def answer(self, reply: Reply, **details: str) -> None:
        if not self.is_answered:
            self.is_answered = True
            totals = {"attempts": self.attempts, "lock_seconds": self.lock_seconds, **details}
            stream = reply.stream.model_copy(update=totals)
            self.narrator.close()
            self._respond(Generated(reply=reply.model_copy(update={"stream": stream})))
