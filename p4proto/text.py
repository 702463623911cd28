"""Turning a file's bytes into text, in a way that can be reversed."""

import codecs
from contextlib import suppress
from typing import NamedTuple

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# A word or two looks right in many code pages, so the rarer ones are candidates only given more.
USUAL_ENCODINGS = ("utf-8", "cp1252", "latin-1", "cp932", "gb18030", "euc_jp", "utf-16-le", "utf-16-be")
RARER_ENCODINGS = ("cp949", "big5", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r")
TELLING_BYTES = 16  # different ones, outside ASCII


class UndecodableError(ValueError):
    """The bytes are not text, or their encoding is ambiguous. The message says which."""


class Decoded(NamedTuple):
    text: str  # without the byte-order mark; line ends as they are in the file
    encoding: str
    bom: bytes


def decode(data: bytes) -> Decoded:
    bom = next((mark for mark in BOMS if data.startswith(mark)), b"")
    if not bom and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return Decoded(data.decode(), "utf-8", b"")
    encoding = BOMS[bom] if bom else _detect(data)
    body = data[len(bom) :]
    try:
        return Decoded(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UndecodableError(f"its encoding looks like {encoding}, but line {line} is not") from error


def unix_lines(text: str) -> str:
    """CRLF and CR become LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _detect(data: bytes) -> str:
    import chardet

    has_nul = b"\0" in data
    sample = data if has_nul else _unusual_words(data)
    telling = sum(byte > 127 for byte in set(sample[:65536])) >= TELLING_BYTES
    encoding = chardet.detect(
        sample,
        include_encodings=USUAL_ENCODINGS + (RARER_ENCODINGS if telling else ()),
        no_match_encoding=None,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise UndecodableError(
            "it is binary, not text" if has_nul else "it is not UTF-8, and its encoding is ambiguous"
        )
    return encoding


def _unusual_words(data: bytes) -> bytes:
    """Source code is nearly all ASCII, which would outvote the few words that tell encodings apart."""
    lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
    words = lines.replace(b" ", b" \n").splitlines()
    return b"\n".join(dict.fromkeys(word for word in words if not word.isascii()))
