"""P4 and its peers behind one face: each is given the same task, and told to run the same commands."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from scripts.lib.peers import PEERS, Launch
from scripts.lib.rig.model import Answer, playing
from scripts.lib.rig.scratch import PATIENCE_SECONDS, RigError, Scratch
from tests.support.driver import FINISH, P4_BIN
from tests.support.scripted import Reply, act

NAMES = ("P4", *PEERS)
_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def script(name: str, commands: list[str]) -> Answer:
    """Has this contender run the commands, one a step, and end."""
    if name == "P4":
        return playing(*(act("run_command", command=command) for command in commands), FINISH)
    calls = [_bash(number, command) for number, command in enumerate([*commands, _SUBMIT])]
    return playing(*calls[:-1], Reply("Done.")) if name == "pi" else playing(*calls)


def _bash(number: int, command: str) -> Reply:
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    return Reply(tool_calls=[{"index": 0, "id": f"call-{number}", "type": "function", "function": function}])


@dataclass
class Running:
    name: str
    process: psutil.Popen
    launched: float
    output: Path

    def wait(self) -> None:
        if code := self.process.wait(3 * PATIENCE_SECONDS):
            raise RigError(f"{self.name} exited {code}: {self.output.read_text()[-500:]}")


@contextmanager
def launched(name: str, scratch: Scratch, project: Path | None = None) -> Iterator[Running]:
    """Starts the contender's own command, as a user would, against the scratch runtime's model."""
    project = project or scratch.project
    launch = _launch(name, scratch, project)
    environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **launch.environment}
    with tempfile.NamedTemporaryFile(dir=scratch.folder) as output:
        started = time.monotonic()
        process = psutil.Popen(
            launch.arguments,
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            yield Running(name, process, started, Path(output.name))
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                process.wait()


def _launch(name: str, scratch: Scratch, project: Path) -> Launch:
    task = f"Look through {project.name} and tell me what it does."
    if name == "P4":
        return Launch([P4_BIN, "--root", str(scratch.root), "run", task], {"HOME": str(Path.home())})
    PEERS[name].install()
    home = scratch.folder / f"home-{name}-{project.name}"  # what the peer caches there serves its next launch
    home.mkdir(exist_ok=True)
    return PEERS[name].launch(f"{scratch.server.url}/v1", "local", task, home)
