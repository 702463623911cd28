"""One call of a tool. One that can change files starts at most once, whoever dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from actors.common.secrets import conceal_each
from actors.executor.paths import within
from actors.executor.sandbox import Completed
from actors.executor.tools import Bench, FileResult, run_file_tool
from actors.executor.workspace import disk
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.versions import fingerprint, named
from p4proto.actions import ACTIONS, Edit, Look, RunCommand
from p4proto.errors import UsageError
from p4proto.evidence import Effect
from p4proto.messages.executor import RunTool, Site

INTERRUPTED = (
    "Interrupted: P4 was stopped during this call and has not repeated it. "
    "It may have done all, some or none of its work, so look before you send it again."
)


def run_tool(request: RunTool, workspace: Workspace, runner: Runner) -> Effect:
    kind = ACTIONS.get(request.tool_name)
    action = kind and kind.model_validate(request.tool_args)
    if not isinstance(action, Look | Edit | RunCommand):
        raise UsageError(f"{request.tool_name} is not a tool.")
    workspace.prepare(runner.checkpoint)
    if isinstance(action, Look):
        return _file_tool(request, action, workspace).effect

    started, ended = (workspace.turn.work / f"{event}-{request.step}" for event in ("started", "ended"))
    if ended.exists() and ended.stat().st_size:
        return Effect.model_validate(disk.load(ended))
    # Neither file is synced, so after a restart of the machine their absence proves nothing.
    if started.exists() or request.issued < _boot_time():
        effect = Effect(ok=False, output=INTERRUPTED, interrupted=True)
    elif isinstance(action, RunCommand):
        effect = _command(request.site, action, workspace, runner, started)
    else:
        effect = _edit(request, action, workspace, started)
    result = workspace.result(stored=False)
    state = fingerprint(result.differences) if result.is_own else ""
    changed = conceal_each(named(result.changes), request.site.secrets)  # a file's name can hold one
    effect = effect.model_copy(update={"files_state": state, "changed_files": changed})
    with suppress(OSError):  # a repeat is then told that it was interrupted
        disk.save(ended, effect.model_dump())
    return effect


@contextmanager
def _marked(started: Path) -> Iterator[None]:
    """Records that a call has begun. One that a full disk kept from beginning may be sent again."""
    started.touch()
    try:
        yield
    except OSError:
        started.unlink()
        raise


def _edit(request: RunTool, action: Edit, workspace: Workspace, started: Path) -> Effect:
    target = None
    with suppress(ValueError):  # not a path at all, as the tool will say
        if request.site.in_place:
            target = within(workspace.folder, os.path.realpath(workspace.folder / action.path))
    with workspace.step(writes=target):
        with _marked(started):
            effect, written = _file_tool(request, action, workspace)
        if written:
            workspace.note_edit(written)
        return effect


def _file_tool(request: RunTool, action: Look | Edit, workspace: Workspace) -> FileResult:
    site, snapshot, started = request.site, workspace.snapshot, time.monotonic()
    bench = Bench(
        folder=workspace.folder,
        project=Path(site.project),
        borrowed=(*snapshot.borrowed, *snapshot.left_out),  # no write to either could be applied or undone
        scope=snapshot.scope,
        secrets=site.secrets,
        chunk_bytes=site.chunk_bytes,
        output_bytes=site.output_bytes,
    )
    effect, written = run_file_tool(bench, action, request.seen)
    return FileResult(effect.model_copy(update={"seconds": time.monotonic() - started}), written)


def _command(site: Site, action: RunCommand, workspace: Workspace, runner: Runner, started: Path) -> Effect:
    timeout = min(action.timeout_seconds or site.timeout_seconds, site.timeout_seconds)
    with workspace.command(), _marked(started):
        done = runner.command(site, action.command, timeout, workspace.folder, workspace.snapshot.borrowed)
    output = _describe(done, timeout)
    return Effect(
        ok=done.exit_code == 0, output=output, seconds=done.seconds, exit_code=done.exit_code, hint=done.hint
    )


def _describe(done: Completed, timeout: float) -> str:
    status = f"exit {done.exit_code}" + (f": timed out after {timeout:g} s" if done.timed_out else "")
    return "\n".join(filter(None, (status, done.output.rstrip("\n"), done.hint)))


@cache
def _boot_time() -> float:
    return psutil.boot_time()
