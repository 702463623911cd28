"""Append-only logs of JSON lines, in which a batch of events is written whole or not at all.

Every line of a batch but its last carries `"more": true`. Readers hold back a batch that has no last
line, and the next append removes it: it was never acknowledged, so nothing has acted on it.
"""

import json
import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from p4proto.codec import Record, json_line


class Span(NamedTuple):
    """A range of bytes in a log."""

    start: int
    stop: int


def append(file: Path, events: list[Record], sync: bool = False) -> Span:
    """Numbers the events and adds them. Only one process may write a log."""
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(file, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", buffering=0) as log:
        size = os.fstat(log.fileno()).st_size
        start, last_seq = _last_whole_batch(log.fileno()) if size else (0, 0)
        if start < size:
            log.truncate(start)
        lines = [event | {"seq": seq} for seq, event in enumerate(events, last_seq + 1)]
        data = b"".join([*(json_line(line | {"more": True}) for line in lines[:-1]), json_line(lines[-1])])
        try:
            written = 0
            while written < len(data):
                written += log.write(data[written:])
            if sync:
                os.fsync(log.fileno())
        except OSError:
            log.truncate(start)
            raise
    if sync and not start:
        sync_folder(file.parent)
    return Span(start, start + len(data))


def read(file: Path, start: int = 0, stop: int | None = None) -> Iterator[tuple[Record, Span]]:
    """Each event from `start` on, with the span of its batch. A log that is not there is empty."""
    try:
        log = file.open("rb")
    except FileNotFoundError:
        return
    with log:
        log.seek(start)
        batch: list[Record] = []
        position = start
        for line in log:
            position += len(line)
            if stop is not None and position > stop:
                return
            if (event := _parse(line)) is None:
                continue
            batch.append(event)
            if not event.pop("more", False):
                yield from ((each, Span(start, position)) for each in batch)
                batch, start = [], position


def whole_size(file: Path) -> int:
    """Where the next append will start."""
    if not file.exists() or not file.stat().st_size:
        return 0
    with file.open("rb") as log:
        return _last_whole_batch(log.fileno())[0]


def sync_folder(folder: Path) -> None:
    """Makes a new file's name outlive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _last_whole_batch(descriptor: int) -> tuple[int, int]:
    """Where it ends, and its last `seq`. Reads backwards, so a long log costs no more than a short one."""
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as log:
        end = len(log)
        while end:
            begin = log.rfind(b"\n", 0, end - 1) + 1
            event = _parse(log[begin:end])
            if event and not event.get("more"):
                return end, event["seq"]
            end = begin
    return 0, 0


def _parse(line: bytes) -> Record | None:
    """None for a torn or damaged line."""
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if line.endswith(b"\n") and isinstance(event, dict) and "seq" in event else None
