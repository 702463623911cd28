"""One server's line: it carries out the scheduler's decisions, under the leases."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import cast

from actors.lock.attempt import Attempt, Outcome
from actors.lock.connection import Call
from actors.lock.job import Job
from actors.lock.lease import Lease
from actors.lock.scheduler import Grant, Request, Scheduler
from broker.link import Link
from p4proto.errors import ConfigError
from p4proto.evidence import Reply, Stream

POLL_SECONDS = 0.02  # while another root is, or may be, in the way
STAYS_LOADED_SECONDS = 300

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, link: Link, lease_path: Path, new_call: Callable[[str, str | None], Call]) -> None:
        self.jobs: list[Job] = []  # waiting, running, or pausing after a fault
        self._link, self._lease_path, self._new_call = link, lease_path, new_call
        self._scheduler = Scheduler()
        self._leases: list[Lease] = []
        self._alarm: float | None = None
        self._last_reply = ("", 0.0)  # from which model, and when

    def submit(self, job: Job) -> None:
        slots = job.request.server.slots
        self._scheduler.resize(slots)
        self._leases += [Lease(self._lease_path, slot) for slot in range(len(self._leases), slots)]
        if job.in_conversation:  # a comment on an older prompt would evict the newer steps
            self._drop(job.request.turn_id, observer=True)
        self.jobs.append(job)
        self._enqueue(job)

    def release(self, turn_id: str) -> None:
        self._drop(turn_id, observer=False)
        self._advance()

    def _drop(self, turn_id: str, observer: bool) -> None:
        for job in self.jobs:
            if job.request.turn_id == turn_id and (job.request.role == "observer") == observer:
                job.cut_off()
        self._scheduler.release(turn_id, observer)

    def _enqueue(self, job: Job) -> None:
        if not job.is_answered:
            request, now = job.request, self._link.now()
            self._scheduler.add(
                Request(job, request.turn_id, request.model.name, now, request.role == "observer")
            )
        self._advance()

    def _advance(self) -> None:
        try:
            self._dispatch()
        except ConfigError as error:
            for request in self._scheduler.waiting:
                _job(request).fail(str(error))
            self._scheduler.waiting.clear()
        self.jobs = [job for job in self.jobs if not job.is_answered]

    def _dispatch(self) -> None:
        scheduler, now = self._scheduler, self._link.now()
        observing = any(request.background for request in scheduler.running)
        open_slots = scheduler.free_slots()
        watched = range(len(self._leases)) if observing else open_slots if scheduler.waiting else ()
        rivals = self._rivals(*watched)
        for request in scheduler.unwelcome(rivals):
            _job(request).cut_off()

        leased_elsewhere = False
        while grant := scheduler.propose(now, open_slots, rivals):
            open_slots.remove(grant.slot)
            if self._leases[grant.slot].take():
                self._start(grant, now)
            else:
                leased_elsewhere = True

        urgent = [request for request in scheduler.waiting if not request.background]
        contested = leased_elsewhere or bool(rivals)
        free = scheduler.free_slots()
        for slot, lease in enumerate(self._leases):
            held = slot in free and scheduler.held_for(slot, now, rivals) > 0
            if not held:
                lease.stop_keeping()
            if urgent and contested and slot in free:
                lease.queue(now - urgent[0].arrived)
            else:
                lease.leave_queue()
        behind_root = leased_elsewhere or (bool(rivals) and not scheduler.running)
        cause = "another P4 root is using the model" if behind_root else "in line behind another turn"
        for request in urgent:
            _job(request).narrator.wait(cause)

        polling = (contested and scheduler.waiting) or any(each.background for each in scheduler.running)
        self._wake_at(now + POLL_SECONDS if polling else scheduler.next_change(now))

    def _rivals(self, *slots: int) -> dict[int, float]:
        waits = {slot: self._leases[slot].rival_wait() for slot in slots}
        return {slot: self._link.now() - wait for slot, wait in waits.items() if wait is not None}

    def _wake_at(self, moment: float | None) -> None:
        def ring() -> None:
            if self._alarm == moment:
                self._alarm = None
                self._advance()

        if moment is not None and (self._alarm is None or moment < self._alarm):
            self._alarm = moment
            self._link.after(moment - self._link.now(), ring)

    def _start(self, grant: Grant, now: float) -> None:
        if self._leases[grant.slot].changed_hands:
            self._scheduler.evict(grant.slot)
        self._scheduler.start(grant, now)
        job = _job(grant.request)
        job.attempts += 1
        job.lock_seconds += now - grant.request.arrived
        job.call = self._new_call(job.request.server.url, job.request.api_key)
        attempt = Attempt(job.request, job.api, job.call, job.narrator.show)
        model, (last_model, when) = grant.request.model, self._last_reply
        loaded = model == last_model and now - when < STAYS_LOADED_SECONDS
        job.narrator.wait(f"the server is {'' if loaded else f'loading {model} or '}reading the prompt")

        def work() -> None:
            try:
                outcome = attempt.run()
            except Exception as error:  # whatever happens, the slot must come back
                log.exception("request %s broke", job.request.id)
                outcome = Outcome(Reply(stream=Stream(ending="error", error=f"P4 broke: {error!r}")))
            self._link.post(lambda: self._finish(job, grant.slot, outcome))

        Thread(target=work, daemon=True).start()

    def _finish(self, job: Job, slot: int, outcome: Outcome) -> None:
        now, job.call = self._link.now(), None
        worked = not outcome.is_fault and not job.is_answered
        if worked:
            self._last_reply = job.request.model.name, now
        self._scheduler.finish(slot, now, outcome.cost if worked else 0, worked and job.in_conversation)
        self._leases[slot].free(self._scheduler.held_for(slot, now, {}))
        if not job.is_answered and (pause := job.conclude(outcome)) is not None:
            self._link.after(pause, lambda: self._enqueue(job))
        self._advance()


def _job(request: Request) -> Job:
    return cast(Job, request.id)
