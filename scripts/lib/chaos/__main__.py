"""Sends SIGKILLs and SIGSTOPs to a scratch runtime's processes while it runs turns, and audits the result."""

import argparse
import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

from actors.executor.sandbox.linux import adopt_orphans
from broker import presence
from broker.client import new_id
from p4proto.errors import UnavailableError
from scripts.lib.chaos import audit, orphans
from scripts.lib.chaos.jobs import Job, answer, make_jobs, project_files
from scripts.lib.chaos.storm import HANG_SECONDS, Storm
from scripts.lib.rig.model import serving
from scripts.lib.rig.scratch import Scratch, scratch_runtime

MEAN_GAP = 0.1  # seconds between signals, while any are due
TICK = 0.01


class Run:
    """Signals and turns keep pace with each other, so that both last to the end on any machine."""

    def __init__(self, scratch: Scratch, jobs: list[Job], options: argparse.Namespace) -> None:
        self._scratch, self._jobs, self._options = scratch, jobs, options
        self._gaps = random.Random(f"gaps {options.seed}")
        self._over = threading.Event()
        self.storm = Storm(scratch, random.Random(f"storm {options.seed}"))
        self.accepted: dict[Job, str] = {}

    def go(self, seconds: float) -> None:
        user = threading.Thread(target=self._be_the_user)
        user.start()
        try:
            self._rage(time.monotonic() + seconds, user)
        finally:
            self._over.set()
            self.storm.resume(everyone=True)
            user.join()

    def _rage(self, deadline: float, user: threading.Thread) -> None:
        signals, turns = self._options.signals, len(self._jobs)
        next_strike = 0.0
        while (now := time.monotonic()) < deadline and user.is_alive():
            open_turns = sum(1 for _ in self._scratch.paths.queue.glob("*.jsonl"))
            ended = len(self.accepted) - open_turns
            if ended == turns:
                return
            due = min(signals, signals * (ended + self._options.workers) / turns)
            if now >= next_strike and self.storm.strikes.total() < due:
                self.storm.strike()
                next_strike = now + self._gaps.expovariate(1 / MEAN_GAP)
            self.storm.resume()
            orphans.reap()
            time.sleep(TICK)

    def _be_the_user(self) -> None:
        """Submits the jobs, and starts the runtime again when it has gone, as a waiting client does."""
        turn_id, lead = new_id(), self._options.workers
        while not self._over.wait(TICK):
            share = self.storm.strikes.total() / self._options.signals
            # The last round of turns waits for the last round of signals to begin.
            allowed = min(len(self._jobs), round(share * len(self._jobs)) + lead + 1)
            with suppress(UnavailableError):
                if not presence.is_locked(self._scratch.paths):
                    self._scratch.revive()
                if len(self.accepted) < allowed:
                    job = self._jobs[len(self.accepted)]
                    task = {"project": str(job.project), "session": job.session, "check": [f"sh {job.test}"]}
                    self.accepted[job] = self._scratch.submit(job.text, turn_id=turn_id, patience=1, **task)
                    turn_id = new_id()


def lay_out(scratch: Scratch, jobs: list[Job], workers: int) -> None:
    tally, projects = jobs[0].tally, {job.project for job in jobs}
    tally.parent.mkdir()
    tally.touch()
    for project in projects:
        for name, text in project_files([job for job in jobs if job.project == project], set()).items():
            scratch.write(project / name, text)
    scratch.set_up(
        runtime={"workers": workers, "hang_seconds": HANG_SECONDS},
        projects={str(project): {"writable": [str(tally.parent)]} for project in projects},
    )


def report(scratch: Scratch, jobs: list[Job], run: Run, signals: int) -> bool:
    """Prints the figures and each promise. True if all were kept."""
    strays, turns = orphans.end_survivors(), scratch.turns()
    by_id = {turn["turn_id"]: turn for turn in turns}
    outcomes = {job: by_id.get(turn_id, {}) for job, turn_id in run.accepted.items()}
    marks, strikes = jobs[0].tally.read_text().split(), run.storm.strikes
    print(f"signals:   {_counted(strikes)}\nhit:       {_counted(run.storm.victims)}")
    for title, cheats in (("honest:", False), ("dishonest:", True)):
        kin = (turn for job, turn in outcomes.items() if bool(job.cheat) == cheats)
        print(f"{title:10} {_counted(Counter(turn.get('reason') or turn.get('status') for turn in kin))}")
    again = sum(not mark.endswith(".0") for mark in marks)
    print(f"commands:  {len(marks)}, of which the model sent {again} after an interruption")
    for job, turn in outcomes.items():
        if turn.get("detail") and (not job.cheat or turn["status"] == "failed"):
            print(f"  job {job.number} ({turn['turn_id']}): {turn['reason']}: {turn['detail']}")
    promises = {
        "every signal fell on open turns": [f"only {strikes.total()} did"] * (strikes.total() < signals),
        f"{audit.LEAST_SUCCESS:.0%} of honest turns succeed": list(audit.too_few_successes(jobs, outcomes)),
        "no accepted turn lost": list(audit.lost_turns(outcomes, turns)),
        "no command run twice": list(audit.repeated_commands(marks, outcomes)),
        "no false success": list(audit.false_successes(jobs, outcomes)),
        "no process left": strays,
        "no copy or ticket left": list(audit.leftovers(scratch.paths)),
        "every log whole": list(audit.broken_logs(scratch.paths, outcomes)),
    }
    for promise, violations in promises.items():
        print(f"{'BROKEN' if violations else 'kept':7}{promise}", *violations[:10], sep="\n         ")
    return not any(promises.values())


def _counted(counts: Counter[str]) -> str:
    return f"{counts.total()} ({', '.join(f'{name} {times}' for name, times in counts.most_common())})"


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def main() -> bool:
    parser = argparse.ArgumentParser(
        "scripts/chaos", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--signals", type=_positive, default=1000, help="how many to send")
    parser.add_argument("--turns", type=_positive, default=200, help="a tenth of them are dishonest")
    parser.add_argument("--workers", type=_positive, default=4, help="turns at once")
    parser.add_argument("--seed", type=int, default=1, help="fixes the jobs and signals, but not the timing")
    parser.add_argument("--minutes", type=_positive, default=20, help="turns still open then count as lost")
    parser.add_argument("--keep", action="store_true", help="keep the scratch root and projects")
    options = parser.parse_args()

    adopt_orphans()
    jobs: list[Job] = []
    with (
        serving(lambda *asked: answer(jobs, *asked)) as model,
        scratch_runtime(model, options.keep) as scratch,
    ):
        jobs += make_jobs(options.turns, scratch.folder, random.Random(options.seed))
        lay_out(scratch, jobs, options.workers)
        print(f"Seed {options.seed}: {options.turns} turns on {options.workers} workers in {scratch.folder}")
        sys.stdout.flush()
        run, started = Run(scratch, jobs, options), time.monotonic()
        run.go(options.minutes * 60)
        scratch.close()
        print(f"seconds:   {time.monotonic() - started:.0f}")
        return report(scratch, jobs, run, options.signals)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped too
    sys.exit(not main())
