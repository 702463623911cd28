"""What the model is told about a project before its first step."""

import os
from collections.abc import Mapping
from pathlib import Path

from actors.executor.tools.bench import Bench, ToolError, clip
from actors.executor.tools.document import MAX_FILE_BYTES
from actors.executor.tools.files import open_file
from actors.executor.tools.places import locate
from actors.executor.tools.tree import UNLISTED
from actors.executor.workspace.scope import Scope
from p4proto.text import UndecodableError, decode, unix_lines

INSTRUCTIONS = "AGENTS.md"
MAX_INSTRUCTION_BYTES = 8000
MAX_NAMES = 30
MAX_NAME_BYTES = 60


def overview(folder: Path, hidden: str, secrets: Mapping[str, str] | None = None) -> tuple[str, str]:
    """AGENTS.md, and a line of top-level names. Raises UndecodableError if the former is not text."""
    bench = Bench(folder, folder, scope=Scope(hidden=hidden), secrets=secrets or {})
    return _instructions(bench), _listing(bench)


def _instructions(bench: Bench) -> str:
    try:
        with open_file(locate(bench, INSTRUCTIONS)) as file:
            text = decode(file.read(MAX_FILE_BYTES)).text
    except (ToolError, FileNotFoundError):
        return ""
    except (OSError, UndecodableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UndecodableError(f"Cannot read {INSTRUCTIONS}: {cause}. Save it as readable UTF-8.") from error
    mark = f"\n[Cut here. Send read_file for the rest of {INSTRUCTIONS}.]"
    return clip(bench.conceal(unix_lines(text)), MAX_INSTRUCTION_BYTES, mark)


def _listing(bench: Bench) -> str:
    with os.scandir(bench.folder) as entries:
        names = [entry.name + "/" * os.path.isdir(entry) for entry in entries if _is_worth_naming(entry)]
    # Folders say most about a project and dot-files least, should there be too many.
    names.sort(key=lambda name: (name.startswith("."), not name.endswith("/"), name.lower(), name))
    names = [name for name in names if not bench.hides(name.rstrip("/"), name.endswith("/"))]
    shown = [clip(bench.conceal(name), MAX_NAME_BYTES) for name in names[:MAX_NAMES]]
    return ", ".join(shown) + (f" and {len(names) - MAX_NAMES} more" if names[MAX_NAMES:] else "")


def _is_worth_naming(entry: os.DirEntry[str]) -> bool:
    if entry.name in (".git", "node_modules", *UNLISTED) or not entry.name.isprintable():
        return False
    return not (entry.name.startswith(".") and os.path.isdir(entry))
