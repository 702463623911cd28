"""Projects, roots and scripts to measure with. All are the same on every run."""

import os
import random
import shutil
import subprocess
from pathlib import Path

from broker import journal
from scripts.lib.rig.model import playing
from scripts.lib.rig.scratch import Scratch
from tests.support.driver import FINISH
from tests.support.scripted import Reply, act

SMALL_PROJECT = 20  # files
NOTE = act("run_command", command="echo noted >> NOTES.md")  # a change that needs no contract
_NOUNS = ("order", "price", "stock", "route", "batch", "owner", "limit", "total", "entry", "level")


def echoes(how_many: int) -> list[Reply]:
    return [act("run_command", command=f"echo step-{number}") for number in range(how_many)]


def source_code(seed: str, functions: int = 4) -> str:
    """Four functions are about 200 tokens: a short excerpt, or the end of a test run."""
    chance = random.Random(seed)

    def function() -> str:
        one, two, three = chance.sample(_NOUNS, 3)
        return (
            f"def {one}_of_{two}({two}, {three}=None):\n"
            f"    if {three} is None:\n"
            f"        {three} = {two}.{three} + {chance.randrange(100)}\n"
            f"    return [each.{one} for each in {two} if each.size < {three}]\n\n\n"
        )

    return "".join(function() for _ in range(functions))


def module(number: int) -> str:
    return f"src/package_{number // 100}/module_{number}.py"


def fill_project(scratch: Scratch, files: int) -> None:
    """Makes it a git repository of this many modules."""
    for number in range(files):
        scratch.write(module(number), f"VERSION = 0\n\n\n{source_code(str(number))}")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    unconfigured = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], cwd=scratch.project, env=unconfigured, check=True)


def fill_root(scratch: Scratch, turns: int) -> None:
    """Runs one turn that changes a file, and copies all that it left in the root under other ids."""
    model, paths = scratch.server, scratch.paths
    usual, model.answer = model.answer, playing(*echoes(3), NOTE, FINISH)
    scratch.see_through(original := scratch.submit())
    model.answer = usual
    scratch.close()
    session = scratch.turns()[0]["session"]
    log = paths.events(session).read_text()
    frames = [frame for frame, _ in journal.read(paths.frames)]
    kept = list(paths.workspaces.glob(f"*/{original}"))
    for number in range(1, turns):
        twin = f"{number:012x}"
        paths.events(twin).parent.mkdir()
        paths.events(twin).write_text(log.replace(original, twin).replace(session, twin))
        journal.append(paths.frames, [frame | {"turn_id": twin} for frame in frames])
        for folder in kept:
            shutil.copytree(folder, Path(folder.parent, twin))
    for file in paths.state.glob(f"{paths.index.name}*"):
        file.unlink()
    scratch.must("up")  # which builds the index again
