"""Who uses one server next. There is no clock and no I/O in here.

A server caches the prompt that it read last, and another conversation evicts it. So a conversation has
a *stint* in its slot: between its requests the slot is kept for it, for about as long as its prompt would
take to read again, since waiting longer than that costs more than it saves. When others wait, the stint
ends once it has repaid its cost. Then the oldest request goes first, though for a bounded time the loaded
model's requests may pass it.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

SHORTEST_HOLD, LONGEST_HOLD = 0.25, 20.0
IDLE_SHARE = 0.05  # with several slots, a hold is at most this share of the request before it
SHORTEST_STINT, USUAL_STINT, LONGEST_STINT = 5.0, 30.0, 600.0
PAYBACK = 10  # a stint lasts this many times its cost, so that about a tenth of the time goes on switching


@dataclass(frozen=True)
class Request:
    id: Hashable
    turn_id: str
    model: str
    arrived: float
    background: bool = False  # the observer's


class Grant(NamedTuple):
    request: Request
    slot: int


@dataclass
class _Stint:
    turn_id: str
    began: float
    entry_cost: float | None = None  # seconds that its first request spent on loading and reading
    worth: float = 0  # the same for all of its requests: what an eviction would waste
    held_until: float = 0

    @property
    def length(self) -> float:
        return max(_patience(self.entry_cost), min(PAYBACK * self.worth, USUAL_STINT))


@dataclass
class _Slot:
    running: Request | None = None
    changed: float = 0  # when its latest request began or ended
    stint: _Stint | None = None


def _patience(cost: float | None) -> float:
    return min(max(PAYBACK * (cost or 0), SHORTEST_STINT), LONGEST_STINT)


class Scheduler:
    """After any change, and at `next_change`: `start` what `propose` offers, and cut off `unwelcome`.

    `rivals` says, by slot, since when another P4 root has been waiting for it.
    """

    def __init__(self, slots: int = 1) -> None:
        self.waiting: list[Request] = []  # oldest first
        self._slots: list[_Slot] = []
        self._model = ""
        self._swap_cost: float | None = None
        self._oldest_served = 0.0
        self.resize(slots)

    @property
    def running(self) -> list[Request]:
        return [slot.running for slot in self._slots if slot.running]

    def resize(self, slots: int) -> None:
        self._size = slots
        self._slots += [_Slot() for _ in range(slots - len(self._slots))]

    def add(self, request: Request) -> None:
        self.waiting.append(request)

    def release(self, turn_id: str, background: bool = False) -> None:
        """The turn gives up its place and its waiting requests; or, with `background`, the observer's."""
        leaving = turn_id, background
        self.waiting = [each for each in self.waiting if (each.turn_id, each.background) != leaving]
        for slot in self._slots:
            if slot.stint and slot.stint.turn_id == turn_id and not background:
                slot.stint = None

    def evict(self, number: int) -> None:
        """Another root has used this slot, so its cache is gone."""
        self._slots[number].stint = None

    def free_slots(self) -> list[int]:
        return [number for number in range(self._size) if not self._slots[number].running]

    def propose(self, now: float, open_slots: list[int], rivals: Mapping[int, float]) -> Grant | None:
        """The next request to start in one of `open_slots`, which are free and not known to be leased."""
        urgent = [each for each in self.waiting if not each.background]
        if not urgent:
            return None if rivals else self._propose_background(now, open_slots)
        unheld = []
        for number in open_slots:
            stint = self._slots[number].stint
            if not stint or not self.held_for(number, now, rivals):
                unheld.append(number)
            elif own := next((each for each in urgent if each.turn_id == stint.turn_id), None):
                return Grant(own, number)
        unheld = [number for number in unheld if rivals.get(number, now) >= urgent[0].arrived]
        if not unheld:
            return None
        request = self._next_in_line(urgent, now)
        return Grant(request, min(unheld, key=lambda number: self._loss(number, request)))

    def start(self, grant: Grant, now: float) -> None:
        request, slot = grant.request, self._slots[grant.slot]
        if request == next((each for each in self.waiting if not each.background), None):
            self._oldest_served = now
        self.waiting.remove(request)
        slot.running, slot.changed = request, now
        if request.model != self._model:
            self._model, self._swap_cost = request.model, None
        if not slot.stint or slot.stint.turn_id != request.turn_id:
            slot.stint = None if request.background else _Stint(request.turn_id, now)

    def finish(self, number: int, now: float, cost: float = 0, returning: bool = True) -> None:
        """`cost` is the time that the server spent loading the model and reading the prompt."""
        slot = self._slots[number]
        request, stint, took = slot.running, slot.stint, now - slot.changed
        slot.running, slot.changed = None, now
        if self._swap_cost is None:
            self._swap_cost = cost
        if not request or request.background or not stint:
            return
        if stint.entry_cost is None:
            stint.entry_cost = cost
        stint.worth += cost
        hold = max(stint.worth, SHORTEST_HOLD) if self._size == 1 else min(stint.worth, IDLE_SHARE * took)
        stint.held_until = now + min(hold, LONGEST_HOLD) if returning else 0

    def held_for(self, number: int, now: float, rivals: Mapping[int, float]) -> float:
        """For how many more seconds this slot is kept for the conversation that used it last."""
        stint = self._slots[number].stint
        if not stint:
            return 0
        others = (each for each in self.waiting if not each.background and each.turn_id != stint.turn_id)
        wanted_since = min(next((each.arrived for each in others), now), rivals.get(number, now))
        if now - max(stint.began, wanted_since) >= stint.length:
            return 0
        return max(0, stint.held_until - now)

    def unwelcome(self, rivals: Mapping[int, float]) -> list[Request]:
        """The observer's requests that are running while somebody else wants the server."""
        wanted = rivals or any(not each.background for each in (*self.waiting, *self.running))
        return [each for each in self.running if each.background] if wanted else []

    def next_change(self, now: float) -> float | None:
        """When a waiting request may next get a slot, if nothing else happens."""
        free = [slot for slot in self._slots if not slot.running] if self.waiting else []
        moments = [
            moment
            for slot in free
            if slot.stint
            for moment in (slot.stint.held_until, slot.changed + SHORTEST_HOLD)
        ]
        return min((moment for moment in moments if moment > now), default=None)

    def _next_in_line(self, urgent: list[Request], now: float) -> Request:
        oldest = urgent[0]
        if now - max(oldest.arrived, self._oldest_served) >= _patience(self._swap_cost):
            return oldest
        return next((each for each in urgent if each.model == self._model), oldest)

    def _loss(self, number: int, request: Request) -> float:
        """Orders slots for a request: its own first, then the one whose cache is worth least."""
        stint = self._slots[number].stint
        return 0 if not stint else -1 if stint.turn_id == request.turn_id else stint.worth

    def _propose_background(self, now: float, open_slots: list[int]) -> Grant | None:
        if self.running:
            return None
        for request in self.waiting:
            for number in open_slots:
                slot = self._slots[number]
                if not slot.stint or now >= max(slot.stint.held_until, slot.changed + SHORTEST_HOLD):
                    return Grant(request, number)
                # A comment extends its own turn's prompt, so it may fill that turn's pause.
                harmless = (request.turn_id, request.model) == (slot.stint.turn_id, self._model)
                if harmless and now >= slot.changed + SHORTEST_HOLD:
                    return Grant(request, number)
        return None
