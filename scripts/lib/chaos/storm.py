"""The signals. They go only to processes in the scratch runtime's roster, each verified once more first."""

import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from scripts.lib.rig.scratch import Scratch

HANG_SECONDS = 2
WEIGHTS = {"kill": 62, "pause": 30, "freeze": 6, "kill all": 1, "pause all": 1}
LONGEST_PAUSE = 0.6  # of one process. A frozen one is left for the heartbeat to catch
LONGEST_SLEEP = 2 * HANG_SECONDS  # of all, as when a laptop's lid is shut


class Storm:
    def __init__(self, scratch: Scratch, chance: random.Random) -> None:
        self._scratch, self._chance = scratch, chance
        self._paused: list[tuple[float, psutil.Process]] = []  # with the time to go on at
        self.strikes: Counter[str] = Counter()  # one that hits every process counts once
        self.victims: Counter[str] = Counter()  # by role

    def strike(self) -> None:
        """Does nothing if the chosen process has gone already."""
        (kind,) = self._chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        place, share = self._chance.random(), self._chance.random()
        if not (actors := self._scratch.actors()):
            return
        names = list(actors) if kind.endswith("all") else [list(actors)[int(place * len(actors))]]
        if kind == "freeze" and names == ["supervisor"]:
            kind = "pause"  # it is what listens for heartbeats, so nobody would catch it
        how = signal.SIGKILL if kind.startswith("kill") else signal.SIGSTOP
        hit = [name for name in names if self._send(actors[name], how)]
        if kind.startswith("pause"):
            until = time.monotonic() + share * (LONGEST_PAUSE if kind == "pause" else LONGEST_SLEEP)
            self._paused += [(until, actors[name]) for name in hit]
        self.strikes[kind] += bool(hit)
        self.victims.update(name.partition("-")[0] for name in hit)

    def resume(self, everyone: bool = False) -> None:
        """Continues the processes whose pause is over."""
        for pause in list(self._paused):
            until, process = pause
            if everyone or until <= time.monotonic():
                self._send(process, signal.SIGCONT)
                self._paused.remove(pause)

    def _send(self, process: psutil.Process, how: signal.Signals) -> bool:
        with suppress(psutil.Error):
            if self._scratch.owns(process):
                process.send_signal(how)  # which refuses a pid that has been reused
                return True
        return False
