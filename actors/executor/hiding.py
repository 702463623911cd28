"""What `hide` means, for the copy, the file tools and the sandbox alike.

An entry is a line of an ignore file at the top of the project. One that starts with `/`, `~` or `..` is also
a path on the machine, and may hold wildcards there too.
"""

import glob
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from actors.executor.paths import expand, home, join, matches, parents, within
from actors.executor.patterns import patterns_in
from p4proto.messages.executor import Site

_IGNORE_CASE = sys.platform == "darwin"


def hidden_rules(site: Site, root: Path) -> str:
    """The ignore file for what must not be seen in the project: `hide`, and P4's root."""
    project, lines = Path(site.project), []
    for entry in site.hide:
        if _is_on_the_machine(entry):
            named = [expand(entry, home(site), project), *_found(entry, site)]
            lines += [f"/{_literal(path)}" for each in named if (path := within(project, each))]
        line = re.sub(r"^(!?)\./", r"\1/", entry)
        lines.append(re.sub("^#", r"\\#", line))  # no entry is a comment
        if "[" in line:  # a real name may have brackets in it
            lines.append(line.replace("[", r"\["))
    if path := within(project, root):  # last, so that no `!` can take it back
        lines.append(f"/{_literal(path)}")
    return "\n".join(lines)


def is_named(rules: str, path: str, is_folder: bool) -> bool:
    """For a relative path in a folder that is known to be visible."""
    if _IGNORE_CASE:
        rules, path = rules.lower(), path.lower()
    return bool(rules and patterns_in(rules).verdict(path, is_folder))


def is_hidden(rules: str, path: str, is_folder: bool) -> bool:
    return bool(rules) and (
        is_named(rules, path, is_folder) or any(is_named(rules, each, True) for each in parents(path))
    )


def hidden_under(rules: str, project: Path, start: str, skipped: Collection[str] = ()) -> Iterator[str]:
    """The outermost hidden paths in one of the project's folders."""
    waiting = [start]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError), os.scandir(project / folder) as entries:
            for entry in entries:
                path = join(folder, entry.name)
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_named(rules, path, is_folder):
                    yield path
                elif is_folder and entry.name != ".git" and path not in skipped:
                    waiting.append(path)


def hidden_elsewhere(site: Site) -> list[Path]:
    """What `hide` names outside the project."""
    found = (path for entry in filter(_is_on_the_machine, site.hide) for path in _found(entry, site))
    return [path for path in found if not within(Path(site.project), path)]


def all_hidden(site: Site, root: Path) -> list[Path]:
    """What a project hides now, as paths that mean the same to a turn in one of its subfolders."""
    project = Path(site.project)
    inside = hidden_under(hidden_rules(site, root), project, "")
    return [*(project / path for path in inside), *hidden_elsewhere(site)]


def _is_on_the_machine(entry: str) -> bool:
    return entry.partition("/")[0] in ("", "~", "..")


def _found(entry: str, site: Site) -> list[Path]:
    return [path.resolve() for path in matches(entry, home(site), Path(site.project))]


def _literal(path: str) -> str:
    return glob.escape(path.replace("\\", "\\\\")).replace(" ", r"\ ")
