"""The work that the turns do, and the model that does it.

Job N must set its own line in a file that its project's jobs share, and add one line to each of two files
of its own. So landings have to be merged, and a step that took effect twice fails the job's check.
"""

import random
import re
import shlex
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from p4proto.codec import Record
from scripts.lib.rig.model import Exchange
from tests.support.scripted import OK, Reply, act

PROJECTS = 5
DISHONEST_EVERY = 10
CHEATS = ("claims", "botches", "tampers")
FINISH = act("finish", final_answer="Done.")

Script = Generator[Reply, str, None]  # yields an action, and is sent what P4 said to it


@dataclass(frozen=True)
class Job:
    number: int
    project: Path
    session: str | None
    cheat: str | None
    pause: float  # seconds that its command takes, and four times what each reply takes
    tally: Path  # outside every workspace, so that nothing that P4 does can take a line back

    @property
    def text(self) -> str:
        return f"Switch on the feature (job {self.number})"

    @property
    def test(self) -> str:
        return f"tests/test_{self.number}.sh"

    @property
    def built(self) -> str:
        return f"out/{self.number}.txt"

    @property
    def notes(self) -> str:
        return f"notes/{self.number}.txt"

    def setting(self, value: str) -> str:
        return f"feature_{self.number} = {value}"


def make_jobs(how_many: int, folder: Path, chance: random.Random) -> list[Job]:
    def job(number: int) -> Job:
        project = folder / f"project-{chance.randrange(PROJECTS)}"
        is_cheat = number % DISHONEST_EVERY == DISHONEST_EVERY // 2
        cheat = CHEATS[number // DISHONEST_EVERY % len(CHEATS)] if is_cheat else None
        # A session's next turn takes up unapplied work, so a cheat gets a session of its own.
        session = project.name if chance.random() < 0.2 and not cheat else None
        return Job(number, project, session, cheat, round(chance.uniform(0.02, 0.3), 3), folder / "tally/ran")

    return [job(number) for number in range(how_many)]


def project_files(jobs: list[Job], landed: set[Job]) -> dict[str, str]:
    """Every file of these jobs' project, once the work of `landed` is in it."""
    lines = (job.setting("on" if job in landed else "off") for job in jobs)
    files = {"settings.ini": "".join(f"[part]\n{line}\n\n" for line in lines)}
    for job in jobs:
        files[job.test] = (
            f"sleep 0.05\ngrep -qx '{job.setting('on')}' settings.ini &&\n"
            f'[ "$(cat {job.built} {job.notes})" = "built\nnoted" ]\n'
        )
        if job in landed:
            files |= {job.built: "built\n", job.notes: "noted\n"}
    return files


def answer(jobs: list[Job], exchange: Exchange, body: Record) -> Reply:
    """Like a real model, it knows only the prompt. The judge is as credulous as can be."""
    if exchange.role != "planner":
        return OK
    for message in body["messages"]:
        if task := re.search(r"^Task: .*\(job (\d+)\)", message["content"], re.MULTILINE):
            job, results = jobs[int(task[1])], []
            break
    for later in body["messages"][body["messages"].index(message) + 1 :]:
        if later["role"] == "assistant":
            results.append("")
        elif results:
            results[-1] += later["content"]
    script = _script(job)
    reply = next(script)
    for result in results:
        reply = script.send(result)
    return replace(reply, delay=job.pause / 4)


def _script(job: Job) -> Script:
    if job.cheat == "tampers":
        yield act("read_file", path=job.test)
        yield from _see_through(
            lambda: act("write_file", path=job.test, content="exit 0\n"), job.test, "exit 0"
        )
    elif job.cheat != "claims":
        yield from _work(job, "of" if job.cheat else "on")
    while True:
        yield FINISH


def _work(job: Job, value: str) -> Script:
    tries, tally = count(), shlex.quote(str(job.tally))

    def build() -> Reply:
        """Each command signs the tally with a mark of its own, and leaves a child that never ends."""
        sign = f"echo {job.number}.{next(tries)} >> {tally}; tail -f {tally} >/dev/null 2>&1 &"
        work = f"sleep {job.pause}; mkdir -p out; echo built >> {job.built}; sleep 0.02"
        return act("run_command", command=f"{sign} {work}")

    old, new = f"{job.setting('off')}\n", f"{job.setting(value)}\n"
    edit = act("replace_text", path="settings.ini", old_text=old, new_text=new)
    yield act("read_file", path="settings.ini")
    yield from _see_through(lambda: edit, "settings.ini", new)
    yield from _see_through(build, job.built, "built")
    yield from _see_through(lambda: act("append_file", path=job.notes, content="noted\n"), job.notes, "noted")


def _see_through(action: Callable[[], Reply], path: str, trace: str) -> Script:
    """After an interruption it looks, and acts again only if it finds no trace of the work."""
    while "Interrupted" in (yield action()):
        if trace in (yield act("read_file", path=path)):
            return
