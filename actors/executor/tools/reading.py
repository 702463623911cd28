"""read_file, and loading a file for the other tools."""

import io
import itertools
import os
import sys
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from actors.common.plural import count
from actors.executor.tools.bench import Bench, Knowledge, Outcome, ToolError
from actors.executor.tools.document import MAX_FILE_BYTES, Document
from actors.executor.tools.files import open_file
from actors.executor.tools.pages import after_showing, fill_page, page_of, render
from actors.executor.tools.places import Place, locate
from actors.executor.tools.tree import missing
from p4proto.actions import ReadFile
from p4proto.text import UndecodableError, decode

BLOCK = 2**20  # how much of a huge file is in memory at once
MAX_SKIPPED_BLOCKS = 1024


class HugeFileError(ToolError):
    pass


def read_file(bench: Bench, action: ReadFile, seen: Knowledge) -> Outcome:
    place = locate(bench, action.path)
    first = min(max(action.start_line or 1, 1), sys.maxsize)
    # Models write 0 or -1 for "to the end".
    last = action.end_line if action.end_line and action.end_line > 0 else None
    if last and last < first:
        raise ToolError(f"end_line is before start_line. Send read_file with start_line {first} alone.")
    try:
        document = load(place)
    except HugeFileError:
        with open_file(place) as file:
            return Outcome(_page_of_huge(bench, place, file, first, last))
    if document is None:
        raise missing(bench, place)
    if first > max(document.lines, 1):
        raise ToolError(f"{place.name} has only {count(document.lines, 'line')}. Send a lower start_line.")
    page = page_of(bench, document, first, last)
    return Outcome(
        render(page, document.lines) or f"[{place.name} is empty.]",
        seen={place.path: after_showing(document, page, (seen or {}).get(place.path))},
    )


def load(place: Place) -> Document | None:
    """None if there is no such file."""
    try:
        with open_file(place) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 2**20} MB"
                raise HugeFileError(f"{place.name} is over {limit}, too large to edit. Use run_command.")
            return Document(file.read())
    except FileNotFoundError:
        return None
    except UndecodableError as error:
        raise _not_text(place, error) from error


def _not_text(place: Place, error: UndecodableError) -> ToolError:
    return ToolError(f"Cannot open {place.name}: {error}. If you need it, use run_command.")


def _page_of_huge(bench: Bench, place: Place, file: BinaryIO, first: int, last: int | None) -> str:
    try:
        _, encoding, bom = decode(_whole_characters(file.read(BLOCK)))
    except UndecodableError as error:
        raise _not_text(place, error) from error
    file.seek(len(bom))
    with io.TextIOWrapper(file, encoding, errors="replace") as stream:
        ahead = _skip_lines(stream, first - 1)
        lines, again = itertools.tee(_bounded_lines(io.StringIO(ahead + stream.readline(BLOCK)), stream))
        page = fill_page(bench, lines, first, last)
        if not page.text:
            raise ToolError(f"{place.name} ends before line {first}. Send a lower start_line.")
        more = next(itertools.islice(again, page.last - first + 1, None), None)
        return render(page, None if more else page.last)


def _whole_characters(head: bytes) -> bytes:
    """Drops the end of a block, which may be part of a character."""
    if b"\0" in head:  # UTF-16 or binary, and a block's length is even
        return head
    return head[: max(head.rfind(b"\n"), head.rfind(b" "), head.rfind(b",")) + 1] or head


def _skip_lines(stream: TextIO, count: int) -> str:
    """Returns what it read past them."""
    for block in itertools.islice(iter(lambda: stream.read(BLOCK), ""), MAX_SKIPPED_BLOCKS):
        ends = block.count("\n")
        if ends >= count:
            return block.split("\n", count)[-1]
        count -= ends
    if stream.read(1):
        raise ToolError("That line is too far into this huge file. Send run_command with tail or sed -n.")
    return ""


def _bounded_lines(*streams: TextIO) -> Iterator[str]:
    """A line longer than a block comes in pieces, of which the first already fills a page."""
    for stream in streams:
        while line := stream.readline(BLOCK):
            yield line
