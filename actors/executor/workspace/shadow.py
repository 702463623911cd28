"""A turn's shadow git directory: it stores versions, and git diffs and merges them.

P4 writes the objects itself and keeps no index or ref. So no filter, hook or setting of the user's can alter
a byte, and there is no lock for a killed git to leave behind.
"""

import hashlib
import os
import stat
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from actors.executor.paths import parents
from actors.executor.workspace import disk
from actors.executor.workspace.entries import Content
from actors.executor.workspace.versions import ChangeSet, Version, blobs
from p4proto.errors import P4Error


class ShrankError(P4Error):
    pass


class Shadow:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._objects = folder / "objects"

    def has(self, name: str) -> bool:
        return self._file(name).exists()

    def put(self, content: Content, kind: str = "blob") -> str:
        """Stores an object, and returns its name."""
        self._objects.mkdir(parents=True, exist_ok=True)
        digest, packer, length = hashlib.sha1(usedforsecurity=False), zlib.compressobj(1), 0
        descriptor, draft = tempfile.mkstemp(dir=self._objects)
        try:
            with open(descriptor, "wb") as output:
                pieces = content.as_object(kind)
                header = next(pieces)
                digest.update(header)
                output.write(packer.compress(header))
                for piece in pieces:
                    digest.update(piece)
                    output.write(packer.compress(piece))
                    length += len(piece)
                output.write(packer.flush())
            if length != content.size:
                raise ShrankError("A file was being rewritten while P4 read it. Try again.")
            file = self._file(digest.hexdigest())
            file.parent.mkdir(exist_ok=True)
            os.replace(draft, file)
        finally:
            Path(draft).unlink(missing_ok=True)
        return digest.hexdigest()

    def get(self, name: str) -> Content:
        """An object's content. The empty name, which a folder has, gives none."""
        if not name:
            return Content.of(b"")
        pieces = self._inflate(name)
        header, _, first = next(pieces).partition(b"\0")

        def chunks() -> Iterator[bytes]:
            yield first
            yield from pieces

        return Content(int(header.split()[1]), chunks())

    def flush(self, changes: ChangeSet) -> None:
        files = [self._file(name) for name in blobs(changes)]
        disk.flush([*files, *{file.parent for file in files}])

    def keep_only(self, names: set[str]) -> None:
        for file in self._objects.glob("??/*"):
            if file.parent.name + file.name not in names:
                file.unlink(missing_ok=True)

    def diff(self, changes: ChangeSet, exact: bool = True) -> bytes:
        """A unified diff. An exact one spells out binary files too, so that `git apply` takes it."""
        if not changes:
            return b""
        trees = [self._tree({path: change[side] for path, change in changes.items()}) for side in (0, 1)]
        settings = [] if exact else ["-c", "core.bigFileThreshold=4m"]
        done = self._git(*settings, "diff-tree", "-r", "--binary" if exact else "--patch", *trees)
        if done.returncode:
            raise P4Error(f"git could not make the diff: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def merge(self, base: str, ours: str, theirs: str) -> str | None:
        """The blob that has both sides' edits; None if they overlap, or are not text."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            files = [f"{folder}/{number}" for number in range(3)]
            for file, name in zip(files, (ours, base, theirs), strict=True):
                with open(file, "wb") as output:
                    output.writelines(self.get(name).chunks)
            done = self._git("merge-file", "--stdout", *files)
        return None if done.returncode else self.put(Content.of(done.stdout))

    def _file(self, name: str) -> Path:
        return self._objects / name[:2] / name[2:]

    def _inflate(self, name: str) -> Iterator[bytes]:
        unpacker = zlib.decompressobj()
        with self._file(name).open("rb") as file:
            while not unpacker.eof:
                packed = unpacker.unconsumed_tail or file.read(disk.CHUNK_BYTES)
                piece = unpacker.decompress(packed, disk.CHUNK_BYTES)
                if not packed and not piece:
                    raise P4Error(f"A stored version is damaged: {self._file(name)}")
                yield piece

    def _tree(self, versions: Mapping[str, Version | None]) -> str:
        rows: defaultdict[str, list[tuple[bytes, bytes]]] = defaultdict(list, {"": []})

        def add(path: str, mode: bytes, name: str, order: bytes = b"") -> None:
            folder, _, last = path.rpartition("/")
            label = os.fsencode(last)
            rows[folder].append((label + order, b"%s %s\0%s" % (mode, label, bytes.fromhex(name))))

        def store(folder: str) -> str:
            return self.put(Content.of(b"".join(row for _, row in sorted(rows[folder]))), "tree")

        files = {path: version for path, version in versions.items() if version and version.blob}
        for path, version in files.items():
            add(path, _git_mode(version.mode), version.blob)
        for folder in sorted({each for path in files for each in parents(path)}, reverse=True):
            add(folder, b"40000", store(folder), order=b"/")
        return store("")

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        if not (self.folder / "refs").exists():
            # Appending never shows a git that is already running an empty file.
            with (self.folder / "HEAD").open("a") as head:
                head.write("" if head.tell() else "ref: refs/heads/none\n")
            (self.folder / "refs").mkdir(exist_ok=True)
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        return subprocess.run(
            ["git", "--bare", "-c", "core.quotePath=false", *arguments],
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )


def _git_mode(mode: int) -> bytes:
    return b"120000" if stat.S_ISLNK(mode) else b"100755" if mode & stat.S_IXUSR else b"100644"
