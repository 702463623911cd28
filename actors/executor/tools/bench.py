"""What every file tool is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from actors.common.secrets import by_line, conceal, placeholders
from actors.executor.hiding import is_hidden
from actors.executor.workspace.scope import Scope
from p4proto.evidence import Seen
from p4proto.text import unix_lines

Knowledge = dict[str, Seen] | None
"""What the model has been shown, by path. None turns the read guard off."""

CUT = " [cut]"
NOTE_BYTES = 400  # of each result, kept for what a tool says around a file's text


@dataclass(frozen=True)
class Bench:
    folder: Path  # the turn's private copy, or the project itself
    project: Path  # the path by which the model knows `folder`
    borrowed: tuple[str, ...] = ()  # dependency folders: read from `project`, never written
    scope: Scope = field(default_factory=Scope)  # what is hidden, ignored or tracked
    secrets: Mapping[str, str] = field(default_factory=dict)
    chunk_bytes: int = 6000
    output_bytes: int = 12000

    @property
    def room(self) -> int:
        """The bytes of file text or names that one result can carry."""
        return max(self.output_bytes - NOTE_BYTES, self.output_bytes // 2)

    @cached_property
    def secret_lines(self) -> dict[str, str]:
        """Concealing these moves no line."""
        return by_line(self.secrets)

    def conceal(self, text: str) -> str:
        return conceal(text, self.secret_lines)

    def reveal(self, text: str, file_text: str) -> str:
        """Gives back the secrets that a file holds already, so that an edit keeps them and spreads none."""
        for placeholder, value in placeholders(self.secrets).items():
            if unix_lines(value) in file_text:
                text = text.replace(placeholder, value)
            elif placeholder in text and placeholder not in file_text:
                raise ToolError(
                    f"Nothing was written: {placeholder} stands for a secret, which this file does not hold. "
                    "Leave it out, and have the code read it from the environment."
                )
        return text

    def hides(self, path: str, is_folder: bool) -> bool:
        return is_hidden(self.scope.hidden, path, is_folder)

    def presentable(self, output: str) -> str:
        """Free of secrets, valid as UTF-8, and within bounds."""
        return clip(self.conceal(output).encode(errors="backslashreplace").decode(), self.output_bytes)


class Outcome(NamedTuple):
    output: str
    ok: bool = True
    guarded: bool = False
    forgiven: str = ""
    seen: dict[str, Seen] | None = None
    written: str | None = None


class ToolError(Exception):
    """A refusal. The text tells the model what to do next."""

    def __init__(self, output: str, guarded: bool = False, seen: dict[str, Seen] | None = None) -> None:
        super().__init__(output)
        self.outcome = Outcome(output, ok=False, guarded=guarded, seen=seen)


def size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def clip(text: str, limit: int, mark: str = CUT) -> str:
    if size(text[: limit + 1]) <= limit:
        return text
    kept = text[:limit].encode(errors="backslashreplace")[: max(limit - len(mark), 0)]
    return kept.decode(errors="ignore") + mark[:limit]
