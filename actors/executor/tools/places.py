"""What a path from the model means, and whether a tool may go there."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from actors.executor.tools.bench import Bench, ToolError

MAX_PATH_CHARACTERS = 4096
MAX_SYMLINKS = 40


class Place(NamedTuple):
    base: Path  # the workspace, or the project for what is borrowed from it
    path: str  # relative, with no symlink in it; "" is the top
    borrowed: str = ""  # the dependency folder that it is in

    @property
    def file(self) -> Path:
        return self.base / self.path

    @property
    def name(self) -> str:
        return self.path or "."


def locate(bench: Bench, path: str) -> Place:
    """Follows the path as a command would, which sees the workspace at the project's own path."""
    if "\0" in path or len(path) > MAX_PATH_CHARACTERS:
        raise ToolError("That is not a valid path. Send a path relative to the project.")
    name = os.path.basename(path).removeprefix("..") or "."
    outside = ToolError(f'{path} is outside the project. Send a relative path, such as "{name}".')
    if path.startswith("~/"):
        raise outside
    _require_unicode(path)
    here, ahead, symlinks = bench.project, list(reversed(Path(path).parts)), 0
    while ahead:
        part = ahead.pop()
        here = here.parent if part == ".." else here / part
        if here == bench.folder:
            here = bench.project
        if bench.project.is_relative_to(here):
            continue
        inside = here.is_relative_to(bench.project)
        real = _place(bench, here).file if inside else here
        if os.path.islink(real):
            symlinks += 1
            if symlinks > MAX_SYMLINKS:
                raise ToolError(f"{path} is a symlink that leads in a circle. Use another path.")
            if inside:
                _require_visible(bench, _place(bench, here))
            here = here.parent
            ahead.extend(reversed(real.readlink().parts))
    if not here.is_relative_to(bench.project):
        raise outside
    place = _place(bench, here)
    _require_unicode(place.path)
    _require_visible(bench, place)
    return place


def _place(bench: Bench, here: Path) -> Place:
    path = "/".join(here.parts[len(bench.project.parts) :])
    borrowed = next((name for name in bench.borrowed if f"{path}/".startswith(name.rstrip("/") + "/")), "")
    return Place(bench.project if borrowed else bench.folder, path, borrowed)


def _require_visible(bench: Bench, place: Place) -> None:
    if ".git" in place.path.lower().split("/"):
        raise ToolError("File tools do not touch .git. To see history, send run_command with git log.")
    if place.path and bench.hides(place.path, os.path.isdir(place.file)):
        raise ToolError(f"{place.path} is hidden from you by the user's settings. Go on without it.")


def _require_unicode(path: str) -> None:
    try:
        path.encode(sys.getfilesystemencoding())
    except UnicodeEncodeError:
        raise ToolError("That file name is not valid on this system. Use run_command for it.") from None
