"""Messages that the dashboard serves."""

from typing import Any

from p4proto.base import Message


class Locate(Message):
    """Answer: Located, once the dashboard listens; or a UsageError if it cannot."""


class Located(Message):
    host: str
    port: int
    url: str  # with the token in its query
    settings: dict[str, Any] = {}  # as it was spawned, for a later `p4 dashboard` to add to
