"""A light touch for an answer on a terminal. Every character stays, so what is copied is what was said."""

import re
from collections.abc import Iterator

from actors.cli.text import Line, Span, line

_EMPHASIS = re.compile(r"(`[^`]+`|\*\*[^*]+\*\*)")
_BULLET = re.compile(r" {0,8}(?:[-*+]|\d{1,3}[.)]) ")


def styled(text: str) -> Iterator[Line]:
    in_code = False
    for row in text.replace("\r\n", "\n").split("\n"):
        if row.lstrip().startswith("```"):
            in_code = not in_code
            yield line(("dim", row))
        elif in_code:
            yield line(("cyan", row), overflow="leave")
        elif re.match("#{1,6} ", row):
            yield line(("bold", row))
        else:
            lead = bullet[0] if (bullet := _BULLET.match(row)) else ""
            yield line(lead, *_spans(row[len(lead) :]))


def _spans(row: str) -> Iterator[Span]:
    for number, part in enumerate(_EMPHASIS.split(row)):
        yield ("" if number % 2 == 0 else "cyan" if part[0] == "`" else "bold"), part
