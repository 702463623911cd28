"""A filesystem as a command will see it: a stack of mounts, and bubblewrap's arguments for it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple


class Mount(NamedTuple):
    kind: Literal["read", "write", "overlay", "memory", "empty", "covered", "dev", "proc"]
    target: Path
    source: Path | None = None  # what is mounted; of an overlay, the layer that is only read
    shows: Path | None = None  # the real path of the user's that it shows, or shows a copy of
    layers: Path | None = None  # holds an overlay's `upper` and `work`

    @classmethod
    def of(cls, kind: Literal["read", "write"], path: Path, at: Path | None = None) -> "Mount":
        real = Path(os.path.realpath(path))
        return cls(kind, at or path, real, real)

    def arguments(self) -> list[str]:
        target, source = str(self.target), str(self.source)
        match self.kind:
            case "read":
                return ["--ro-bind", source, target]
            case "write":
                return ["--bind", source, target]
            case "overlay":
                upper, work = f"{self.layers}/upper", f"{self.layers}/work"
                return ["--overlay-src", source, "--overlay", upper, work, target]
            case "memory" | "empty":
                return ["--tmpfs", target]
            case "covered":  # a bind allows no devices, so opening the null device is refused
                return ["--ro-bind", str(self.source or os.devnull), target]
            case "dev" | "proc":
                return [f"--{self.kind}", target]


class View:
    """The deepest mount over a path decides what is there; of two at one path, the one added later."""

    def __init__(self) -> None:
        self._mounts: dict[Path, Mount] = {}

    def __iter__(self) -> Iterator[Mount]:
        return iter(sorted(self._mounts.values(), key=lambda mount: len(mount.target.parts)))

    def add(self, *mounts: Mount) -> None:
        self._mounts.update((mount.target, mount) for mount in mounts)

    def over(self, path: Path) -> Mount:
        return next(self._mounts[each] for each in (path, *path.parents) if each in self._mounts)

    def show(self, path: Path) -> None:
        """Makes a path visible, read-only, if it lies under scratch space."""
        cover = self.over(path)
        if cover.kind in ("write", "memory") and cover.shows is None and cover.target != path:
            self.add(Mount.of("read", path))

    def protect(self, path: Path) -> None:
        """Makes a path visible and read-only, whatever holds it."""
        if self.over(path).kind != "read":
            self.add(Mount.of("read", path))

    def masks(self, real: Path, blank: Path | None = None) -> list[Mount]:
        """The mounts that would hide a real path at each place where it can be seen.

        A file becomes unreadable, unless there is a `blank` to show in its place.
        """
        masks = []
        for mount in self._mounts.values():
            if mount.shows and mount.source and real.is_relative_to(mount.shows):
                inner = real.relative_to(mount.shows)
                if self.over(mount.target / inner) is mount and os.path.exists(mount.source / inner):
                    is_folder = os.path.isdir(mount.source / inner)
                    target = mount.target / inner
                    masks.append(Mount("empty", target) if is_folder else Mount("covered", target, blank))
        return masks

    def points_in(self, folder: Path) -> list[tuple[Mount, Path]]:
        """The mounts that stand on a mounted folder of the host's, each with its mount point there."""
        return [
            (mount, folder / mount.target.relative_to(below.target))
            for mount in self
            if (below := self.over(mount.target.parent)).source == folder and below.kind == "write"
        ]

    def without(self, dropped: list[Mount]) -> "View":
        """This view, less some mounts and all that stand on them."""
        view = View()
        view.add(*(each for each in self if not any(each.target.is_relative_to(d.target) for d in dropped)))
        return view

    def arguments(self) -> list[str]:
        mounts = list(self)
        # Sealed last, since other mounts may need their mount points made in them.
        seals = [["--remount-ro", str(each.target)] for each in mounts if each.kind == "empty"]
        return [word for words in (*map(Mount.arguments, mounts), *seals) for word in words]
