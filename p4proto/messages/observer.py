"""The one message that the observer takes. It has no answer, and may be lost."""

from typing import Literal

from p4proto.base import Chat, Message
from p4proto.task import Task


class Happened(Message):
    task: Task
    api_key: str | None = None
    what: Literal["parse_issue", "tool_result", "blocked_finish", "plain_reply"]
    excerpt: str
    earlier: int = 0  # how many of these the turn had before
    step: int | None = None
    frame_id: str | None = None
    prompt: list[Chat]  # the frame's latest
