"""Finding JSON objects in a model's prose, in one pass.

Slips with a single reading are forgiven: raw line breaks and unknown escapes in strings, trailing commas,
comments, bare keys, Python's literals and Gemma's quotes. Nothing is ever completed, and nothing inside a
broken object is mistaken for one at the top level.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

MAX_DEPTH = 64
GEMMA_QUOTE = '<|"|>'

# Prose is full of braces, so one starts an object only if a key follows.
OBJECT_START = re.compile(
    r"""\{\s*(?: \} | \Z
               | (?://[^\n]{0,200}\n\s*+){1,9} (?:["']|\w{1,64}:)
               | ["'][\w-]{1,64}(?:["']|\Z)
               | ["'][^"'{}\n]{0,200}["']\s*:
               | \w{1,64}:\ ?(?:["'{\[]|<\|) )""",
    re.VERBOSE,
)

_GAP = re.compile(r"\s*(?:(?://|\#)[^\n]*\s*)*")
# In `"color = "#fff""`, what looks like a comment is the rest of the string.
_REST_OF_STRING = {quote: re.compile(rf"[ \t]*(?://|#)[^\n{quote}]*{quote}") for quote in "\"'"}
_NO_SEPARATOR = 'a comma or {} is missing, or a " inside a string is not written \\"'
_BARE_KEY = re.compile(r"\w+")
_SCALAR = re.compile(r"-?\d{1,30}(\.\d+)?([eE][-+]?\d+)?|true|false|null|True|False|None")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_STRING_BODIES = {
    '"""': re.compile(r'[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*', re.DOTALL),
    "'''": re.compile(r"[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*", re.DOTALL),
    '"': re.compile(r'[^"\\]*(?:\\.[^"\\]*)*', re.DOTALL),
    "'": re.compile(r"[^'\\]*(?:\\.[^'\\]*)*", re.DOTALL),
}
_QUOTE = re.compile("|".join(map(re.escape, (*_STRING_BODIES, GEMMA_QUOTE))))
_ESCAPE = re.compile(
    r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|.)", re.DOTALL
)
# `\b` and `\f` count only in a string with no unknown escape: beside `\d`, they belong to a pattern.
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
_LANDMARK = re.compile(
    r"""(?P<open>[{\[]) | (?P<close>[}\]])
      | (?P<quote>"|<\|"\|>|(?<!\w)')
      | (?P<fresh_start>\n(?=\{|```)|(?=</think>|</tool_call>))""",
    re.VERBOSE,
)


class Found(NamedTuple):
    """A stretch of text that was meant as one value."""

    value: Any  # None if there is a fault
    end: int
    fault: str = ""  # in words for the model
    cut_off: bool = False  # the text ends before the value does


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each complete top-level object, in order."""
    position = 0
    while start := OBJECT_START.search(text, position):
        found = read_value(text, start.start())
        position = found.end
        if not found.fault:
            yield found.value


def read_value(text: str, start: int) -> Found:
    """The value that begins at `start`, or how far it extends if it is broken."""
    reader = _Reader(text, start)
    try:
        return Found(reader.value(depth=0), reader.position)
    except ValueError as fault:
        end = _end_of_broken_value(text, start)
        if end is None and reader.position >= len(text):
            return Found(None, len(text), "it ends before every quote and brace is closed", cut_off=True)
        return Found(None, max(end or len(text), reader.position, start + 1), str(fault), end is None)


def without_clashes(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its pairs. Raises ValueError for a key with two values, since either may be meant."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if members.setdefault(key, value) != value:
            raise ValueError("a key appears twice")
    return members


class _Reader:
    """Recursive descent. A fault is a ValueError, with `position` at the place."""

    def __init__(self, text: str, position: int) -> None:
        self.text, self.position = text, position

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if self._take("{"):
            return without_clashes([(self._key(), self.value(depth + 1)) for _ in self._items("}")])
        if self._take("["):
            return [self.value(depth + 1) for _ in self._items("]")]
        if quote := self._match(_QUOTE):
            return self.string(quote[0])
        if not (scalar := self._match(_SCALAR)):
            raise ValueError("a value is not a quoted string, a number, a list or an object")
        if scalar[0].isalpha():
            return _WORDS[scalar[0].lower()]
        return float(scalar[0]) if scalar.lastindex else int(scalar[0])

    def string(self, quote: str) -> str:
        start = self.position
        end = _end_of_string(self.text, start, quote)
        if end is None:
            self.position = len(self.text)
            raise ValueError("a string is not closed")
        self.position = end
        if quote in _REST_OF_STRING and _REST_OF_STRING[quote].match(self.text, end):
            raise ValueError(_NO_SEPARATOR.format("}"))
        body = self.text[start : end - len(quote)]
        return body if quote == GEMMA_QUOTE or "\\" not in body else _unescaped(body, quote)

    def _items(self, closer: str) -> Iterator[None]:
        """Yields when an item is due, and consumes what lies between the items."""
        while not self._take(closer):
            yield
            if not self._take(",") and not self.text.startswith(closer, self.position):
                raise ValueError(_NO_SEPARATOR.format(closer))

    def _key(self) -> str:
        if quote := self._match(_QUOTE):
            key = self.string(quote[0])
        elif bare := self._match(_BARE_KEY):
            key = bare[0]
        else:
            raise ValueError("a key is missing")
        if not self._take(":"):
            raise ValueError("a colon is missing after a key")
        return key

    def _take(self, mark: str) -> bool:
        self._match(_GAP)
        present = self.text.startswith(mark, self.position)
        self.position += present
        return present

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match


def _end_of_string(text: str, start: int, quote: str) -> int | None:
    body = _STRING_BODIES[quote].match(text, start) if quote != GEMMA_QUOTE else None
    end = body.end() if body else text.find(quote, start)
    return end + len(quote) if end >= 0 and text.startswith(quote, end) else None


def _unescaped(body: str, quote: str) -> str:
    escapes = dict(_ESCAPES)
    if quote == '"':
        escapes["/"] = "/"
    if all(code in escapes or code in "bf" or len(code) == 5 for code in _ESCAPE.findall(body)):
        escapes |= {"b": "\b", "f": "\f"}

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) == 5 or (len(code) > 1 and quote != '"'):  # JSON has no \x41
            return chr(int(code[1:], 16))
        return escapes.get(code, escape[0])

    # The round trip joins the halves of each surrogate pair.
    return _ESCAPE.sub(meaning, body).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _end_of_broken_value(text: str, position: int) -> int | None:
    """Where a broken value's brackets balance, or the model plainly starts afresh; None if neither."""
    depth = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark["quote"]:
            if (end := _end_of_string(text, position, landmark[0])) is None:
                return None
            position = end
        else:
            depth += 1 if landmark["open"] else -1
            if depth <= 0 or landmark.lastgroup == "fresh_start":
                return position
    return None
