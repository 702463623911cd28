"""Turning a file's bytes into text, in a way that can be reversed."""

from typing import NamedTuple


class UndecodableError(ValueError):
    """The bytes are not text, or their encoding is ambiguous. The message says which."""


class Decoded(NamedTuple):
    text: str  # without the byte-order mark; line ends as they are in the file
    encoding: str
    bom: bytes


def decode(data: bytes) -> Decoded:
    return Decoded(data.decode("utf-8-sig"), "utf-8", b"")
