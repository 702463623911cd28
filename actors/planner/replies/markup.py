"""Finding the calls in a text, whichever model family's markup they are in.

One pass goes from left to right, and each call is passed over whole, even a broken one. So an example
inside a file's content is never taken for a call, and no text is read more than a few times.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from actors.common import thinking
from actors.common.loose_json import OBJECT_START, Found, read_value, without_clashes
from actors.planner.replies import tags
from actors.planner.replies.envelope import calls_in
from actors.planner.replies.outcome import Call, Piece, malformed
from p4proto.actions import ACTIONS

Reader = Callable[[str, str, int], Piece]
"""Given the tool's name, the text, and the place where the call's opening ends."""

_NAME = r"([\w.-]{1,64})"
_CLINE_TOOLS = "write_to_file|replace_in_file|execute_command|search_files|attempt_completion"
_KEYWORD = re.compile(r"\s*(?:(\w{1,64})\s*=|\))")
_COMMA = re.compile(r"\s*(?:,|(?=\)))")
_BRACE = re.compile(r"\s*\{")


def _broken(found: Found) -> Piece:
    return Piece([malformed(found.fault)], found.end, found.cut_off)


def _read_object(_: str, text: str, start: int) -> Piece:
    found = read_value(text, start)
    if found.fault:
        return _broken(found)
    if not found.value:  # in prose, `{}` is a scrap of code
        return Piece([], found.end)
    is_alone = found.end == len(text) and start == 0
    recovery = "json_syntax_recovered" if is_alone else "json_extraneous_text_recovered"
    return Piece(calls_in(found.value, recovery), found.end)


def _read_named_object(name: str, text: str, start: int) -> Piece:
    if not _BRACE.match(text, start):
        return Piece([malformed("the arguments are missing")], start)
    found = read_value(text, start)
    if found.fault:
        return _broken(found)
    if "tool_name" in found.value:  # P4's envelope inside the family's own
        return Piece(calls_in(found.value, tags.RECOVERY), found.end)
    return Piece([Call(name, found.value, tags.RECOVERY)], found.end)


def _read_either(dialect: tags.Dialect, name: str, text: str, start: int) -> Piece:
    """Llama puts a JSON object where Qwen puts tags, and the others sometimes do."""
    if _BRACE.match(text, start):
        return _read_named_object(name, text, start)
    return tags.read_tagged(dialect, name, text, start)


def _read_python(name: str, text: str, position: int) -> Piece:
    if _BRACE.match(text, position):
        return _read_named_object(name, text, position)
    pairs: list[tuple[str, object]] = []
    while keyword := _KEYWORD.match(text, position):
        if not keyword[1]:
            return Piece([tags.call_of(name, pairs)], keyword.end())
        found = read_value(text, keyword.end())
        if found.fault or not (comma := _COMMA.match(text, found.end)):
            return Piece([malformed("it is a function call")], found.end, found.cut_off)
        pairs.append((keyword[1], found.value))
        position = comma.end()
    return Piece([malformed("it is a function call")], position)


# Each opening has one group, the tool's name. Every repeat is bounded, which keeps the search linear.
_MARKUPS: list[tuple[str, Reader]] = [
    (rf"<function={_NAME}>", partial(_read_either, tags.QWEN)),
    (rf"<tool_call>\s{{0,9}}{_NAME}(?=\s{{0,9}}[<{{]|\Z)", partial(_read_either, tags.GLM)),
    (rf'<(?:｜DSML｜)?invoke name="{_NAME}">', partial(_read_either, tags.INVOKE)),
    (rf"<({'|'.join(ACTIONS)}|{_CLINE_TOOLS})>", partial(_read_either, tags.CLINE)),
    (rf"call:{_NAME}(?=\{{)", _read_named_object),  # Gemma
    (rf"\[TOOL_CALLS\] ?{_NAME}(?:\[CALL_ID\]\w{{1,32}})?(?:\[ARGS\])?", _read_named_object),  # Mistral
    (rf"to={_NAME}[^{{}}\n]{{0,80}}?<\|message\|>", _read_named_object),  # gpt-oss
    (rf"<｜tool▁sep｜>{_NAME}\s{{1,9}}```json", _read_named_object),  # DeepSeek V3 and R1
    (rf"<｜tool▁call▁begin｜>{_NAME}<｜tool▁sep｜>(?=\{{)", _read_named_object),  # DeepSeek V3.1
    # Kimi
    (
        rf"(?:functions\.|<\|tool_call_begin\|>){_NAME}:\d{{1,4}}\s?<\|tool_call_argument_begin\|>",
        _read_named_object,
    ),
    (rf"Action: ?{_NAME}\s{{1,9}}Action Input:", _read_named_object),  # ReAct
    # A Python call looks like any code, so it counts only after a marker or as the reply's first word.
    (rf"<\|python_(?:tag|start)\|>\[?{_NAME}\(", _read_python),
    (rf"<(?:\|tool_call_start\||tool_call)>\s?\[?{_NAME}\(", _read_python),
    (rf"```tool_code\s{{1,9}}\[?{_NAME}\(", _read_python),
    (rf"\A\[?({'|'.join(ACTIONS)})(?:\(|:?\s{{0,9}}(?=\{{))", _read_python),
]
_OPENING = re.compile("|".join([*(opening for opening, _ in _MARKUPS), f"(?x:{OBJECT_START.pattern})"]))
_STRICT = json.JSONDecoder(object_pairs_hook=without_clashes)


def pieces_of(text: str) -> Iterator[Piece]:
    position = 0
    while opening := _OPENING.search(text, position):
        piece = _read(opening)
        yield piece
        position = piece.end


def machine_json(text: str) -> Piece | None:
    """The quick way, for a reply that is one strict JSON object and nothing else."""
    try:
        value = _STRICT.decode(text)
        return Piece(calls_in(value), len(text)) if type(value) is dict else None
    except (ValueError, RecursionError):
        return None


def split_thinking(content: str) -> tuple[str, str]:
    """The thinking and the rest. A thinking tag inside a call's arguments stays where it is."""
    return thinking.split_thinking(content, _skip_call)


def _skip_call(text: str, start: int, stop: int) -> int | None:
    opening = _OPENING.search(text, start, stop)
    return _read(opening).end if opening else None


def _read(opening: re.Match[str]) -> Piece:
    if opening.lastindex is None:
        return _read_object("", opening.string, opening.start())
    _, reader = _MARKUPS[opening.lastindex - 1]
    return reader(opening[opening.lastindex], opening.string, opening.end())
