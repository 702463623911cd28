"""Finding the text that a model meant to quote. All text here has LF line ends.

An exact match wins. Failing that, both sides are folded, to drop the differences that cannot change
which text is meant, and searched again. Each pass is a substring search, and only a fixed number of
candidates is looked at, so the time is linear.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from actors.executor.tools.document import Splice
from actors.executor.tools.indentation import BLANKS, Shift, find_shift, indent_of

MAX_CANDIDATES = 50  # a quote that fits more places than this is ambiguous
NEARBY_LINES = 100  # on each side, to show how the file indents

LOOKALIKES = {
    "‘": "'",
    "’": "'",
    "“": '"',
    "”": '"',
    "–": "-",
    "—": "-",
    "‑": "-",
    "\xa0": " ",
    "\u202f": " ",
}
CJK = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]"
CJK_GAP = f"(?<={CJK}) ++|(?<! ) ++(?={CJK})"
# As cat -n, grep -n and other agents' tools print them.
LINE_NUMBERS = tuple(
    re.compile(rf" *+(\d{{1,9}})(?:{separator}|$)") for separator in (r"\t", "→", r" ?[|:](?: |$)", " ?[|:]")
)


class Match(NamedTuple):
    splice: Splice
    forgiven: str = ""  # what had to be overlooked


class Spot(NamedTuple):
    """Where a folded quote lies in the real lines."""

    line: int
    start: int  # in its first line
    end: int  # in its last


def find_matches(text: str, old: str, new: str) -> list[Match]:
    """More than one means that the quote is ambiguous."""
    if starts := _occurrences(text, old):
        return [_exact_match(text, start, old, new) for start in starts]
    if matches := _loose_matches(text, old, new):
        return matches
    for style in LINE_NUMBERS:
        if (bare := _without_numbers(style, old, new)) and (matches := _loose_matches(text, *bare, True)):
            return [match._replace(forgiven="line_numbers") for match in matches]
    return []


def _exact_match(text: str, start: int, old: str, new: str) -> Match:
    """A quote that lacks some of its indentation still matches exactly, and leaves that much behind."""
    end = start + len(old)
    left_out = text[text.rfind("\n", 0, start) + 1 : start]
    if not left_out or left_out.strip(BLANKS) or not old.strip():
        return Match(Splice(start, end, new))
    if not new and old.endswith("\n"):  # it would go to the next line
        return Match(Splice(start - len(left_out), end, ""), "indent_shift")
    # A line quoted with no indentation says nothing about depth. One with too little has it wrong.
    depth = indent_of(old)
    is_one_line = "\n" not in old.removesuffix("\n")
    first, *later = new.split("\n")
    added = [line for line in later if line.strip()]
    if is_one_line and depth not in ("", " ") and _continues_at(depth, left_out + depth, first, added):
        lines = [first, *(left_out + line if line.strip() else line for line in later)]
        return Match(Splice(start, end, "\n".join(lines)), "indent_shift")
    return Match(Splice(start, end, new))


def _continues_at(quoted: str, real: str, first: str, added: list[str]) -> bool:
    """Whether the lines after the first follow the quoted indentation, and cannot be following the real."""
    if not added:
        return False
    if first.rstrip().endswith((":", "{", "(", "[")):
        return quoted < indent_of(added[0]) <= real
    return indent_of(added[0]) == quoted


def _occurrences(text: str, part: str) -> list[int]:
    """Overlapping ones count."""
    starts: list[int] = []
    while len(starts) <= MAX_CANDIDATES and (start := text.find(part, starts[-1] + 1 if starts else 0)) >= 0:
        starts.append(start)
    return starts


def _without_numbers(style: re.Pattern[str], old: str, new: str) -> tuple[str, str] | None:
    """None unless all of `old` is numbered in order, and `new` is plainly numbered or plainly not."""
    old_lines, new_lines = old.removesuffix("\n").split("\n"), new.split("\n")
    numbers = [int(prefix[1]) if (prefix := style.match(line)) else -1 for line in old_lines]
    if numbers[0] < 0 or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return None
    likely = range(numbers[0], numbers[-1] + len(new_lines) + 1)

    def strip(line: str) -> str:
        return line[prefix.end() :] if (prefix := style.match(line)) and int(prefix[1]) in likely else line

    bare = "\n".join(map(strip, new_lines))
    if bare != new and strip(new_lines[0]) == new_lines[0]:
        return None  # such a line as `3: "three",` may be content
    return "\n".join(map(strip, old.split("\n"))), bare


def _loose_matches(text: str, old: str, new: str, from_listing: bool = False) -> list[Match]:
    """A quote from a numbered listing has whole lines, at their real depth."""
    if not old.strip():
        return []
    lines, quoted = text.split("\n"), old.removesuffix("\n").split("\n")
    # White space at an edge of the quote is dropped only if a line's edge is there.
    from_start = from_listing or bool(indent_of(quoted[0]))
    to_end = from_listing or old[-1] in BLANKS + "\n"
    level: list[Match] = []
    shifted: list[Match] = []
    for count, spot in enumerate(_spots(lines, quoted, from_start, to_end)):
        if len(level) > 1:
            break
        if count == MAX_CANDIDATES and len(level or shifted) == 1:
            return []  # a second one may lie among those not looked at
        if spot is None or (shift := _shift_at(lines, spot, quoted, new, from_start)) is None:
            continue
        offset = sum(map(len, lines[: spot.line])) + spot.line
        start = offset + spot.start * shift.skips_first
        end = offset + sum(len(line) + 1 for line in lines[spot.line :][: len(quoted) - 1]) + spot.end
        fitted = _fit(new, quoted, text[start:end].split("\n"), shift)
        if fitted is None or (from_listing and shift.columns):
            continue
        splice = Splice(start, end, fitted)
        if old.endswith("\n"):  # the file's last line may lack it
            splice = (
                Splice(start, end + 1, fitted)
                if end < len(text)
                else Splice(start, end, fitted.removesuffix("\n"))
            )
        (shifted if shift.columns else level).append(Match(splice, _difference(old, text[start:end])))
    return level or shifted


def _shift_at(lines: list[str], spot: Spot, quoted: list[str], new: str, from_start: bool) -> Shift | None:
    real = lines[spot.line : spot.line + len(quoted)]
    nearby = lines[max(spot.line - NEARBY_LINES, 0) : spot.line + NEARBY_LINES]
    shift = find_shift(quoted, real, new, nearby) if spot.start <= len(indent_of(real[0])) else None
    if shift or from_start:
        return shift
    # The quote may begin inside its first line, and then only the others show indentation.
    shift = find_shift(quoted[1:], real[1:], new, nearby)
    return shift._replace(skips_first=True) if shift and not shift.columns else None


def _spots(lines: list[str], quoted: list[str], from_start: bool, to_end: bool) -> Iterator[Spot | None]:
    """One for each candidate: None if it starts or ends within a word, or outside the text."""
    has_cjk = any(not line.isascii() and re.search(CJK, line) for line in quoted)
    haystack, needle = f"\n{_fold(lines, has_cjk)}\n", _fold(quoted, has_cjk)
    for at in _occurrences(haystack, "\n" * from_start + needle + "\n" * to_end):
        start = at + from_start
        end = start + len(needle)
        if start == 0 or end == len(haystack):
            yield None
            continue
        first = haystack.count("\n", 0, start) - 1
        head, tail = lines[first], lines[first + len(quoted) - 1]
        left = _column(head, haystack[haystack.rfind("\n", 0, start) + 1 : start])
        left += len(indent_of(head[left:])) if quoted[0].strip() else len(head) - left
        right = len(tail) if to_end else _column(tail, haystack[haystack.rfind("\n", 0, end) + 1 : end])
        yield None if _inside_word(head, left) or _inside_word(tail, right) else Spot(first, left, right)


def _fold(lines: list[str], has_cjk: bool) -> str:
    text = _straighten("\n".join([line.strip(BLANKS) for line in lines]))
    # Tokenizers put spaces between CJK and other characters, or leave them out.
    return re.sub(CJK_GAP, "", text) if has_cjk else text


def _straighten(text: str) -> str:
    for fancy, plain in LOOKALIKES.items():
        text = text.replace(fancy, plain)
    return text


def _column(line: str, folded_head: str) -> int:
    """Where this much of the folded line ends in the real one. Folding drops white space alone."""
    indent = len(indent_of(line))
    if line.startswith(folded_head, indent):
        return indent + len(folded_head)
    column, wanted = 0, _solid_length(folded_head)
    while wanted and (piece := line[column : column + wanted]):
        column, wanted = column + wanted, wanted - _solid_length(piece)
    return column


def _inside_word(line: str, column: int) -> bool:
    return column > 0 and bool(re.fullmatch(r"\w\w", line[column - 1 : column + 1], re.ASCII))


def _fit(new: str, quoted: list[str], real: list[str], shift: Shift) -> str | None:
    """new_text as the model would have written it, had it quoted correctly."""
    real_lines: defaultdict[str, deque[str]] = defaultdict(deque)
    for quote, line in zip(quoted, real, strict=True):
        real_lines[quote].append(line)
    for fancy in LOOKALIKES.keys() & set("".join(quoted)) - set("".join(real)):
        real_lines.update(
            {quote.replace(fancy, LOOKALIKES[fancy]): same for quote, same in real_lines.items()}
        )
        new = new.replace(fancy, LOOKALIKES[fancy])
    fitted: list[str] = []
    lines = new.split("\n")
    for index, line in enumerate(lines):
        if index == len(lines) - 1 and not line:
            fitted.append(line)
        elif real_lines.get(line):  # a line that the model left alone stays as the file has it
            fitted.append(real_lines[line].popleft())
        elif (moved := line if index == 0 and shift.skips_first else shift.apply(line)) is None:
            return None
        else:
            fitted.append(moved)
    return "\n".join(fitted)


def _difference(old: str, real: str) -> str:
    pairs = list(zip(old.split("\n"), real.split("\n"), strict=False))
    if any(quote.strip() and indent_of(quote) != indent_of(line) for quote, line in pairs):
        return "tabs_spaces" if ("\t" in old) != ("\t" in real) else "indent_shift"
    if all(quote.rstrip(BLANKS) == line.rstrip(BLANKS) for quote, line in pairs):
        return "trailing_space"
    return "lookalikes" if _straighten(old).split() == _straighten(real).split() else "cjk_spacing"


def _solid_length(text: str) -> int:
    return len(text) - sum(map(text.count, BLANKS + "\xa0\u202f"))
