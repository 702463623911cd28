"""The commands that show a turn's changes, and move them into or out of the project."""

import os
import re
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING

from actors.cli.call import Call
from actors.cli.ending import file_lines, public
from actors.cli.text import CONTROLS, Line, line, visible
from actors.common.plural import count
from broker.summary import is_open
from p4proto.codec import Record
from p4proto.errors import RefusedError

if TYPE_CHECKING:
    from broker.client import Client

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def diff(call: Call) -> None:
    turn = call.find_turn().turn
    patch: bytes = call.connect().about_changes("Diff", turn)["diff"]
    if call.args.json:
        call.out.show_json({"turn_id": turn["turn_id"], "diff": patch.decode(errors="surrogateescape")})
    elif not patch:
        call.err.show(line(f"Turn {turn['turn_id']} changed no file."))
    elif call.out.is_terminal:
        call.out.show(*highlighted(patch))
    else:
        is_file = stat.S_ISREG(os.fstat(call.out.stream.fileno()).st_mode)
        written = patch if is_file else for_a_pipe(patch)
        call.out.stream.buffer.write(written)
        call.out.stream.flush()
        if written != patch:
            exact = f"{call.command('diff', turn['turn_id'])} > FILE"
            warning = (
                f"Lines marked ! hold control characters, spelled out. For a patch that applies: {exact}"
            )
            call.err.show(line(("yellow", "! "), warning))


def highlighted(patch: bytes) -> Iterator[Line]:
    in_header = False
    for row in patch.decode(errors="surrogateescape").removesuffix("\n").split("\n"):
        in_header = row.startswith("diff ") or (in_header and not row.startswith("@@"))
        style = "bold" if in_header else _STYLES.get(row[:1], "")
        yield line((style, row.removesuffix("\r")), overflow="leave")


def for_a_pipe(patch: bytes) -> bytes:
    """A pipe may end at a terminal, or at `git apply`. Line ends and encodings stay, but a line that could
    drive a terminal is spelled out, under a mark that makes `git apply` refuse rather than misapply it."""
    return b"\n".join(map(_harmless, patch.split(b"\n")))


def _harmless(row: bytes) -> bytes:
    try:
        text = row.decode()
    except UnicodeDecodeError:  # another encoding: only its ASCII is known
        text = row.decode("ascii", "replace")
    if re.search(CONTROLS, text.removesuffix("\r").replace("\f", "")):
        return f"!{visible(text)}".encode()
    return row


def apply(call: Call) -> None:
    _move(call, "Apply")


def undo(call: Call) -> None:
    _move(call, "Undo")


def _move(call: Call, kind: str) -> None:
    turn = call.find_turn().turn
    if is_open(turn):
        waiting = call.command("wait", turn["turn_id"])
        raise RefusedError(f"Turn {turn['turn_id']} is still {turn['status']}. Let it end first: {waiting}")
    files, lines = move(call.connect(), kind, turn)
    call.answer(public(turn) | {"applied": kind == "Apply", "undone": kind == "Undo", "files": files}, lines)


def move(client: "Client", kind: str, turn: Record) -> tuple[list[str], list[Line]]:
    """Makes an Apply or an Undo. Returns the files that it wrote, and the words for that."""
    files = client.about_changes(kind, turn)["files"]
    did = f"{'Applied' if kind == 'Apply' else 'Undid'} turn {turn['turn_id']}: {count(len(files), 'file')}"
    return files, [line(("green", "✓ "), did), *file_lines(files, "  ")]
