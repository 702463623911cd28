"""The files under a folder, as .gitignore leaves them: list_files, and hints for a wrong path."""

import difflib
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from actors.common.plural import count
from actors.executor.paths import join
from actors.executor.tools.bench import Bench, Knowledge, Outcome, ToolError, size
from actors.executor.tools.places import Place, locate
from actors.executor.workspace.entries import entry_at
from actors.executor.workspace.ignore import CACHES
from p4proto.actions import ListFiles

UNLISTED = CACHES | {".DS_Store"}
MAX_ENTRIES = 200
MAX_SECONDS = 20
MAX_COMPARED_NAMES = 5000


def list_files(bench: Bench, action: ListFiles, seen: Knowledge) -> Outcome:
    place = locate(bench, action.path or ".")
    files = files_at(bench, place)
    if not files:
        return Outcome(f"There are no files in {place.name}.")
    # Shows as many levels as fit, and a count for each folder below them.
    level = len(Path(place.path).parts) + 1
    entries = _entries(files, level)
    while len(entries) <= MAX_ENTRIES and any(path.count("/") >= level for path in files):
        deeper = _entries(files, level + 1)
        if len(deeper) > MAX_ENTRIES or size("\n".join(deeper)) > bench.room:
            break
        entries, level = deeper, level + 1
    if len(entries) > MAX_ENTRIES:
        entries.sort(key=lambda entry: "/ (" not in entry)  # a folder tells more than a file
    shown = fitting(bench, entries[:MAX_ENTRIES])
    if len(shown) < len(entries):
        shown.append(f"[{len(entries) - len(shown)} more not shown. Send search_code to find a file.]")
    return Outcome("\n".join(shown))


def files_at(bench: Bench, place: Place) -> list[str]:
    """Relative paths, sorted. A file or folder that is asked for by name counts even if it is ignored."""
    if not os.path.exists(place.file):
        raise missing(bench, place)
    if not place.file.is_dir():
        return [place.path]
    deadline = time.monotonic() + MAX_SECONDS
    # Ignore rules stop at a nested repository, as they do for git.
    above = (place.file, *place.file.parents)[: len(Path(place.path).parts)]
    top = next((folder for folder in above if os.path.lexists(folder / ".git")), place.base)
    files = [] if place.borrowed else _in_scope(bench, place, _walk(place.base, top, place.file, deadline))
    if not files and place.path:
        files = _walk(place.base, top, place.file, deadline, respect_ignores=False)
    dependencies = () if place.borrowed else tuple(name.rstrip("/") + "/" for name in bench.borrowed)
    return sorted(
        path for path in files if not path.startswith(dependencies) and not bench.hides(path, False)
    )


def missing(bench: Bench, place: Place, otherwise: str = "Send list_files to see what does.") -> ToolError:
    near = _near_names(bench, place)
    hint = f"Did you mean {' or '.join(near)}?" if near else otherwise
    return ToolError(f"{place.name} does not exist. {hint}")


def fitting(bench: Bench, lines: list[str]) -> list[str]:
    """The first lines, as many as one result can carry."""
    room = bench.room
    return [line for line in map(bench.conceal, lines) if (room := room - size(line) - 1) >= 0]


def _in_scope(bench: Bench, place: Place, files: list[str]) -> list[str]:
    """git saw only the ignore files. The turn also knows what is tracked, and the rules from outside."""
    folders = {path.rpartition("/")[0] for path in files} - {""}
    ignored = {folder for folder in folders if bench.scope.is_ignored(folder, True)}
    kept = [path for path in files if path.rpartition("/")[0] not in ignored]
    for path in bench.scope.pinned.difference(kept):
        entry = path.startswith(join(place.path, "")) and entry_at(place.base, path)
        if entry and not entry.is_folder:
            kept.append(path)
    return kept


def _entries(files: list[str], level: int) -> list[str]:
    groups = Counter(path if path.count("/") < level else _folder(path, level) for path in files)
    return [f"{name} ({count(n, 'file')})" if name.endswith("/") else name for name, n in groups.items()]


def _folder(path: str, level: int) -> str:
    return path[: -len(path.split("/", level)[-1])]


def _near_names(bench: Bench, place: Place) -> list[str]:
    """The same name in another folder, or a similar name."""
    try:
        files = files_at(bench, Place(bench.folder, ""))
    except (ToolError, OSError):
        return []
    folder, _, name = place.path.lower().rpartition("/")
    paths: dict[str, list[str]] = {}
    for path in (*files, *sorted({path.rpartition("/")[0] for path in files} - {""})):
        paths.setdefault(path.rpartition("/")[2].lower(), []).append(path)
    names = list(paths)
    if len(names) > MAX_COMPARED_NAMES:
        names = [each for each in names if paths[each][0].lower().rpartition("/")[0] == folder]
    close = [name] if name in paths else difflib.get_close_matches(name, names[:MAX_COMPARED_NAMES], 3, 0.7)
    near = [path for each in close for path in paths[each]]
    return sorted(near, key=lambda path: -len(os.path.commonpath([path.lower(), folder])))[:3]


def _walk(base: Path, top: Path, folder: Path, deadline: float, respect_ignores: bool = True) -> list[str]:
    prefix = "" if top == base else f"{top.relative_to(base)}/"
    options = ["--exclude-standard", *(f"--exclude={name}" for name in UNLISTED)] if respect_ignores else []
    files = []
    for name in _ls_files(top, [*options, "--", str(folder.relative_to(top))], deadline):
        if name.endswith("/"):  # a nested repository, which git does not enter
            files += _walk(base, top / name, top / name, deadline, respect_ignores)
        else:
            files.append(prefix + name)
    return files


def _ls_files(top: Path, arguments: list[str], deadline: float) -> list[str]:
    """Runs on an empty repository of its own, so no other, and none of the user's settings, has a say."""
    with tempfile.TemporaryDirectory(prefix="p4-list-") as repository:
        for name in ("objects", "refs"):
            Path(repository, name).mkdir()
        Path(repository, "HEAD").write_text("ref: refs/heads/main\n")
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": repository,
            "GIT_WORK_TREE": str(top),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        try:
            listing = subprocess.run(
                ["git", "ls-files", "--others", "-z", *arguments],
                cwd=top,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=deadline - time.monotonic(),
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise ToolError("That folder takes too long to list. Send a path further down.") from None
        except subprocess.CalledProcessError as error:
            raise ToolError(f"Cannot list the files: {os.fsdecode(error.stderr).strip()}") from error
    return os.fsdecode(listing.stdout).split("\0")[:-1]
