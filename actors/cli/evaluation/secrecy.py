"""Where a model could read a hidden test or a solution, since its commands see the whole machine."""

import glob
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from actors.cli.evaluation.suite import PACKAGED, Exercise
from actors.executor.sandbox.repository import find_repository

_IN_A_COPY = "actors/cli/evaluation/tasks"


def places_to_hide(exercises: Iterable[Exercise]) -> list[str]:
    """The tasks, the history of any repository that holds them, and the copies that installing P4 left."""
    folders = {PACKAGED.resolve(), *_copies_of_packaged()}
    folders |= {file.parent for each in exercises for file in (each.file, each.file.resolve())}
    repositories = filter(None, map(find_repository, folders))
    return sorted(map(str, folders.union(*(repository.stores for repository in repositories))))


def _copies_of_packaged() -> Iterator[Path]:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    unpacked_by_uv = f"{glob.escape(os.environ.get('UV_CACHE_DIR') or f'{caches}/uv')}/archive-*/*"
    yield from map(Path, glob.glob(f"{unpacked_by_uv}/{_IN_A_COPY}"))
    with suppress(metadata.PackageNotFoundError):
        # An installer records there the checkout that it installed from.
        origin = json.loads(metadata.distribution("p4-agent").read_text("direct_url.json") or "{}")
        if (copy := Path(unquote(origin.get("url", "").removeprefix("file://")), _IN_A_COPY)).is_dir():
            yield copy.resolve()
