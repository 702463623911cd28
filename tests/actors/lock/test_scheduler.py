"""The scheduler against a simulated server that caches one prompt in each slot."""

import heapq
import itertools
from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from actors.lock.scheduler import LONGEST_HOLD, Request, Scheduler


@dataclass
class Turn:
    steps: int = 10
    tool: float = 0.05
    read: float = 0.1  # seconds to read what one step adds to the prompt
    write: float = 0.2
    model: str = "m"
    begins: float = 0
    done: int = 0
    waits: list = field(default_factory=list)


class World:
    def __init__(self, turns, slots=1, load=0.0):
        self.turns, self.load, self.scheduler = turns, load, Scheduler(slots)
        self.now = self.busy = self.reading = 0.0
        self.order, self.cached, self.model, self.swaps = [], {}, None, 0
        self._events, self._ties = [], itertools.count()
        for index, turn in enumerate(turns):
            self._at(turn.begins, self._ask, index)
        while self._events:
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)
            while grant := self.scheduler.propose(self.now, self.scheduler.free_slots(), {}):
                self._serve(grant)
            assert len(self.scheduler.running) <= slots
            if moment := self.scheduler.next_change(self.now):
                self._at(moment, lambda: None)
        assert all(turn.done == turn.steps for turn in turns)

    def _at(self, moment, action, *arguments):
        heapq.heappush(self._events, (moment, next(self._ties), action, arguments))

    def _ask(self, index):
        self.scheduler.add(Request(index, str(index), self.turns[index].model, self.now))

    def _serve(self, grant):
        index, turn = grant.request.id, self.turns[grant.request.id]
        self.scheduler.start(grant, self.now)
        swapped = turn.model != self.model
        cost = turn.read * (1 if self.cached.get(grant.slot) == index else turn.done + 1)
        self.reading, self.swaps = self.reading + cost, self.swaps + swapped
        cost += self.load * swapped
        self.cached[grant.slot], self.model = index, turn.model
        self.busy += cost + turn.write
        self.order.append(index)
        turn.waits.append(self.now - grant.request.arrived)
        self._at(self.now + cost + turn.write, self._finish, index, grant.slot, cost)

    def _finish(self, index, slot, cost):
        turn = self.turns[index]
        turn.done += 1
        self.scheduler.finish(slot, self.now, cost)
        if turn.done < turn.steps:
            self._at(self.now + turn.tool, self._ask, index)
        else:
            self.scheduler.release(str(index))


def test_short_tool_calls_do_not_interleave_conversations():
    assert World([Turn() for _ in range(4)]).order == sorted(list(range(4)) * 10)


def test_a_long_tool_call_yields():
    world = World([Turn(tool=60, read=100, steps=2), Turn(steps=1)])
    assert world.order == [0, 1, 0] and world.turns[1].waits[0] <= 100.2 + LONGEST_HOLD


def test_a_dear_cache_is_waited_for_longer_than_a_cheap_one():
    orders = [World([Turn(tool=2, read=read, steps=2), Turn(steps=1)]).order for read in (3, 0.1)]
    assert orders == [[0, 0, 1], [0, 1, 0]]


def test_long_turns_on_a_slow_server_read_little_twice():
    world = World([Turn(steps=40, read=2, write=5, tool=0.5) for _ in range(4)])
    assert world.reading < 1.7 * 4 * 40 * 2


def test_an_endless_conversation_starves_nobody():
    world = World([Turn(steps=2000, read=0), Turn(steps=1, begins=1), Turn(steps=1, begins=1, model="other")])
    assert max(turn.waits[0] for turn in world.turns) < 15


def test_work_is_grouped_by_model():
    assert World([Turn(steps=3, model="ab"[n % 2]) for n in range(8)], load=10).swaps == 2


def test_a_busy_model_does_not_starve_another():
    crowd = [Turn(steps=1, begins=n * 0.2) for n in range(500)]
    assert World([*crowd, Turn(steps=1, model="other", begins=1)]).turns[-1].waits[0] < 10


def test_thirty_two_turns_keep_sixteen_slots_busy():
    world = World([Turn(steps=100, read=0.001, write=0.3, tool=0.2) for _ in range(32)], slots=16)
    assert world.busy / world.now / 16 > 0.93


def test_the_observer_fills_only_its_own_turns_pause():
    scheduler = Scheduler()
    scheduler.add(Request(1, "a", "m", 0))
    scheduler.start(scheduler.propose(0, [0], {}), 0)
    scheduler.finish(0, 10, cost=10)
    scheduler.add(Request(2, "b", "m", 10, background=True))
    scheduler.add(own := Request(3, "a", "m", 10, background=True))
    assert not scheduler.propose(10.1, [0], {}) and not scheduler.propose(11, [0], {0: 10.5})
    scheduler.start(scheduler.propose(11, [0], {}), 11)
    assert scheduler.running == [own] and not scheduler.unwelcome({})
    scheduler.add(Request(4, "c", "m", 12))
    assert scheduler.unwelcome({}) == [own]


seconds = st.sampled_from([0, 0.01, 0.3, 4, 90])
any_turn = st.builds(Turn, st.integers(1, 8), seconds, seconds, seconds, st.sampled_from("abc"), seconds)


@given(st.lists(any_turn, min_size=1, max_size=8), st.integers(1, 4), seconds)
def test_every_request_is_served_exactly_once(turns, slots, load):
    assert len(World(turns, slots, load).order) == sum(turn.steps for turn in turns)
