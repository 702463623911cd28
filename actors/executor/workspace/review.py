"""A turn's changes as the judge is shown them."""

import fnmatch
import os
import re
from pathlib import Path

from actors.common.secrets import conceal
from actors.executor.paths import within
from actors.executor.workspace import disk
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.versions import Change, Version, has_content, listed, named
from p4proto.messages.executor import Changes, How, Inspect
from p4proto.text import UndecodableError, decode

MANIFESTS = (
    "pyproject.toml setup.py setup.cfg requirements*.txt Pipfile uv.lock poetry.lock environment.yml "
    "package.json package-lock.json pnpm-lock.yaml yarn.lock Cargo.toml go.mod Gemfile composer.json "
    "pom.xml build.gradle build.gradle.kts mix.exs"
)
MOST_VERSION_BYTES = 1 << 20
SMALLEST_SHARE = 200  # bytes of one file's diff; less would show its header alone
CUT = b"[cut]\n"


def review(request: Inspect, workspace: Workspace, checkpoint: disk.Checkpoint) -> Changes:
    unread = workspace.prepare(checkpoint).unread
    result, shadow = workspace.result(), workspace.turn.shadow
    files, only_carried = named(result.changes), named({} if result.is_own else result.differences)
    secrets = request.site.secrets
    diff = conceal(shadow.diff(result.changes, exact=False).decode(errors="replace"), secrets)
    missing = [
        name for name in request.required if not _will_exist(workspace, Path(request.site.project), name)
    ]
    facts = {
        "{} changed, but no dependency was installed: the checks ran on those that the project has.": [
            path
            for path in files
            if any(fnmatch.fnmatchcase(_name(path), each) for each in MANIFESTS.split())
        ],
        "Ignored, and so not kept unless a file tool writes it or --expect names it: {}.": [
            name for name in missing if os.path.lexists(workspace.folder / name)
        ],
        "Left out of the workspace, as too large or not readable: {}.": sorted(
            {*workspace.snapshot.left_out, *unread}
        ),
    }
    return Changes(
        files={path: _kind(change) for path, change in files.items()},
        only_carried={path: _kind(change) for path, change in only_carried.items()},
        missing=missing,
        versions={
            path: (conceal(_text(shadow, before), secrets), conceal(_text(shadow, after), secrets))
            for path, (before, after) in (files | only_carried).items()
            if _name(path) in request.versions_of
        },
        diff=shorten(diff, request.diff_bytes),
        notices=[sentence.format(listed(paths)) for sentence, paths in facts.items() if paths],
    )


def shorten(diff: str, limit: int) -> str:
    """Cuts the longest files' diffs first, so that a lock file cannot crowd out the real change."""
    sections = re.split(rb"(?m)^(?=diff --git )", diff.encode())[1:]
    room = limit
    for done, place in enumerate(sorted(range(len(sections)), key=lambda place: len(sections[place]))):
        share = min(room, max(room // (len(sections) - done), SMALLEST_SHARE))
        if len(sections[place]) > share:
            kept = sections[place][: max(share - len(CUT), 0)]
            sections[place] = kept[: kept.rfind(b"\n") + 1] + CUT if share >= len(CUT) else b""
        room -= len(sections[place])
    return b"".join(sections).decode()


def _will_exist(workspace: Workspace, project: Path, name: str) -> bool:
    """In the project, once the changes are applied. What is ignored or borrowed stays there as it is."""
    path = within(project, name)
    if path and workspace.snapshot.scope.counts(path, os.path.isdir(workspace.folder / path)):
        return os.path.exists(workspace.folder / path)
    return os.path.exists(project / name)


def _kind(change: Change) -> How:
    before, after = map(has_content, change) if any(map(has_content, change)) else map(bool, change)
    return "modified" if before and after else "added" if after else "deleted"


def _text(shadow: Shadow, version: Version | None) -> str:
    content = shadow.get(version.blob if version else "")
    if content.size <= MOST_VERSION_BYTES:
        try:
            return decode(b"".join(content.chunks)).text
        except UndecodableError:
            pass
    return f"[unreadable: {version and version.blob}]"  # still unlike any other version


def _name(path: str) -> str:
    return path.rpartition("/")[2]
