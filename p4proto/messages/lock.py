"""Messages that the lock actor serves. It also serves Release."""

from typing import Any, Literal

from pydantic import Field

from p4proto.base import Chat, Message, Model
from p4proto.config import Sampling
from p4proto.evidence import Reply
from p4proto.task import Endpoint, ModelChoice


class Wanted(Model):
    name: str
    named: bool  # by the user, so it may not be replaced
    think: bool = False


class Choose(Message):
    """Finds each wanted model on the server. Answer: Chosen, or a ServerError within 4 s."""

    server: Endpoint
    api_key: str | None = None
    wanted: list[Wanted]
    allowed: list[str] | None = None
    context_tokens: int


class Chosen(Message):
    models: list[ModelChoice]  # in the order wanted
    installed: list[str]
    server_version: str = ""


class Generate(Message):
    """One model request, streamed to watchers as Live. Answer: Generated, however it ended."""

    turn_id: str
    role: Literal["planner", "judge", "observer", "probe"]
    number: int
    server: Endpoint
    api_key: str | None = None
    model: ModelChoice
    messages: list[Chat]
    reply_schema: dict[str, Any] | None = None
    max_tokens: int  # thinking included
    sampling: Sampling = Field(default_factory=Sampling)
    seed: int | None = None
    timeout_seconds: float = 600  # of silence

    @property
    def id(self) -> str:
        return f"{self.turn_id}/{self.role}/{self.number}"


class Generated(Message):
    reply: Reply


class ShowLine(Message):
    """Answer: Line."""


class Place(Model):
    turn_id: str
    role: str
    model: str


class Line(Message):
    holding: list[Place]
    waiting: list[Place]
