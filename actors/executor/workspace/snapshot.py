"""A project as it was at one moment: all its bytes in one file, and a list of where each lies."""

import os
import stat
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from actors.executor.workspace import disk
from actors.executor.workspace.entries import Content, Entry, content_at, create
from actors.executor.workspace.ignore import IgnoreRules
from actors.executor.workspace.scope import Scope
from actors.executor.workspace.stamps import Stamps
from actors.executor.workspace.survey import Survey
from actors.executor.workspace.versions import Version
from p4proto.errors import P4Error
from p4proto.messages.executor import Site


class Packed(NamedTuple):
    mode: int
    size: int
    modified: int
    stamp: int
    offset: int


@dataclass
class Snapshot:
    folder: Path
    scope: Scope
    files: dict[str, Packed]  # each folder before what it holds
    borrowed: list[str]
    left_out: list[str]
    _versions: dict[str, Version] = field(default_factory=dict)

    @classmethod
    def take(cls, site: Site, root: Path, folder: Path, checkpoint: disk.Checkpoint) -> "Snapshot":
        survey = Survey(site, root, checkpoint)
        files, offset = {}, 0
        with disk.fresh_folder(folder), (folder / "pack").open("wb", buffering=disk.CHUNK_BYTES) as pack:
            for path, entry in survey.entries.items():
                checkpoint()
                try:
                    chunks = () if entry.is_folder else content_at(f"{site.project}/{path}", entry).chunks
                    size = sum(map(pack.write, chunks))
                except FileNotFoundError:
                    continue
                except PermissionError:
                    survey.scope.outside.add(path)
                    survey.left_out.append(path)
                    continue
                files[path] = Packed(entry.mode, size, entry.modified, entry.stamp, offset)
                offset += size
        return cls(folder, survey.scope, files, survey.borrowed, survey.left_out)

    def save(self) -> None:
        scope = self.scope
        fixed = [asdict(scope.rules), scope.hidden, list(scope.outside), list(scope.pinned), scope.expected]
        disk.save(self.folder / "list", [fixed, self.files, self.borrowed, self.left_out])

    @classmethod
    def load(cls, folder: Path) -> "Snapshot":
        (rules, hidden, outside, pinned, expected), files, borrowed, left_out = disk.load(folder / "list")
        scope = Scope(IgnoreRules(**rules), hidden, set(outside), set(pinned), expected)
        return cls(folder, scope, {path: Packed(*each) for path, each in files.items()}, borrowed, left_out)

    def project_stamps(self) -> Stamps:
        """A scan of the project from these finds all that has been touched since."""
        return Stamps.of({path: Entry(*packed[:4]) for path, packed in self.files.items()})

    def version(self, path: str) -> Version | None:
        if (packed := self.files.get(path)) and path not in self._versions:
            blob = "" if stat.S_ISDIR(packed.mode) else self.content(path).name()
            self._versions[path] = Version(packed.mode, blob)
        return self._versions.get(path)

    def content(self, path: str) -> Content:
        def chunks() -> Iterator[bytes]:
            with (self.folder / "pack").open("rb", buffering=0) as pack:
                yield from _slice(pack.fileno(), self.files[path])

        return Content(self.files[path].size, chunks())

    def lay_out(self, folder: Path, checkpoint: disk.Checkpoint) -> Stamps:
        """Makes a copy with the project's own times, so that what was out of date there is so here."""
        with disk.fresh_folder(folder), (self.folder / "pack").open("rb", buffering=0) as pack:
            for path, packed in self.files.items():
                checkpoint()
                create(f"{folder}/{path}", packed.mode, _slice(pack.fileno(), packed), packed.modified)
        stamps = Stamps()
        stamps.scan(folder, enter=lambda _: True)
        return stamps


def _slice(pack: int, packed: Packed) -> Iterator[bytes]:
    offset, end = packed.offset, packed.offset + packed.size
    while offset < end:
        if not (chunk := os.pread(pack, min(end - offset, disk.CHUNK_BYTES), offset)):
            raise P4Error("P4's snapshot of the project is cut short, perhaps by a loss of power. Run again.")
        offset += len(chunk)
        yield chunk
