"""A file as text with LF line ends, and the way back to its own bytes."""

import hashlib
import io
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from p4proto.text import UndecodableError, decode, unix_lines

MAX_FILE_BYTES = 32 * 2**20  # a larger file is read as a stream, and not edited


class Splice(NamedTuple):
    """Puts `text` in the place of a span of a document's text."""

    start: int
    end: int
    text: str


class Document:
    def __init__(self, data: bytes) -> None:
        """Raises UndecodableError."""
        self.data = data
        self._saved, self.encoding, self._bom = decode(data)
        self.text = unix_lines(self._saved)
        # Edits find their bytes by encoding the text around them.
        if self.encoding != "utf-8" and len(self._bom + self._saved.encode(self.encoding, "ignore")) != len(
            data
        ):
            raise UndecodableError(f"it has characters that {self.encoding} can read but not write back")

    @cached_property
    def digest(self) -> str:
        return digest(self.data)

    @cached_property
    def lines(self) -> int:
        return count_lines(self.text)

    def spliced(self, splice: Splice) -> bytes:
        """No byte outside the span changes. Raises UnicodeEncodeError."""
        start, end, text = self._as_saved(splice) if "\r" in self._saved else splice
        if self._bom and start == 0:
            text = text.removeprefix("\ufeff")
        first = len(self._bom) + len(self._saved[:start].encode(self.encoding))
        last = len(self.data) - len(self._saved[end:].encode(self.encoding))
        encoded = self._encode_like(text, self._saved[start:end], self.data[first:last])
        return b"".join((self.data[:first], encoded, self.data[last:]))

    def _as_saved(self, splice: Splice) -> Splice:
        """The same change, on the text with its own line ends."""
        lines = io.StringIO(self._saved, newline="").readlines()

        def position(offset: int) -> tuple[int, int]:
            line = self.text.count("\n", 0, offset)
            column = offset - self.text.rfind("\n", 0, offset) - 1
            return line, sum(map(len, lines[:line])) + column

        (first, start), (last, end) = position(splice.start), position(splice.end)
        nearby = [line for line in lines[first : last + 1] if _ending(line)] or [lines[first - 1]]
        usual = Counter(map(_ending, nearby)).most_common(1)[0][0]
        old = io.StringIO(self._saved[start:end], newline="").readlines()
        return Splice(start, end, _with_endings(splice.text, old, usual))

    def _encode_like(self, text: str, old_text: str, old_data: bytes) -> bytes:
        """Shift_JIS has two codes for some characters, such as 髙. Keeps the one that the file uses."""
        if old_text.encode(self.encoding) == old_data:
            return text.encode(self.encoding)
        stream = io.BytesIO(old_data)
        codes = {character: stream.read(len(character.encode(self.encoding))) for character in old_text}
        return b"".join(codes.get(character) or character.encode(self.encoding) for character in text)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def count_lines(text: str) -> int:
    return text.count("\n") + (bool(text) and not text.endswith("\n"))


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _with_endings(text: str, old: list[str], usual: str) -> str:
    """A line that stays keeps its end, as does one changed in its place. A new one gets the usual end."""
    *lines, rest = text.split("\n")
    pairs = [(line.rstrip("\r\n"), _ending(line)) for line in old if _ending(line)]
    by_text, growth = dict(pairs), len(lines) - len(pairs)

    def ending(index: int, line: str) -> str:
        if not growth:
            return pairs[index][1]
        for twin in (index, index - growth):
            if 0 <= twin < len(pairs) and pairs[twin][0] == line:
                return pairs[twin][1]
        return by_text.get(line, usual)

    return "".join(line + ending(index, line) for index, line in enumerate(lines)) + rest
