"""Each project's standing goal."""

import hashlib
import os
from pathlib import Path

from p4proto.errors import UsageError
from p4proto.paths import Root

MAX_GOAL_CHARACTERS = 10_000


def read_goal(root: Root, project: str) -> str:
    try:
        return _file(root, project).read_text("utf-8")
    except FileNotFoundError:
        return ""


def write_goal(root: Root, project: str, text: str) -> None:
    """Empty text clears the goal."""
    if len(text) > MAX_GOAL_CHARACTERS:
        raise UsageError(f"A goal is at most {MAX_GOAL_CHARACTERS} characters. Put the rest in AGENTS.md.")
    root.create()
    root.goals.mkdir(mode=0o700, exist_ok=True)
    fresh = root.goals / f"{os.getpid()}.new"
    fresh.write_text(text.strip(), "utf-8", "replace")
    fresh.replace(_file(root, project))


def _file(root: Root, project: str) -> Path:
    return root.goals / f"{hashlib.sha256(os.fsencode(project)).hexdigest()[:16]}.txt"
