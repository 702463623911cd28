"""Calls written as tags, with each argument's text left unescaped between two of them."""

import functools
import re
from typing import Any, NamedTuple

from actors.common.loose_json import without_clashes
from actors.planner.replies.outcome import SEND_ONE, Call, Piece, Unusable, malformed

RECOVERY = "native_markup_recovered"
_BROKEN = Unusable("json_parse_error", f"Your tool call is incomplete or malformed. {SEND_ONE}")


class Dialect(NamedTuple):
    """Regular expressions. NAME stands for the tool's name, and KEY for the argument's."""

    argument: str  # opens an argument
    nested: str  # inside a value, this pairs with the next `value_end`
    value_end: str
    call_end: str
    own_lines: bool  # a line break on each side of a value belongs to the markup


_DSML = "(?:｜DSML｜)?"
QWEN = Dialect(
    argument=r"<parameter=(?P<key>[\w-]{1,64})>",
    nested=r"<parameter\b(?![^<>]{0,200}/>)",
    value_end=r"</parameter>|(?<=\n)(?=</function>\s{0,9}</tool_call>)",  # Qwen may drop the last one
    call_end=r"</function>|</tool_call>",
    own_lines=True,
)
GLM = Dialect(
    argument=r"<arg_key>(?P<key>[\w-]{1,64})</arg_key>\s*<arg_value>",
    nested="<arg_value>",
    value_end="</arg_value>",
    call_end="</tool_call>",
    own_lines=False,
)
INVOKE = Dialect(  # MiniMax, DeepSeek
    argument=rf'<{_DSML}parameter name="(?P<key>[\w-]{{1,64}})"[^<>]{{0,64}}>',
    nested=rf"<{_DSML}parameter\b(?![^<>]{{0,200}}/>)",
    value_end=f"</{_DSML}parameter>",
    call_end=f"</{_DSML}invoke>",
    own_lines=False,
)
CLINE = Dialect(
    argument=r"<(?P<key>[a-z_]{1,32})>",
    nested="<KEY>",
    value_end="</KEY>",
    call_end="</NAME>",
    own_lines=True,
)


def read_tagged(dialect: Dialect, name: str, text: str, position: int) -> Piece:
    """The call whose opening tag ends at `position`."""
    step, call_end = _steps(dialect)
    pairs = []
    while (tag := step.match(text, position)) and (key := tag["key"]):
        end = _value_end(dialect, key, text, tag.end())
        if end is None:
            return Piece([_BROKEN], len(text), cut_off=True)
        value, position = text[tag.end() : end.start()], end.end()
        pairs.append((key, _without_own_lines(value) if dialect.own_lines else value))
    if tag and tag.groupdict().get("name", name) == name:
        return Piece([call_of(name, pairs)], tag.end())
    if not pairs:  # the tag may only have been mentioned
        return Piece([_BROKEN], position)
    closing = call_end.search(text, position)
    return Piece([_BROKEN], closing.end() if closing else len(text), cut_off=closing is None)


def call_of(name: str, pairs: list[tuple[str, Any]]) -> Call | Unusable:
    try:
        return Call(name, without_clashes(pairs), RECOVERY)
    except ValueError as clash:
        return malformed(str(clash))


@functools.cache
def _steps(dialect: Dialect) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What may come between two values, and the end of a call."""
    call_end = dialect.call_end.replace("NAME", r"(?P<name>\w{1,64})")
    return re.compile(rf"\s*(?:{dialect.argument}|{call_end})"), re.compile(call_end)


@functools.cache
def _boundaries(dialect: Dialect) -> re.Pattern[str]:
    opens = dialect.nested.replace("KEY", r"(?P<opened>\w{1,32})")
    closes = dialect.value_end.replace("KEY", r"(?P<closed>\w{1,32})")
    return re.compile(f"(?P<opens>{opens})|{closes}")


def _value_end(dialect: Dialect, key: str, text: str, start: int) -> re.Match[str] | None:
    """A file's text may hold such tags itself, so they are counted in pairs."""
    depth, has_nested = 0, False
    for tag in _boundaries(dialect).finditer(text, start):
        if dialect is CLINE and key not in (tag["opened"], tag["closed"]):
            continue
        if tag["opens"]:
            depth, has_nested = depth + 1, True
        elif depth:
            depth -= bool(tag[0])
        elif tag[0] or not has_nested:  # a dropped closing tag is assumed only where no call is quoted
            return tag
    return None


def _without_own_lines(value: str) -> str:
    line_break = "\r\n" if value.startswith("\r\n") else "\n"
    return value.removeprefix(line_break).removesuffix(line_break)
