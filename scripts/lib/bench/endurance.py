"""What a crash, a long history, a long queue and many workers cost."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from p4proto.codec import Record
from scripts.lib.bench.figures import Figure, Sizes
from scripts.lib.bench.gauges import milliseconds, one_turn, pss_mib, step_costs
from scripts.lib.bench.props import SMALL_PROJECT, echoes, fill_project, fill_root
from scripts.lib.rig.model import Exchange, playing, serving
from scripts.lib.rig.scratch import scratch_runtime
from tests.support.driver import FINISH
from tests.support.scripted import Reply

SETTLE_SECONDS = 1.1  # the supervisor backs off from an actor that keeps dying younger than this
BATCH = 10  # turns
REPLY_SECONDS = 1.0


def restart(sizes: Sizes) -> Iterator[Figure]:
    """From an actor's SIGKILL in mid-turn to that turn's next model request, a step's work included."""
    script = playing(*echoes(2), FINISH)
    victims = {"broker": 2, "lock": 2, "planner-1": 2, "executor-1": 2, "judge": 3}  # killed at this request
    samples: dict[str, list[float]] = defaultdict(list)
    name, killed = "", 0.0

    def answer(exchange: Exchange, body: Record) -> Reply:
        nonlocal killed
        if not killed and exchange.number == victims[name]:
            victim, killed = scratch.actors()[name], time.monotonic()
            victim.kill()
        return script(exchange, body)

    with serving(answer) as model, scratch_runtime(model) as scratch:
        scratch.set_up(runtime={"workers": 1})
        for _ in range(sizes.repeats):
            scratch.must("up")
            time.sleep(SETTLE_SECONDS)
            for name in victims:
                killed = 0.0
                one_turn(scratch, model)
                back = min(each.arrived for each in model.exchanges if each.arrived > killed)
                samples[name].append((back - killed) * 1000)
    for name, values in samples.items():
        yield Figure(f"a killed {name.partition('-')[0]} is back at work", "ms", {"P4": values}, 100)


def history(sizes: Sizes) -> Iterator[Figure]:
    """Start-up, `status` and a step, in a root full of finished turns and in a new one."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with (
        serving(playing(*echoes(30), FINISH)) as model,
        scratch_runtime(model) as old,
        scratch_runtime(model) as new,
    ):
        fill_root(old, sizes.finished_turns)
        fill_root(new, 1)  # so that both have their folders and index
        for _ in range(2 * sizes.repeats):
            for label, scratch in ((f"{sizes.finished_turns:,} finished turns", old), ("a new root", new)):
                scratch.close()
                samples["start-up"][label].append(milliseconds(scratch.must, "up"))
                samples["status"][label].append(milliseconds(scratch.must, "status"))
                samples["a step"][label] += step_costs(one_turn(scratch, model)[1])
    for measure, values in samples.items():
        yield Figure(measure, "ms", values, 1.2, "a new root")


def leaks(sizes: Sizes) -> Iterator[Figure]:
    """Memory and open files of one runtime, early and late in its life."""
    memory, files, done = {}, {}, 0
    with serving(playing(*echoes(1), FINISH)) as model, scratch_runtime(model) as scratch:
        fill_project(scratch, SMALL_PROJECT)
        for turns in (sizes.turns // 10, sizes.turns):
            while batch := [scratch.submit() for _ in range(min(BATCH, turns - done))]:
                scratch.see_through(*batch)
                done += len(batch)
            time.sleep(SETTLE_SECONDS)
            actors, label = scratch.actors().values(), f"after {turns:,} turns"
            memory[label], files[label] = [pss_mib(actors)], [sum(each.num_fds() for each in actors)]
    early = next(iter(memory))
    yield Figure("memory (PSS)", "MiB", dict(reversed(memory.items())), 1.05, early)
    yield Figure("open files", "files", dict(reversed(files.items())), 1, early)


def queue(sizes: Sizes) -> Iterator[Figure]:
    """A turn's share of the time to fill a queue, and then to drain it. Linear means equal at any length."""
    script, gate = playing(*echoes(1), FINISH), threading.Event()
    filling, draining = {}, {}

    def answer(exchange: Exchange, body: Record) -> Reply:
        gate.wait()
        return script(exchange, body)

    for turns in (sizes.turns, sizes.turns // 10):
        with serving(answer) as model, scratch_runtime(model) as scratch:
            fill_project(scratch, SMALL_PROJECT)
            scratch.must("up")
            gate.clear()
            label, started = f"a queue of {turns:,}", time.monotonic()
            queued = [scratch.submit() for _ in range(turns)]
            filling[label] = [(time.monotonic() - started) * 1000 / turns]
            gate.set()
            draining[label] = [milliseconds(scratch.see_through, *queued) / turns]
    yield Figure("queueing a turn", "ms", filling)
    yield Figure("draining a turn", "ms", draining, 1.2, label)


def slots(sizes: Sizes) -> Iterator[Figure]:
    """Twice as many workers as slots, on a server whose every reply takes a second."""
    workers, script = 2 * sizes.slots, playing(*echoes(5), FINISH)
    with (
        serving(lambda *asked: replace(script(*asked), delay=REPLY_SECONDS)) as model,
        scratch_runtime(model) as scratch,
    ):
        scratch.set_up(server={"slots": sizes.slots}, runtime={"workers": workers})
        scratch.must("up")
        scratch.see_through(*(scratch.submit() for _ in range(2 * workers)))
    # Only the stretch in which there is work for every slot counts.
    starts = sorted(each.arrived for each in model.steps() if each.number == 1)
    begin, end = starts[sizes.slots - 1], starts[-1]
    changes = sorted(pair for each in model.exchanges for pair in ((each.arrived, 1), (each.answered, -1)))
    loads = list(accumulate(change for _, change in changes))
    spans = pairwise(min(max(moment, begin), end) for moment, _ in changes)
    busy = sum(load * (stop - start) for load, (start, stop) in zip(loads, spans, strict=False))
    idle = 100 * (1 - busy / (end - begin) / sizes.slots)
    yield Figure(f"idle time of {sizes.slots} slots under {workers} workers", "%", {"P4": [idle]}, 10)
    yield Figure("most requests at once", "requests", {"P4": [max(loads)]}, sizes.slots)
