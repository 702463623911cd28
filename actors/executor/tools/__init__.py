"""The file tools. docs/architecture.md says how to add one.

bench, places, files  where a tool works, what a path means there, and how files are opened and replaced
document, pages       a file as text, and as much of it as fits in one result
reading, editing      the tools on one file, and the read guard
matching, indentation what replace_text forgives; nearest, what it shows on a miss
tree, searching       the tools on many files; search_program does the matching
"""

import errno
from collections.abc import Callable
from typing import Any, NamedTuple

from actors.executor.tools.bench import Bench, Knowledge, Outcome, ToolError
from actors.executor.tools.editing import append_file, replace_text, write_file
from actors.executor.tools.overview import overview
from actors.executor.tools.reading import read_file
from actors.executor.tools.searching import search_code
from actors.executor.tools.tree import list_files
from p4proto.actions import AppendFile, Edit, ListFiles, Look, ReadFile, ReplaceText, SearchCode, WriteFile
from p4proto.evidence import Effect

__all__ = ["Bench", "FileResult", "overview", "run_file_tool"]

TOOLS: dict[type[Look | Edit], Callable[[Bench, Any, Knowledge], Outcome]] = {
    ReadFile: read_file,
    ListFiles: list_files,
    SearchCode: search_code,
    WriteFile: write_file,
    AppendFile: append_file,
    ReplaceText: replace_text,
}


class FileResult(NamedTuple):
    effect: Effect
    written: str | None  # the file that really changed, symlinks resolved


def run_file_tool(bench: Bench, action: Look | Edit, seen: Knowledge) -> FileResult:
    """Whatever the model sends, the answer is a result. A full disk raises OSError, with no file changed."""
    try:
        outcome = TOOLS[type(action)](bench, action, seen)
    except ToolError as error:
        outcome = error.outcome
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        outcome = Outcome(f"{action.name} failed, and changed nothing: {error.strerror}.", ok=False)
    effect = Effect(
        ok=outcome.ok,
        output=bench.presentable(outcome.output),
        guarded=outcome.guarded,
        forgiven=outcome.forgiven,
        seen=outcome.seen or {},
    )
    return FileResult(effect, outcome.written)
