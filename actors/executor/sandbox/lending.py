"""Lending commands a folder of the user's: they read what is in it, and what they write goes to scratch.

An overlay does just that. Without overlays, the stand-in is a folder of links into a read-only mount of
the original: new entries can be made beside the links, and those that tools write into are left out.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from actors.executor.sandbox.view import Mount

_ORIGINAL = ".p4"
_MOST_LINKS = 1000  # a larger subfolder is linked whole, since each link takes time to make


class Shape(NamedTuple):
    """How to make a stand-in, as globs over the paths inside the folder."""

    fresh: str = ""  # left out
    opened: str = ""  # real folders, which hold links in turn


_NODE_MODULES = Shape(fresh=".cache .vite .vite-temp .vitest .tmp", opened="@* .bin")


class Lender:
    def __init__(self, scratch: Path, overlays: bool) -> None:
        self._scratch, self._overlays = scratch, overlays

    def dependency(self, folder: Path) -> list[Mount]:
        """Without overlays most are simply read-only, since their tools need not write there."""
        if folder.name == "node_modules" and folder.is_dir():
            return self.lend(folder, _NODE_MODULES)
        return [self._overlay(folder) if self._can_overlay(folder) else Mount.of("read", folder)]

    def lend(self, folder: Path, shape: Shape) -> list[Mount]:
        return [self._overlay(folder)] if self._can_overlay(folder) else self._stand_in(folder, shape)

    def afresh(self, folder: Path) -> Mount:
        """An empty folder in its place: what the user builds there meanwhile would pass for up to date."""
        empty = self._space("fresh", folder)
        empty.mkdir(parents=True, exist_ok=True)
        return Mount("write", folder, empty)

    def _can_overlay(self, folder: Path) -> bool:
        """The kernel refuses layers that overlap."""
        return self._overlays and folder.is_dir() and not self._scratch.is_relative_to(folder.resolve())

    def _overlay(self, folder: Path) -> Mount:
        layers = self._space("layers", folder)
        for name in ("upper", "work"):
            (layers / name).mkdir(parents=True, exist_ok=True)
        return Mount.of("read", folder)._replace(kind="overlay", layers=layers)

    def _stand_in(self, folder: Path, shape: Shape) -> list[Mount]:
        # It keeps its name, because Node finds a package's dependencies in the `node_modules` above it.
        original = Path(_ORIGINAL, folder.name)
        links = self._space("links", folder)
        if not links.exists():  # after this, it is the commands' to change
            unfinished = links.with_suffix(".new")
            (unfinished / original).mkdir(parents=True, exist_ok=True)
            for inner, target in _links(str(folder), "", str(original), shape):
                with suppress(FileExistsError):
                    os.symlink(target, unfinished / inner) if target else os.mkdir(unfinished / inner)
            unfinished.rename(links)
        return [Mount("write", folder, links), Mount.of("read", folder, at=folder / original)]

    def _space(self, kind: str, folder: Path) -> Path:
        return self._scratch / kind / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


def _links(folder: str, inner: str, original: str, shape: Shape) -> Iterator[tuple[str, str | None]]:
    """Each entry of a stand-in, with the target of its link, or None for a folder."""
    with os.scandir(os.path.join(folder, inner)) as entries:
        for entry in entries:
            path = inner + entry.name
            if _among(path, shape.fresh) or path == _ORIGINAL:
                continue
            if entry.is_symlink():  # as it is, so that one to a package of the project's leads to the copy
                yield path, os.readlink(entry)
            elif _among(path, shape.opened) and _is_small_folder(entry.path):
                yield path, None
                yield from _links(folder, f"{path}/", f"../{original}", shape)
            else:
                yield path, f"{original}/{path}"


def _is_small_folder(path: str) -> bool:
    try:
        with os.scandir(path) as entries:
            return next(islice(entries, _MOST_LINKS, None), None) is None
    except OSError:
        return False


def _among(path: str, globs: str) -> bool:
    return any(path.count("/") == each.count("/") and fnmatchcase(path, each) for each in globs.split())
