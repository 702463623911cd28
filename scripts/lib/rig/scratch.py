"""A runtime of its own in a temporary folder, driven by the real command or, for speed, by its client."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import psutil

from actors.cli.call import RUNTIME
from broker import presence, summary
from broker.client import Client
from broker.index import Index
from broker.launcher import ensure_runtime
from p4proto.codec import Record
from p4proto.paths import Root
from scripts.lib.rig.model import Model
from tests.support.driver import P4

PATIENCE_SECONDS = 600


class RigError(Exception):
    """The work did not go as scripted, so a figure would be meaningless."""


class Scratch(P4):
    def __init__(self, folder: Path, model: Model) -> None:
        super().__init__(folder, model)
        self.folder, self.paths = folder, Root(self.root)
        self.set_up()

    def set_up(self, **tables: Record) -> None:
        """Writes config.toml. Whatever these tables leave out is the default."""
        tables["server"] = {"url": self.server.url, "lock_path": str(self.folder), **tables.get("server", {})}
        self.configure("".join(f"{name} = {_toml(table)}\n" for name, table in tables.items()))

    def must(self, *args: object) -> str:
        done = self(*args, timeout=PATIENCE_SECONDS)
        if done.returncode:
            raise RigError(
                f"`p4 {args[0]}` exited {done.returncode}: {done.stderr[-500:]}{done.stdout[-500:]}"
            )
        return done.stdout

    def revive(self) -> None:
        ensure_runtime(self.paths, RUNTIME)

    @cached_property
    def client(self) -> Client:
        self.revive()
        return Client(self.paths, self.revive)

    def submit(self, text: str = "Do the work", **options: object) -> str:
        fields = {"text": text, "project": str(self.project), "environment": self.env}
        return self.client.submit(**{**fields, "patience": PATIENCE_SECONDS, **options})["turn"]["turn_id"]

    def turns(self) -> list[Record]:
        with closing(Index.for_reading(self.paths)) as index:
            return list(index.all_turns())

    def see_through(self, *turn_ids: str) -> None:
        """Waits for these turns, and insists that each succeeds."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with closing(Index.for_reading(self.paths)) as index:
            for turn_id in turn_ids:
                while summary.is_open(turn := index.get(turn_id).turn) and time.monotonic() < deadline:
                    time.sleep(0.02)
                if turn["status"] != "success":
                    raise RigError(f"A turn is {turn['status']} ({turn['reason']}): {turn['detail']}")

    def actors(self) -> dict[str, psutil.Process]:
        """The roster's processes, by name. A pid that has since passed to another program is left out."""
        found = {}
        for actor in (presence.read_roster(self.paths) or {"actors": []})["actors"]:
            with suppress(psutil.Error):
                if self.owns(process := psutil.Process(actor["pid"])):
                    found[actor["name"]] = process
        return found

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self.actors().values())

    def await_quiet(self) -> None:
        """Lets the tidying after a turn end, so that it is not charged to what is measured next."""
        before, deadline = -1.0, time.monotonic() + PATIENCE_SECONDS
        while (now := self.cpu_seconds()) - before > 0.015 and time.monotonic() < deadline:
            before = now
            time.sleep(0.2)

    def owns(self, process: psutil.Process) -> bool:
        """Actors are forks, so each has the command line that started this root's runtime."""
        return process.cmdline()[1 : len(RUNTIME) + 1] == [*RUNTIME[1:], str(self.root)]

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()
            del self.client
        presence.stop(self.paths)


@contextmanager
def scratch_runtime(model: Model, keep: bool = False) -> Iterator[Scratch]:
    """The runtime is not started yet."""
    folder = Path(tempfile.mkdtemp(prefix="p4-rig-")).resolve()
    try:
        with closing(Scratch(folder, model)) as scratch:
            yield scratch
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
