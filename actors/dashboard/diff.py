"""A unified diff as data for the page: files, numbered lines, and each line's coloured pieces."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from actors.common.clip import clip
from p4proto.codec import Record
from p4proto.text import UndecodableError, decode

MAX_SHOWN_LINES = 10_000
MAX_LINE_CHARACTERS = 2_000
MAX_COLOURED_CHARACTERS = 200_000  # colouring is by far the slowest part

_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_COLOURS = {
    "Comment": "comment",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Name.Tag": "keyword",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Decorator": "name",
    "Name.Attribute": "name",
    "Generic.Heading": "name",
    "Generic.Subheading": "name",
}

Piece = tuple[str, str]  # a colour, or "", and text


class Line(NamedTuple):
    kind: Literal["hunk", "same", "added", "removed", "remark"]
    old: int | None
    new: int | None
    pieces: list[Piece]


@dataclass
class File:
    path: str
    remark: str = ""
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0


def present(patch: bytes) -> list[Record]:
    files = []
    lines_left, colour_left = MAX_SHOWN_LINES, MAX_COLOURED_CHARACTERS
    for section in filter(None, _FILE_START.split(patch)):
        file = _parse(section, lines_left)
        lines_left -= len(file.lines)
        if file.lines and len(section) <= colour_left:
            colour_left -= len(section)
            _colour(file)
        files.append(vars(file))
    return files


def _parse(section: bytes, most_lines: int) -> File:
    head, start, rest = section.partition(b"\n@@")
    body = start + rest
    file = File(_path(head), _remark(head), body.count(b"\n+"), body.count(b"\n-"))
    shown = body.rstrip(b"\n").split(b"\n", most_lines + 1)[1 : most_lines + 1]
    file.lines = list(_numbered(_text(b"\n".join(shown)).split("\n"))) if shown else []
    file.left_out = body.rstrip(b"\n").count(b"\n") - len(shown)
    return file


def _path(head: bytes) -> str:
    """The new name. Git quotes one that has unusual characters as C would."""
    names = head.partition(b"\n")[0].removeprefix(b"diff --git ")
    renamed = re.search(rb"^rename to (.*)", head, re.MULTILINE)
    name = renamed[1] if renamed else names[len(names) // 2 + 1 :].replace(b"b/", b"", 1)
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="replace")


def _remark(head: bytes) -> str:
    marks = {
        b"\nnew file": "new",
        b"\ndeleted file": "deleted",
        b"\nrename to": "renamed",
        b"\nnew mode": "mode changed",
        b"\nBinary files": "binary",
        b"\nGIT binary patch": "binary",
    }
    return ", ".join(word for mark, word in marks.items() if mark in head)


def _text(data: bytes) -> str:
    try:
        return decode(data).text
    except UndecodableError:
        return data.decode(errors="replace")


def _numbered(texts: list[str]) -> Iterator[Line]:
    old = new = itertools.count()
    for text in texts:
        plain = [("", clip(text[1:].removesuffix("\r"), MAX_LINE_CHARACTERS))]
        if hunk := _HUNK.match(text):
            old, new = itertools.count(int(hunk[1])), itertools.count(int(hunk[2]))
            yield Line("hunk", None, None, [("", text.rstrip())])
        elif text.startswith("+"):
            yield Line("added", None, next(new), plain)
        elif text.startswith("-"):
            yield Line("removed", next(old), None, plain)
        elif text.startswith("\\"):
            yield Line("remark", None, None, plain)
        else:
            yield Line("same", next(old), next(new), plain)


def _colour(file: File) -> None:
    """Lexes each side of each hunk as a whole, so that a string or comment may span lines."""
    from pygments.lexers import find_lexer_class_for_filename

    if not (kind := find_lexer_class_for_filename(file.path)):
        return
    lexer = kind()
    for _, group in itertools.groupby(file.lines, lambda line: line.kind == "hunk"):
        hunk = list(group)
        for change in ("removed", "added"):
            side = [line for line in hunk if line.kind in ("same", change)]
            source = "".join("".join(text for _, text in line.pieces) + "\n" for line in side)
            pieces = [
                (_colour_of(str(token)), text) for _, token, text in lexer.get_tokens_unprocessed(source)
            ]
            if "".join(text for _, text in pieces) == source:  # some lexers drop what they cannot place
                for line, coloured in zip(side, _by_line(pieces), strict=True):
                    line.pieces[:] = coloured


def _colour_of(token: str) -> str:
    return next((colour for name, colour in _COLOURS.items() if token.startswith(f"Token.{name}")), "")


def _by_line(pieces: list[Piece]) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    for colour, run in itertools.groupby(pieces, lambda piece: piece[0]):
        first, *others = "".join(text for _, text in run).split("\n")
        lines[-1].append((colour, first))
        lines += ([(colour, text)] for text in others)
    return [[piece for piece in line if piece[1]] for line in lines[:-1]]
