"""Finding bubblewrap, and running a command in it."""

import os
import shutil
import stat
import subprocess
import time
from functools import lru_cache
from pathlib import Path

from actors.executor.sandbox import linux
from actors.executor.sandbox.caches import Cache, caches_named_in
from actors.executor.sandbox.layout import Layout
from actors.executor.sandbox.plan import Plan
from actors.executor.sandbox.process import (
    Ending,
    Job,
    LaunchError,
    Pipes,
    follow,
    leftover,
    reap,
    send,
    start,
)
from p4proto.messages.executor import Site

# No --new-session: the launcher has no terminal to protect, and one process group is killed in one call.
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
# bash reads this before the command. The byte tells the command's failure from the sandbox's; and if the
# executor died too early for --die-with-parent to notice, writing it fails, and the command never starts.
_PRELUDE = rb"unset BASH_ENV; printf '\0' >&2 || exit; exec </dev/null 2>&1"
_PROBE_SECONDS = 3
_KEPT_PLANS = 8

_working: set[str] = set()
_plans: dict[Path, Plan] = {}  # by scratch folder, oldest first


def find(search_path: str) -> str | None:
    folders = filter(os.path.isabs, search_path.split(os.pathsep))  # a relative one would be in the project
    return shutil.which("bwrap", path=os.pathsep.join(folders))


def why_unusable(search_path: str) -> str | None:
    """Starts a sandbox, since a system may have bubblewrap and forbid the namespaces that it needs."""
    program = find(search_path)
    if program is None:
        return "bubblewrap is not installed"
    if program not in _working:
        mounts = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
        try:
            trial = _ask(program, *_ISOLATION, *mounts, "/bin/sh", "-c", ":")
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{program} does not run ({error})"
        if trial.returncode:
            said = trial.stderr.strip().partition("\n")[0] or f"exit code {trial.returncode}"
            return f"{program} cannot start a sandbox ({said})"
        _working.add(program)
    return None


def run(job: Job, site: Site, layout: Layout) -> tuple[Ending, int]:
    program = _program(site.environment.get("PATH", os.defpath))
    plan, caches = _plans.get(layout.scratch), caches_named_in(job.arguments[-1])
    if plan is None or not plan.serves(site, layout):
        plan = _plan(site, layout, _has_overlays(program), caches)
    elif not caches <= plan.caches:
        plan = _plan(site, layout, plan.overlays, caches | plan.caches)
    # Something mounted may have gone, or the last command's overlays may still be in use. If it is
    # neither, the kernel or the root's filesystem has no overlays to give.
    for overlays in (plan.overlays, False):
        try:
            return _launch(program, job, plan)
        except LaunchError:
            time.sleep(0.05)
            plan = _plan(site, layout, overlays, plan.caches)
    return _launch(program, job, plan)


def _plan(site: Site, layout: Layout, overlays: bool, caches: set[Cache]) -> Plan:
    _plans.pop(layout.scratch, None)
    if len(_plans) >= _KEPT_PLANS:
        del _plans[next(iter(_plans))]
    plan = _plans[layout.scratch] = Plan(site, layout, overlays, caches)
    return plan


def _launch(program: str, job: Job, plan: Plan) -> tuple[Ending, int]:
    options = [*_ISOLATION, *plan.arguments(), "--chdir", plan.site.project]
    if plan.site.allow_network:
        options.append("--share-net")
    for variable in (job.environment | plan.environment | {"BASH_ENV": "/dev/stdin"}).items():
        options += ("--setenv", *variable)
    scoped = plan.site.allow_network and _can_be_scoped(program)

    with Pipes() as pipes:
        (stdin, prelude), (output, stdout), (complaints, stderr) = pipes.make(), pipes.make(), pipes.make()
        (their_options, our_options), (alive, status) = pipes.make(), pipes.make()
        send(prelude, _PRELUDE)
        prelude.close()
        # The options go through a pipe, so that no --env value shows in a list of processes.
        channels = ("--args", str(their_options.fileno()), "--json-status-fd", str(status.fileno()))
        # If the executor has died, bubblewrap must still have a reader for its first status line: a broken
        # pipe would end it just before it releases its child, which then waits for ever.
        reader = pipes.enter_context(open(os.dup(alive.fileno()), "rb", 0))  # noqa: SIM115
        process = start(
            [program, *channels, "--sync-fd", str(reader.fileno()), "--", *job.arguments],
            *(stdin, stdout, stderr, their_options, status, reader),
            before_exec=linux.shut_out_abstract_sockets if scoped else None,
        )
        try:
            send(our_options, os.fsencode("\0".join(options) + "\0"))
            our_options.close()
            ending = follow(output, alive, job)
            if ending == "exited":
                process.wait()  # it closes the pipe just before it exits
        finally:
            code = reap(process)
        job.capture.add(leftover(output))
        if ending == "exited" and b"\0" not in (said := leftover(complaints)):
            raise LaunchError(said.decode(errors="replace").strip() or f"{program} exited with {code}")
        return ending, code


@lru_cache(maxsize=32)
def _program(search_path: str) -> str:
    if program := find(search_path):
        return program
    raise LaunchError("bubblewrap is no longer on PATH")


@lru_cache(maxsize=32)
def _has_overlays(program: str) -> bool:
    return "--overlay-src" in _ask(program, "--help").stdout


def _can_be_scoped(program: str) -> bool:
    """Landlock would take away the privilege of a setuid bubblewrap."""
    return linux.can_shut_out_abstract_sockets() and not os.stat(program).st_mode & stat.S_ISUID


def _ask(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        arguments,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_PROBE_SECONDS,
        env={},
    )
