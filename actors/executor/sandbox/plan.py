"""What a turn's commands see under bubblewrap. It is worked out once, and kept for the turn."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from actors.executor.paths import home
from actors.executor.sandbox import linux, monorepo, places
from actors.executor.sandbox.caches import CACHES, Cache, caches_for_project
from actors.executor.sandbox.layout import Layout
from actors.executor.sandbox.lending import Lender
from actors.executor.sandbox.repository import find_repository
from actors.executor.sandbox.view import Mount, View
from p4proto.messages.executor import Site

_IN_MEMORY = ("/var/tmp", "/run")  # these last for one command: a bind would cost each launch more
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin", ".bin")


class Plan:
    def __init__(self, site: Site, layout: Layout, overlays: bool, caches: set[Cache]) -> None:
        self.site, self.layout, self.overlays = site, layout, overlays
        self.caches = set(CACHES) if site.allow_network else caches | caches_for_project(layout.folder)
        self.environment: dict[str, str] = {}  # what the mounts call for
        self._project, self._scratch = Path(site.project), layout.scratch.resolve()
        self._view, self._lender = View(), Lender(self._scratch, overlays)
        self._opened = places.open_writable(site)

        self._mount_system()
        self._view.add(Mount("write", self._project, layout.folder, self._project))
        self._show_tools()
        self._lend_caches()
        self._open_writable()
        self._configured = places.configured(site, layout)
        hidden = [*places.own(layout), *places.credentials(site), *self._configured]
        self._protect_git()
        self._lend_dependencies(hidden)
        self._lend_from_above()
        self._hide(hidden)

        self._in_copy = self._view.points_in(layout.folder)
        sources = (each.source for each in self._view if each.source and each.shows is None)
        self._in_scratch = [point for source in sources for _, point in self._view.points_in(source)]
        self._arguments = self._view.arguments()
        self._socket_masks: dict[str, list[str]] = {}
        self._stamp = self._scratch / f"plan-{os.urandom(4).hex()}"
        self._stamp.touch()

    def serves(self, site: Site, layout: Layout) -> bool:
        if site != self.site or layout != self.layout or not os.path.exists(self._stamp):
            return False
        # A copy gains none of the user's files, but the project itself may gain one that is to be hidden.
        return layout.folder != self._project or places.configured(site, layout) == self._configured

    def arguments(self) -> list[str]:
        """The mounts for a command that starts now.

        bubblewrap follows links while it makes mount points, and an earlier command may have left one.
        """
        for point in self._in_scratch:
            if link := _first_link(point, self._scratch):
                os.unlink(link)
        moved = [mount for mount, point in self._in_copy if self._is_displaced(mount, point)]
        mounts = self._view.without(moved).arguments() if moved else self._arguments
        return [*mounts, *self._mask_sockets()]

    def _is_displaced(self, mount: Mount, point: Path) -> bool:
        if mount.kind == "covered" and not os.path.isfile(point):
            return True  # its mount point would be a new file in the project
        return _first_link(point, self.layout.folder) is not None or os.path.isfile(point.parent)

    def _mount_system(self) -> None:
        self._view.add(Mount.of("read", Path("/")), Mount("dev", Path("/dev")), Mount("proc", Path("/proc")))
        (self._scratch / "tmp").mkdir(parents=True, exist_ok=True)
        self._view.add(*(Mount("memory", Path(name).resolve()) for name in _IN_MEMORY if os.path.isdir(name)))
        self._view.add(Mount("write", Path("/tmp").resolve(), self._scratch / "tmp"))
        if self.site.allow_network and os.path.exists(resolver := os.path.realpath("/etc/resolv.conf")):
            self._view.show(Path(resolver))

    def _show_tools(self) -> None:
        """Brings back what the environment names, where private temporary folders have covered it."""
        named = [home(self.site), *_named_paths(self.site.environment)]
        named += [self._project / each / "bin" for each in self.layout.borrowed]
        needed = {Path(os.path.realpath(path)) for path in named} | set(named)
        for folder in [each for each in needed if each.name in _PROGRAM_FOLDERS]:
            if self._view.over(folder).target != Path("/"):
                needed |= {folder.parent, *_installations_linked_from(folder)}
        for path in sorted(needed):
            if os.path.isdir(path) or os.path.isfile(path):
                self._view.show(path)

    def _lend_caches(self) -> None:
        for cache in CACHES:
            named = self.site.environment.get(cache.variable) or home(self.site) / cache.usual
            folder = Path(os.path.realpath(self._project / named))
            if any(folder.is_relative_to(each) for each in (self._project, *self._opened)):
                continue
            exists = os.path.isdir(folder) and os.access(folder, os.R_OK)
            if exists and cache in self.caches:
                self._view.add(*self._lender.lend(folder, cache.shape_for(self.site.allow_network)))
            elif not exists and cache.variable:  # there is nowhere to mount one
                self.environment[cache.variable] = f"/tmp/.home/{cache.usual}"

    def _open_writable(self) -> None:
        self._view.add(*(Mount.of("write", path) for path in self._opened if path != self._project))

    def _lend_dependencies(self, hidden: list[Path]) -> None:
        unseen = [path for path in hidden if path.is_relative_to(self._project)]
        for folder in (self._project / each for each in self.layout.borrowed):
            if any(folder.is_relative_to(path) for path in unseen):
                continue
            if folder.name == ".git" and folder.exists():
                self._view.add(Mount.of("read", folder))
            elif folder.exists() and folder not in self._opened:
                self._view.add(*self._lender.dependency(folder))
        # Before it runs anything, uv would build the project anew, which needs the network and a write.
        venv = monorepo.venv(self.site)
        if venv.is_dir() and not (self.site.allow_network and self._view.over(venv).kind != "read"):
            self.environment["UV_NO_SYNC"] = "1"

    def _lend_from_above(self) -> None:
        for folder in filter(self._is_read_only, monorepo.node_modules(self.site)):
            self._view.add(*self._lender.dependency(folder.resolve()))
        if (target := monorepo.cargo_target(self.site)) and self._is_read_only(target):
            if target.is_dir():
                self._view.add(self._lender.afresh(target.resolve()))
            else:  # there is nowhere to mount one
                self.environment["CARGO_TARGET_DIR"] = "/tmp/.target"

    def _is_read_only(self, folder: Path) -> bool:
        return self._view.over(folder.resolve()).kind == "read"

    def _protect_git(self) -> None:
        if repository := find_repository(self._project):
            self._view.show(repository.top)
            for store in sorted(repository.stores):
                self._view.protect(store)

    def _hide(self, hidden: list[Path]) -> None:
        blanks = places.blanks(self.site)
        for number, path in enumerate(sorted(hidden)):
            blank = None
            if path in blanks:
                blank = self._scratch / f"blank-{number}"
                blank.write_text(blanks[path])
            self._view.add(*self._view.masks(path, blank))

    def _mask_sockets(self) -> list[str]:
        """A read-only mount does not stop a connection, and programs put their sockets anywhere."""
        words = []
        for name in linux.bound_sockets():
            if name not in self._socket_masks and _is_socket(name):
                real = Path(os.path.realpath(name))
                masks = [] if real in self._opened else self._view.masks(real)
                self._socket_masks[name] = [word for mask in masks for word in mask.arguments()]
            if self._socket_masks.get(name) and _is_socket(name):
                words += self._socket_masks[name]
        return words


def _named_paths(environment: dict[str, str]) -> list[Path]:
    parts = (part for value in environment.values() for part in value.split(os.pathsep))
    return [Path(os.path.normpath(part)) for part in parts if part.startswith("/") and part[1:2] != "/"]


def _installations_linked_from(folder: Path) -> Iterator[Path]:
    """Where a folder's programs really are, such as the Python that a virtual environment was made from."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                for program in (os.path.join(folder, os.readlink(entry)), os.path.realpath(entry)):
                    holder = Path(os.path.normpath(program)).parent
                    yield from (holder, holder.parent) if holder.name in _PROGRAM_FOLDERS else (holder,)


def _first_link(path: Path, base: Path) -> str | None:
    walked = str(base)
    for part in path.parts[len(base.parts) :]:
        if os.path.islink(walked := f"{walked}/{part}"):
            return walked
    return None


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return False
