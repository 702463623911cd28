"""Shortening text, with a mark where it was cut."""

from collections.abc import Sequence


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(0, most - 1)] + "…"


def clip_middle(text: str, most: int) -> str:
    """For a command's output, whose end usually says the most."""
    if len(text) <= most:
        return text
    head = most // 3
    return f"{text[:head]}\n…\n{text[head - most :]}"


def one_line(text: str, most: int) -> str:
    return clip(" ".join(text[: most * 8].split()), most)


def some(names: Sequence[str], most: int = 8) -> str:
    """Such as `a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
