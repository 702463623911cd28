"""What P4 needs of a server's API. An API does no I/O of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol

from p4proto.messages.lock import Generate

Json = dict[str, Any]


class Fetch(Protocol):
    def __call__(self, path: str, body: Json | None = None, *, optional: bool = False) -> Json:
        """Raises ServerError, but an optional page that the server lacks is `{}`."""


@dataclass(frozen=True)
class Installed:
    """A model on a server, as far as the server has described it."""

    name: str
    aliases: tuple[str, ...] = ()
    digest: str = ""
    parameters: str = ""  # such as "30.5B"
    chats: bool = True
    remote: bool = False  # the server would pass the prompt on to a cloud
    loaded: bool = False
    context_tokens: int | None = None
    can_think: bool = False  # and a request can switch that on and off
    caution: str = ""


@dataclass
class Progress:
    """What a stream has said so far, apart from its text."""

    tool_calls: list[Json] = field(default_factory=list)
    done_reason: str = ""
    prompt_tokens: int = 0
    cached_tokens: int | None = None
    output_tokens: int = 0
    load_seconds: float = 0
    prompt_seconds: float | None = None
    generation_seconds: float | None = None


class Api(ABC):
    chat_path: str
    how_to_start: str
    how_to_install: str  # with a {name}

    @abstractmethod
    def list_models(self, fetch: Fetch) -> list[Installed]: ...

    def describe(self, model: Installed, fetch: Fetch) -> Installed:
        """Adds what the list did not say."""
        return model

    def version(self, fetch: Fetch) -> str:
        return ""

    def avoid_schema(self, request: Generate) -> bool:
        """The schema has spoiled this model's reply. Returns whether `chat_body` will now ask another way."""
        return False

    @abstractmethod
    def chat_body(self, request: Generate) -> Json:
        """A `max_tokens` of 0 leaves the budget to the server."""

    @abstractmethod
    def read_chunk(self, chunk: Json, progress: Progress) -> tuple[str, str]:
        """Notes what the chunk says, and returns its pieces of thinking and of content."""


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
