"""Telling a model that is stuck from one that is writing something repetitive.

Lengths are in pieces of the stream, which are about a token each. Only exact repetition counts, so a
numbered list or a table of like rows is never taken for it.
"""

import json

# A file may honestly hold hundreds of equal lines; a thought has no reason to.
LOOP_PIECES = {"content": 1024, "thinking": 384}
FEWEST_REPEATS = 6
CHECK_EVERY = 64
BLANKS_AFTER_OBJECT = 8
BLANKS_ANYWHERE = 256
OLLAMA_REPEAT_LIMIT = 30


def is_looping(pieces: list[str], span: int, repeats: int = FEWEST_REPEATS) -> bool:
    """Whether the last `span` pieces are one passage, over and over."""
    if len(pieces) < span:
        return False
    tail = "".join(pieces[-span:])
    period = tail.find(tail[: len(tail) // 2], 1)
    return 0 < period <= len(tail) // repeats and tail[period:] == tail[:-period]


def used_up_budget_looping(pieces: list[str]) -> bool:
    return is_looping(pieces, max(2 * CHECK_EVERY, len(pieces) // 2))


def was_aborted_by_ollama(pieces: list[str]) -> bool:
    """It just ends the stream after that many tokens which are equal but for their spaces."""
    last = pieces[-OLLAMA_REPEAT_LIMIT:]
    if len(last) == OLLAMA_REPEAT_LIMIT and len({piece.strip() for piece in last}) == 1:
        return True
    text = list("".join(last))  # a proxy may have joined the tokens
    return any(is_looping(text, size * OLLAMA_REPEAT_LIMIT, OLLAMA_REPEAT_LIMIT) for size in range(1, 17))


def is_whole_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text.strip(), strict=False), dict)
    except (ValueError, RecursionError):
        return False
