"""Readings of time and memory."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise

import psutil

from scripts.lib.rig.model import Exchange, Model
from scripts.lib.rig.scratch import Scratch


def milliseconds(work: Callable[..., object], *args: object) -> float:
    started = time.monotonic()
    work(*args)
    return (time.monotonic() - started) * 1000


def step_costs(exchanges: list[Exchange]) -> list[float]:
    """Milliseconds from each reply to the next request: all that an agent adds to the model's time."""
    return [(after.arrived - before.answered) * 1000 for before, after in pairwise(exchanges)]


def one_turn(scratch: Scratch, model: Model) -> tuple[float, list[Exchange]]:
    """Runs a turn to its success. Returns when it was submitted, and the planner's requests."""
    model.exchanges.clear()
    scratch.revive()
    submitted = time.monotonic()
    scratch.see_through(scratch.submit())
    return submitted, model.steps()


def pss_mib(processes: Iterable[psutil.Process]) -> float:
    """Of these and their descendants, each counted once."""
    total = 0
    for process in {each for top in processes for each in (top, *top.children(recursive=True))}:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20
