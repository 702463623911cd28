"""Relating the indentation that a model quoted to the file's own.

They may differ by tabs for spaces, and by one shift common to all lines. Anything else means that the
model has the structure wrong, and its edit would be wrong too.
"""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

BLANKS = " \t"
TAB_WIDTHS = (4, 8, 2)


class Shift(NamedTuple):
    known: dict[str, str]  # each quoted indentation, and the file's for it
    columns: int = 0
    tab_width: int = 4
    tabs: bool = False  # the file indents with them
    skips_first: bool = False  # the match starts inside a line

    def apply(self, line: str) -> str | None:
        """The line indented the file's way; None if it would start left of the margin."""
        indent, body = indent_of(line), line.lstrip(BLANKS)
        if all(quoted == real for quoted, real in self.known.items()):
            return line
        if not body:
            return ""
        if indent in self.known:
            return self.known[indent] + body
        base = min(self.known, key=len)
        if ("\t" in indent) == self.tabs and indent.startswith(base):
            return self.known[base] + line[len(base) :]
        width = len(indent.expandtabs(self.tab_width)) + self.columns
        if width < 0:
            return None
        tabs, spaces = divmod(width, self.tab_width) if self.tabs else (0, width)
        return "\t" * tabs + " " * spaces + body


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(BLANKS))]


def find_shift(quoted: list[str], real: list[str], new: str, nearby: list[str]) -> Shift | None:
    pairs = {(indent_of(a), indent_of(b)) for a, b in zip(quoted, real, strict=True) if a.strip(BLANKS)}
    if not pairs:
        return Shift({})
    indents = [indent for _, indent in sorted(pairs) if indent] or map(indent_of, nearby)
    tabs = any("\t" in indent for indent in indents)
    # A tab stands for one level of the side that indents with spaces.
    step = _step(quoted + new.split("\n") if tabs else nearby)
    for width in dict.fromkeys((*step, *TAB_WIDTHS)):
        offsets = {len(b.expandtabs(width)) - len(a.expandtabs(width)) for a, b in pairs}
        if len(offsets) == 1:
            return Shift(dict(sorted(pairs)), offsets.pop(), width, tabs)
    return None


def _step(lines: list[str]) -> list[int]:
    """The usual number of spaces by which these lines step in, if they ever do."""
    widths = [len(indent_of(line)) for line in lines if line.strip() and not line.startswith("\t")]
    steps = Counter(after - before for before, after in pairwise(widths) if 2 <= after - before <= 8)
    return [step for step, _ in steps.most_common(1)]
