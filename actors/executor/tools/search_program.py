"""The program behind search_code: a job as JSON on stdin, and a JSON line for each finding on stdout.

A regular expression can run for ever, and holds the interpreter while it does. Only a process can be
stopped then, and this one stops itself, even if the executor has died.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]

import json
import os
import re
import signal
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from actors.common.secrets import conceal
from p4proto.text import UndecodableError, decode, unix_lines

EXCERPT_CHARACTERS = 200


class Query:
    """Matches as text, and as a regular expression if it is one: `f(x)` and `a[0]` are both."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pattern = None
        if set(text) & set(r".^$*+?{}[]\|()"):
            with suppress(re.error, RecursionError, OverflowError, ValueError):
                self.pattern = re.compile(text, re.MULTILINE)

    def find(self, text: str) -> int | None:
        if (start := text.find(self.text)) >= 0:
            return start
        return match.start() if self.pattern and (match := self.pattern.search(text)) else None

    def lines_in(self, text: str) -> Iterator[tuple[int, str]]:
        if not text or (start := self.find(text)) is None:
            return
        lines, found = text.removesuffix("\n").split("\n"), False
        for number, line in enumerate(lines, 1):
            if self.find(line) is not None:
                found = True
                yield number, line
        if not found and ("\n" in self.text or r"\n" in self.text):  # it spans lines
            index = min(text.count("\n", 0, start), len(lines) - 1)
            yield index + 1, lines[index]

    def excerpt(self, line: str) -> str:
        if len(line) <= EXCERPT_CHARACTERS:
            return line
        start = max((self.find(line) or 0) - EXCERPT_CHARACTERS // 4, 0)
        end = start + EXCERPT_CHARACTERS
        return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def read_text(path: str, max_bytes: int) -> str | None:
    """Empty for a binary file or a symlink. None for what may be text, but cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return "" if os.path.islink(path) else None
    data = b""
    try:
        status = os.fstat(descriptor)
        if status.st_size > max_bytes or not stat.S_ISREG(status.st_mode):
            return None
        data = os.read(descriptor, status.st_size)
        return unix_lines(decode(data).text)
    except (OSError, UndecodableError):
        return "" if b"\0" in data else None
    finally:
        os.close(descriptor)


def scan(job: dict[str, Any]) -> Iterator[tuple[str, str]]:
    query, wanted = Query(job["query"]), job["max_matches"]
    for path in job["files"]:
        text = read_text(path, job["max_bytes"])
        if text is None:
            yield "skipped", path
        # Concealed first, or a query could tell what a secret is by whether it matches.
        for number, line in query.lines_in(conceal(text or "", job["secrets"])):
            yield "match", f"{path}:{number}:{query.excerpt(line)}"
            wanted -= 1
            if not wanted:
                return


def main() -> None:
    job = json.load(sys.stdin)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, job["seconds"])
    os.chdir(job["folder"])
    for finding in scan(job):
        print(json.dumps(finding), flush=True)


if __name__ == "__main__":
    main()
