"""search_code. The matching is done by `search_program`, in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

from actors.common.clip import some
from actors.common.plural import count
from actors.executor.tools.bench import Bench, Knowledge, Outcome, ToolError
from actors.executor.tools.document import MAX_FILE_BYTES
from actors.executor.tools.places import locate
from actors.executor.tools.tree import files_at, fitting
from p4proto.actions import SearchCode
from p4proto.text import unix_lines

MAX_MATCHES = 60
MAX_SECONDS = 10.0
SCANNER = Path(__file__).with_name("search_program.py")


def search_code(bench: Bench, action: SearchCode, seen: Knowledge) -> Outcome:
    place = locate(bench, action.path or ".")
    files = files_at(bench, place)
    job = {
        "folder": str(place.base),
        "files": files,
        "query": unix_lines(action.query),
        "secrets": bench.secret_lines,
        "max_matches": MAX_MATCHES + 1,
        "max_bytes": MAX_FILE_BYTES,
        "seconds": MAX_SECONDS,
    }
    # -I -S keeps the project off its import path and starts it quickly; it is given ours.
    command = [sys.executable, "-I", "-S", str(SCANNER), str(SCANNER.parents[3]), *filter(None, sys.path)]
    scan = subprocess.run(command, input=json.dumps(job).encode(), capture_output=True, check=False)
    if scan.returncode > 0:
        raise ToolError("The search failed. Send a simpler query, or run_command with grep.")
    reports = [json.loads(line) for line in scan.stdout.split(b"\n")[:-1]]
    matches = [text for kind, text in reports if kind == "match"]
    skipped = [text for kind, text in reports if kind == "skipped"]
    lines = fitting(bench, matches[:MAX_MATCHES])
    if len(lines) < len(matches):
        lines.append("[More matches are not shown. Send a narrower query or path.]")
    elif scan.returncode:
        lines.append(f"[Stopped after {MAX_SECONDS:g} s. Send a simpler query or a narrower path.]")
    elif not lines:
        lines.append(f"No matches in {count(len(files) - len(skipped), 'file')}.")
    if skipped:
        lines.append(f"[Not searched, being too large or unreadable: {some(skipped, 1)}.]")
    return Outcome("\n".join(lines), ok=bool(matches) or not scan.returncode)
