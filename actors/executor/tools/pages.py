"""As many of a file's lines as fit in one result."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from actors.executor.tools.bench import Bench, clip, size
from actors.executor.tools.document import Document
from p4proto.evidence import Seen


class Page(NamedTuple):
    text: str
    first: int
    last: int
    cut: bool  # it is one line, too long to show in full


def fill_page(bench: Bench, lines: Iterable[str], first: int, last: int | None) -> Page:
    """`lines` starts at line `first`."""
    shown: list[str] = []
    room = bench.room
    for number, line in enumerate(map(bench.conceal, lines), first):
        room -= size(line)
        if room < 0 and not shown:
            return Page(clip(line, bench.room), first, first, cut=True)
        if room < 0:
            break
        shown.append(line)
        if number == last:
            break
    return Page("".join(shown), first, first + len(shown) - 1, cut=False)


def page_of(bench: Bench, document: Document, first: int = 1, last: int | None = None) -> Page:
    return fill_page(bench, _lines_from(document.text, first), first, last)


def render(page: Page, total: int | None) -> str:
    """A whole file is shown bare. A `total` of None means that more follows, but not how much."""
    if page.first == 1 and page.last == total and not page.cut:
        return page.text
    note = f"Lines {page.first}-{page.last}" + (f" of {total}." if total else ".")
    if page.cut:
        note += " This line is too long: search_code can show other parts of it."
    if page.last != total:
        note += f" For more, send read_file with start_line {page.last + 1}."
    return page.text.removesuffix("\n") + f"\n[{note}]"


def lines_known(document: Document, seen: Seen | None) -> int:
    """How far from its top the model knows this version of the file."""
    return seen.lines if seen and seen.digest == document.digest else 0


def after_showing(document: Document, page: Page, seen: Seen | None) -> Seen:
    known = lines_known(document, seen)
    if page.first <= known + 1 and not page.cut:
        known = max(known, page.last)
    return Seen(digest=document.digest, lines=known, whole=known >= document.lines)


def _lines_from(text: str, first: int) -> Iterator[str]:
    start = len(text) - len(text.split("\n", first - 1)[-1])
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end
