"""Bytes on the wire (msgpack) and on disk (JSON lines)."""

import json
from typing import Any, NamedTuple

import msgpack

WIRE_VERSION = 1
LOG_VERSION = 1

Record = dict[str, Any]
"""A message or an event as plain data, for code that only moves it or must start without pydantic."""


class Envelope(NamedTuple):
    """The body stays packed, so the router forwards a long prompt without reading it."""

    to: str
    sender: str
    id: str  # pairs a request with its answer; empty when no answer is wanted
    is_answer: bool
    body: bytes


def pack(value: object) -> bytes:
    # File names and environment values can hold bytes that are not UTF-8, as lone surrogates.
    return msgpack.packb(value, unicode_errors="surrogatepass", default=_huge_number)


def _huge_number(value: object) -> str:
    """A model can write a number of any size, and msgpack's end at 64 bits."""
    if not isinstance(value, int):
        raise TypeError(f"cannot pack {type(value).__name__}")
    return str(value)


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, unicode_errors="surrogatepass")


def seal(envelope: Envelope) -> bytes:
    return pack((WIRE_VERSION, *envelope))


def unseal(frame: bytes) -> Envelope:
    """Raises ValueError or TypeError for a frame that is not an envelope of this version."""
    version, *fields = unpack(frame)
    if version != WIRE_VERSION:
        raise ValueError(f"wire version {version}, not {WIRE_VERSION}")
    return Envelope(*fields)


def json_line(record: Record) -> bytes:
    # backslashreplace writes a lone surrogate as the JSON escape that reads back as itself.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
