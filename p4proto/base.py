"""The base of every model, and the small types that many of them use."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from p4proto.codec import pack, unpack

Api = Literal["ollama", "openai"]
Role = Literal["reasoning", "fast", "coding", "terminal"]
Language = Literal["en", "ja", "zh"]

Chat = tuple[Literal["system", "user", "assistant"], str]
"""One message of a prompt: who speaks, and what they say."""


class Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Message(Model):
    """Travels as a map of its fields plus `kind`, its class name."""

    kinds: ClassVar[dict[str, type["Message"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Message.kinds[cls.__name__] = cls

    def encode(self) -> bytes:
        return pack({"kind": type(self).__name__, **self.model_dump(exclude_none=True)})

    @staticmethod
    def decode(body: bytes) -> "Message":
        fields = unpack(body)
        return Message.kinds[fields.pop("kind")].model_validate(fields)
