"""What P4 and its peers cost beside a model that answers at once."""

import time
from collections import defaultdict
from collections.abc import Iterator

from p4proto.codec import Record
from scripts.lib.bench.contenders import NAMES, launched, script
from scripts.lib.bench.figures import Figure, Sizes
from scripts.lib.bench.gauges import one_turn, pss_mib, step_costs
from scripts.lib.bench.props import SMALL_PROJECT, echoes, fill_project
from scripts.lib.rig.model import Exchange, playing, serving
from scripts.lib.rig.scratch import RigError, Scratch, scratch_runtime
from tests.support.driver import FINISH
from tests.support.scripted import Reply

WINDOW = 30  # steps


def launch(sizes: Sizes) -> Iterator[Figure]:
    """From starting the command to its first request."""
    peers: dict[str, list[float]] = defaultdict(list)
    down, up = [], []
    with serving(playing()) as model, scratch_runtime(model) as scratch:
        fill_project(scratch, SMALL_PROJECT)
        for name in NAMES:
            _until_first_request(name, scratch)  # fills the caches of the disk and of the program
        for _ in range(sizes.repeats):
            scratch.close()
            for samples in (down, up):
                samples.append(_until_first_request("P4", scratch))
                scratch.await_quiet()
            for name in NAMES[1:]:
                peers[name].append(_until_first_request(name, scratch))
    yield Figure("launch to first request, runtime up", "ms", {"P4": up, **peers}, 0.25, "pi")
    yield Figure("launch to first request, runtime down", "ms", {"P4": down, **peers}, 1, "pi")


def _until_first_request(name: str, scratch: Scratch) -> float:
    model = scratch.server
    model.exchanges.clear()
    model.answer = script(name, [])
    with launched(name, scratch) as running:
        running.wait()
    return (model.exchanges[0].arrived - running.launched) * 1000


def steps(sizes: Sizes) -> Iterator[Figure]:
    """A long job of `echo`s: the time from a reply to the next request, and the memory at its end."""
    first, last, memory = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(min(sizes.repeats, 3)):
        for name in NAMES:
            costs, mib = _long_job(name, sizes.steps)
            first[name] += costs[:WINDOW]
            last[name] += costs[-WINDOW:]
            memory[name].append(mib)
    yield Figure(f"a step of echo, among the first {WINDOW}", "ms", first, 1.5, "pi")
    yield Figure(f"a step of echo, among the last {WINDOW} of {sizes.steps}", "ms", last, 1, "pi")
    yield Figure(f"memory (PSS) of all processes at step {sizes.steps}", "MiB", memory, 0.5, "pi")


def _long_job(name: str, length: int) -> tuple[list[float], float]:
    """P4's memory is that of a runtime with two workers, and of the `p4 run` that follows the turn."""
    replies, memory = script(name, [f"echo step-{number}" for number in range(length)]), []

    def answer(exchange: Exchange, body: Record) -> Reply:
        if exchange.number == length + 1:
            if f"step-{length - 1}" not in str(body["messages"][-1]):
                raise RigError(f"{name} did not run its last command.")
            memory.append(pss_mib([running.process, *scratch.actors().values()]))
        return replies(exchange, body)

    with serving(answer) as model, scratch_runtime(model) as scratch:
        fill_project(scratch, SMALL_PROJECT)
        scratch.set_up(runtime={"max_steps": length + 1})
        with launched(name, scratch) as running:
            running.wait()
    return step_costs(model.steps()), memory[0]


def idle(sizes: Sizes) -> Iterator[Figure]:
    """The processor time of a runtime that has run a turn and has no other."""
    with serving(playing(*echoes(1), FINISH)) as model, scratch_runtime(model) as scratch:
        one_turn(scratch, model)
        scratch.await_quiet()
        before = scratch.cpu_seconds()
        time.sleep(sizes.idle_seconds)
        share = 100 * (scratch.cpu_seconds() - before) / sizes.idle_seconds
    yield Figure("an idle runtime's share of a core", "%", {"P4": [share]}, 0.5)
