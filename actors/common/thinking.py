"""Separating what a model thought from what it said, where the server has left the two together."""

import re
from collections.abc import Callable

from actors.common.loose_json import OBJECT_START, read_value

_CLOSERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>thought": "<channel|>",  # Gemma
    "◁think▷": "◁/think▷",  # Kimi
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
}
_TAG = re.compile("|".join(map(re.escape, (*_CLOSERS, *_CLOSERS.values()))))
_ENDS_ANY_MESSAGE = "<|end|>"
# Two characters from each side of a tag, with a bar for the tag. Japanese and Chinese need no spaces.
_MID_SENTENCE = re.compile(r"\w \| [a-z]|.?[ぁ-ヺ一-鿿] ?\| ?[ぁ-ヺ一-鿿].?")

Skip = Callable[[str, int, int], int | None]
"""Given text, start and stop: the end of the first call or object that begins between those, if any."""


def skip_object(text: str, start: int, stop: int) -> int | None:
    opening = OBJECT_START.search(text, start, stop)
    return read_value(text, opening.start()).end if opening else None


def split_thinking(content: str, skip: Skip = skip_object) -> tuple[str, str]:
    """The thinking and the rest. A tag inside whatever `skip` passes over is data, and stays.

    A thought that is never closed runs to the end. A closing tag alone ends a thought that the chat
    template opened.
    """
    thoughts: list[str] = []
    said: list[str] = []
    said_from = position = 0
    while tag := _TAG.search(content, position):
        while position < tag.start() and (end := skip(content, position, tag.start())):
            position = end
        if position > tag.start():
            continue
        position = tag.end()
        if tag[0] == _ENDS_ANY_MESSAGE or _is_mentioned(tag):
            continue
        if tag[0] in _CLOSERS:
            said.append(content[said_from : tag.start()])
            stop, position = _closing(content, tag)
            thoughts.append(content[tag.end() : stop])
        else:
            thoughts.append(content[said_from : tag.start()])
        said_from = position
    if not thoughts:
        return "", content
    return "\n".join(thoughts).strip(), "".join([*said, content[said_from:]]).strip()


def _closing(content: str, opener: re.Match[str]) -> tuple[int, int]:
    for tag in _TAG.finditer(content, opener.end()):
        if tag[0] == _CLOSERS[opener[0]] and not _is_mentioned(tag):
            return tag.span()
    return len(content), len(content)


def _is_mentioned(tag: re.Match[str]) -> bool:
    """In quotes, or an opening tag in the middle of a sentence: the model is talking about the tag."""
    before, after = tag.string[max(0, tag.start() - 2) : tag.start()], tag.string[tag.end() : tag.end() + 2]
    if before.endswith(("`", '"', "'")) and after.startswith((before[-1], "\\")):
        return True
    return tag[0] in _CLOSERS and _MID_SENTENCE.fullmatch(f"{before}|{after}") is not None
