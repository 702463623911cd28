"""Running a command in the project itself, under Landlock or under nothing."""

import marshal
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from actors.executor.sandbox import linux, monorepo, places
from actors.executor.sandbox.layout import Layout
from actors.executor.sandbox.process import (
    Ending,
    Job,
    LaunchError,
    Pipes,
    Stop,
    follow,
    leftover,
    reap,
    send,
    start,
)
from actors.executor.sandbox.repository import find_repository
from p4proto.messages.executor import Site

GIT_REFUSAL = "P4 does not let commands change this repository."

_KEEPER = (sys.executable, "-E", "-S", "-X", "utf8", str(Path(__file__).with_name("keeper.py")))
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
_TIME_TO_CLEAR_UP = 1.0


def run(job: Job, site: Site, layout: Layout) -> tuple[Ending, int]:
    scratch = layout.scratch.resolve()
    (scratch / "tmp").mkdir(parents=True, exist_ok=True)
    environment, grants = job.environment | _git_guard(site, scratch, job.environment), None
    if site.confinement == "landlock":
        environment |= _into_scratch(scratch)
        if monorepo.venv(site).is_dir() and not site.allow_network:
            environment["UV_NO_SYNC"] = "1"
        grants = _grants(site, layout, scratch)

    with Pipes() as pipes:
        (stdin, lifeline), (output, stdout), (alive, stderr) = pipes.make(), pipes.make(), pipes.make()
        complaints, complain = pipes.make()
        process = start([*_KEEPER, str(complain.fileno())], stdin, stdout, stderr, complain)
        try:
            orders = (job.arguments, environment, str(layout.folder), grants, site.allow_network)
            send(lifeline, marshal.dumps(orders))
            ending = follow(output, alive, job)
        finally:
            lifeline.close()
            follow(output, alive, job._replace(deadline=time.monotonic() + _TIME_TO_CLEAR_UP, stop=Stop()))
            code = reap(process)
        job.capture.add(leftover(output))
        if said := leftover(complaints):
            raise LaunchError(said.decode(errors="replace"))
        return ending, code


def _into_scratch(scratch: Path) -> dict[str, str]:
    """Landlock cannot put one folder in the place of another, so tools are told where to write."""
    return {
        "TMPDIR": f"{scratch}/tmp",
        "XDG_CACHE_HOME": f"{scratch}/cache",
        "npm_config_cache": f"{scratch}/cache/npm",
    }


def _grants(site: Site, layout: Layout, scratch: Path) -> list[tuple[str, int]]:
    opened = places.open_writable(site)
    hidden = places.hidden(site, layout)
    unreadable = {str(path) for path in hidden}
    on_the_way = {str(parent) for path in hidden for parent in path.parents}
    grants = [(path, linux.READ) for path in _all_but("/", unreadable, on_the_way)]
    for path in map(str, (layout.folder.resolve(), *opened)):
        grants.append((path, linux.READ_AND_WRITE & ~(linux.READ if path in on_the_way else 0)))
    return grants + [(path, linux.READ_AND_WRITE) for path in (str(scratch), *_DEVICES)]


def _all_but(path: str, hidden: set[str], on_the_way: set[str]) -> list[str]:
    """Landlock only grants, and for all beneath a folder. So a path is hidden by granting its neighbours."""
    if path not in on_the_way or path in hidden:
        return [] if path in hidden else [path]
    inner: list[str] = []
    with suppress(OSError):
        inner = [os.path.join(path, name) for name in os.listdir(path)]
    return [each for entry in inner for each in _all_but(entry, hidden, on_the_way)]


def _git_guard(site: Site, scratch: Path, environment: dict[str, str]) -> dict[str, str]:
    """Nothing here can make `.git` read-only. A hook, for this repository alone, refuses to move any ref."""
    repository = find_repository(Path(site.project))
    if repository is None:
        return {}
    settings, hooks = scratch / "git" / "config", scratch / "git" / "hooks"
    if not settings.exists():
        hooks.mkdir(parents=True, exist_ok=True)
        hook = hooks / "reference-transaction"
        hook.write_text(f'#!/bin/sh\n[ "$1" != prepared ] || {{ echo "{GIT_REFUSAL}" >&2; exit 1; }}\n')
        hook.chmod(0o700)
        quoted = str(hooks).replace("\\", "\\\\").replace('"', '\\"')
        settings.write_bytes(os.fsencode(f'[core]\nhooksPath = "{quoted}"\n'))
    guard, count = {"GIT_OPTIONAL_LOCKS": "0"}, int(environment.get("GIT_CONFIG_COUNT", 0))
    for store in repository.stores:
        pattern = "".join(f"\\{each}" if each in "*?[]\\" else each for each in str(store))
        guard[f"GIT_CONFIG_KEY_{count}"] = f"includeIf.gitdir:{pattern}.path"
        guard[f"GIT_CONFIG_VALUE_{count}"] = str(settings)
        count += 1
    return guard | {"GIT_CONFIG_COUNT": str(count)}
