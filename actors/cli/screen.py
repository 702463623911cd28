"""stdout or stderr. It is styled on a terminal, and plain in a pipe and under NO_COLOR."""

import io
import json
import os
import re
from typing import TextIO

from actors.cli.text import CONTROLS, Line, render

_IN_ASCII = str.maketrans("✓✗●○└›·…█░", "+x*o`>-~#.")
_ERASE_ROW = "\r\x1b[K"


class Screen:
    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream or open(os.devnull, "w")  # noqa: SIM115  (None: it was closed, as by `>&-`)
        if isinstance(self.stream, io.TextIOWrapper):
            self.stream.reconfigure(errors="backslashreplace")
        self.is_terminal = self.stream.isatty()
        self.styled = self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.unicode = (self.stream.encoding or "utf-8").lower().startswith("utf")
        self.has_shown_json = self._has_live_row = False

    @property
    def columns(self) -> int | None:
        if not self.is_terminal:
            return None
        try:
            return os.get_terminal_size(self.stream.fileno()).columns or 80
        except OSError:  # the terminal has been closed
            return 80

    def rows(self, *lines: Line) -> list[str]:
        columns = self.columns
        rows = [row for each in lines for row in render(each, columns, self.styled)]
        return rows if self.unicode else [row.translate(_IN_ASCII) for row in rows]

    def show(self, *lines: Line) -> None:
        if lines:
            self._write("".join(f"{row}\n" for row in self.rows(*lines)))

    def show_json(self, value: object) -> None:
        self.has_shown_json = True
        text = json.dumps(value, ensure_ascii=not self.unicode)
        self._write(re.sub(CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", text) + "\n")

    def show_live(self, live: Line | None) -> None:
        """Draws a row that the next output replaces."""
        if self.styled:
            self._write(self.rows(live)[0] if live else "")
            self._has_live_row = bool(live)

    def ring(self) -> None:
        if self.is_terminal:
            self._write("\a")

    def settle(self) -> None:
        """Drops what cannot be written, or Python would report it as it exits."""
        try:
            self.stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())

    def _write(self, text: str) -> None:
        self.stream.write(_ERASE_ROW + text if self._has_live_row else text)
        self.stream.flush()
        self._has_live_row = False
