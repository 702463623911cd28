"""Styled lines, and the one way from them to a terminal: `render`, which lets no control character pass."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import category, east_asian_width

Span = tuple[str, str]
"""A style, such as "red bold", and a text."""

_CODES = {"bold": "1", "dim": "2", "italic": "3", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
# These patterns are compiled at first use: their wide ranges would cost every start 3 ms.
# C0 but for tab and newline, DEL, C1, line separators, bidi controls, and the surrogates of stray bytes
CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_WORDS = " +|[!-\u2e7f]+|."  # Japanese and Chinese break between any two characters
_NEVER_FIRST = "、。，．」』）！？"


class Line(NamedTuple):
    lead: Span  # further rows are indented past it
    spans: tuple[Span, ...]
    overflow: str  # "wrap", "clip", or "leave" for the terminal to break it, so that it copies whole


def line(lead: Span | str = "", *spans: Span | str, overflow: str = "wrap") -> Line:
    first, *rest = (("", span) if isinstance(span, str) else span for span in (lead, *spans))
    return Line(first, tuple(rest), overflow) if rest else Line(("", ""), (first,), overflow)


def visible(text: str) -> str:
    """Spells out each control character, so that a reader sees that it was there."""
    return re.sub(CONTROLS, lambda found: _spelled(ord(found[0])), text.replace("\r\n", "\n"))


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


def head(text: str, cells: int) -> str:
    """As much of the start as fits."""
    for index, character in enumerate(text):
        if (cells := cells - _cells(character)) < 0:
            return text[:index]
    return text


def tail(text: str, cells: int) -> str:
    return head(text[::-1], cells)[::-1]


def pad(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def render(text: Line, columns: int | None = None, colour: bool = False) -> list[str]:
    """The rows that show a line. With no `columns` it is broken only where it has a newline."""
    lead = text.lead[0], visible(text.lead[1])
    indent = width(lead[1])
    rows = _paragraphs(text.spans)
    if columns and text.overflow != "leave":
        fit = _clipped if text.overflow == "clip" else _wrapped
        untabbed = ([(style, part.replace("\t", "    ")) for style, part in row] for row in rows)
        rows = [fitted for row in untabbed for fitted in fit(row, max(columns - indent, 8))]
    return [
        "".join(_painted(span, colour) for span in (("", " " * indent) if number else lead, *row))
        for number, row in enumerate(rows)
    ]


def _paragraphs(spans: tuple[Span, ...]) -> list[list[Span]]:
    rows: list[list[Span]] = [[]]
    for style, text in spans:
        first, *rest = visible(text).split("\n")
        rows[-1].append((style, first))
        rows += ([(style, part)] for part in rest)
    return rows


def _clipped(spans: list[Span], room: int) -> Iterator[list[Span]]:
    whole = "".join(text for _, text in spans)
    if head(whole, room) == whole:
        yield spans
        return
    left, row = len(head(whole, room - 1)), []
    for style, text in spans:
        row.append((style, text[: max(left, 0)]))
        left -= len(text)
    yield [*row, ("dim", "…")]


def _wrapped(spans: list[Span], room: int) -> Iterator[list[Span]]:
    row: list[Span] = []
    used = 0
    for style, word in _words(spans, room):
        if used + width(word) > room:
            carried = [row.pop()] if word in _NEVER_FIRST and width(row[-1][1]) <= 2 else []
            yield _merged(row)
            row, used = carried, sum(width(text) for _, text in carried)
            if word.isspace():
                continue
        row.append((style, word))
        used += width(word)
    yield _merged(row)


def _words(spans: list[Span], room: int) -> Iterator[Span]:
    """A word that is wider than a row comes letter by letter."""
    for style, text in spans:
        for word in re.findall(_WORDS, text):
            yield from ((style, part) for part in (word if width(word) > room else [word]))


def _merged(row: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for style, text in row:
        merged.append((style, merged.pop()[1] + text if merged and merged[-1][0] == style else text))
    return merged


def _painted(span: Span, colour: bool) -> str:
    style, text = span
    if not (colour and style and text):
        return text
    return f"\x1b[{';'.join(_CODES[name] for name in style.split())}m{text}\x1b[0m"


def _spelled(code: int) -> str:
    if 0xDC80 <= code <= 0xDCFF:  # how Python holds a byte that is not UTF-8
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def _cells(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
