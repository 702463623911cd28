"""The lines of a file that a failed quote most resembles, found in linear time."""

import difflib
import itertools
import re
from collections import Counter

MAX_SHOWN_LINES = 30
MAX_COMPARED_LINES = 500
COMPARED_CHARACTERS = 120


def nearest_lines(text: str, old: str) -> tuple[int, int] | None:
    """The first and last line to show, from 1."""
    lines = [line.strip() for line in text.split("\n")]
    quoted = [line.strip() for line in old.strip().split("\n")]
    start = _by_equal_lines(lines, quoted)
    if start is None and (start := _by_likeness(lines, quoted)) is None:
        return None
    # In a long quote, go to where it first departs from the file.
    same = next((n for n, line in enumerate(quoted) if lines[start + n : start + n + 1] != [line]), 0)
    skipped = max(same - MAX_SHOWN_LINES // 2, 0) if len(quoted) > MAX_SHOWN_LINES else 0
    first = max(start + skipped, 1)
    return first, min(start + len(quoted) + 1, first + MAX_SHOWN_LINES)


def _by_equal_lines(lines: list[str], quoted: list[str]) -> int | None:
    """Each line that the quote has right votes for where the quote would start."""
    offsets = {line: offset for offset, line in enumerate(quoted) if line}
    votes: Counter[int] = Counter()
    for index, line in enumerate(lines):
        if line in offsets:
            votes[max(index - offsets[line], 0)] += len(line)
    for start, weight in votes.most_common(1):
        if 4 * weight >= sum(map(len, offsets)):
            return start
    return None


def _by_likeness(lines: list[str], quoted: list[str]) -> int | None:
    longest = max(quoted, key=len)
    target = longest[:COMPARED_CHARACTERS]
    indexes = list(range(len(lines)))
    if len(lines) > MAX_COMPARED_LINES:
        words = sorted(set(re.findall(r"\w+", target)), key=lambda word: (-len(word), word))[:5]
        holders = [[index for index, line in enumerate(lines) if word in line] for word in words]
        indexes = list(itertools.islice(itertools.chain(*sorted(holders, key=len)), MAX_COMPARED_LINES))
    candidates = {lines[index][:COMPARED_CHARACTERS]: index for index in reversed(indexes)}
    for best in difflib.get_close_matches(target, candidates, n=1, cutoff=0.4):
        return max(candidates[best] - quoted.index(longest), 0)
    return None
