"""What a command printed, kept as its head and its tail."""

import re
from collections.abc import Mapping

from actors.common.secrets import conceal

# Control sequences (colours, cursor moves), titles and links, and choices of character set.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])")
_CUT = "\n[... {:,} bytes left out; filter with grep, head or tail to see them ...]\n"
_COLOUR_ALLOWANCE = 16  # raw bytes kept for each one shown, since colour codes can outweigh the text


class Capture:
    """Takes any amount of output in constant memory, and gives back about `budget` bytes of it."""

    def __init__(self, budget: int, secrets: Mapping[str, str]) -> None:
        self._budget, self._secrets = budget, secrets
        # Part of a secret cannot be recognised, so this much is dropped on both sides of a gap.
        self._margin = 2 * max(map(len, secrets.values()), default=0)
        self._keep = _COLOUR_ALLOWANCE * (budget + self._margin)
        self._head, self._tail, self._total = b"", b"", 0

    def add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        room = self._keep - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._keep :]

    def text(self) -> str:
        if self._total == len(self._head) + len(self._tail):
            whole = self._clean(self._head + self._tail)
            head = tail = whole.encode()
            size = len(head)
            if size <= self._budget:
                return whole
        else:
            before, after = self._clean(self._head), self._clean(self._tail)
            head = before[: max(0, len(before) - self._margin)].encode()
            tail = after[self._margin :].encode()
            size = self._total
        # A failure's summary comes last, so the tail gets the larger share.
        share = max(1, (self._budget - len(_CUT.format(size))) // 3)
        head, tail = _whole_lines(head[:share], tail[-2 * share :])
        cut = _CUT.format(size - len(head) - len(tail))
        return head.decode(errors="ignore") + cut + tail.decode(errors="ignore")

    def _clean(self, raw: bytes) -> str:
        return conceal(_ESCAPE.sub("", raw.decode(errors="replace")), self._secrets)


def _whole_lines(head: bytes, tail: bytes) -> tuple[bytes, bytes]:
    """Moves each cut to a line's end, unless that would cost over half of the piece."""
    end, start = head.rfind(b"\n", len(head) // 2), tail.find(b"\n", 0, len(tail) // 2)
    return head[:end] if end >= 0 else head, tail[start + 1 :]
