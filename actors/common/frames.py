"""A turn's frames, folded from its events: for each, its prompt and its working memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from actors.common import memory
from p4proto.base import Chat
from p4proto.events import (
    AssistantMessage,
    ChildReturn,
    Event,
    FrameOpened,
    FrameReturned,
    FrameState,
    Memory,
    SystemNote,
    ToolCall,
    ToolResult,
    UserMessage,
)

ROOT_FRAME = "f0"
BYTES_PER_TOKEN = 3  # on the cautious side; each reply brings the server's own count


def estimate_tokens(messages: Iterable[Chat]) -> float:
    return sum(len(text.encode(errors="replace")) / BYTES_PER_TOKEN + 4 for _, text in messages)


@dataclass
class Frame:
    frame_id: str
    parent_id: str | None = None
    depth: int = 0
    goal: str = ""
    steps: int = 0
    open: bool = True
    memory: Memory = field(default_factory=Memory)
    prompt: list[Chat] = field(default_factory=list)
    opening: int = 0  # how many of the prompt's messages set the task; a compaction keeps them
    tokens: float = 0  # the size of the prompt

    @property
    def scale(self) -> float:
        """The server's tokens for each estimated one."""
        return self.tokens / (estimate_tokens(self.prompt) or 1)

    def state(self, **changes: object) -> FrameState:
        fields = {name: getattr(self, name) for name in FrameState.model_fields}
        return FrameState.model_validate(fields | changes)

    def grow(self, event: Event) -> None:
        if event.keep is None:
            self.prompt += event.prompt
            self.tokens += estimate_tokens(event.prompt)
        else:
            scale = self.scale
            self.prompt = self.prompt[: event.keep] + event.prompt
            self.tokens = estimate_tokens(self.prompt) * scale


@dataclass
class Frames:
    all: dict[str, Frame] = field(default_factory=lambda: {ROOT_FRAME: Frame(ROOT_FRAME)})
    current_id: str = ROOT_FRAME
    call: ToolCall | None = None  # the latest

    @property
    def current(self) -> Frame:
        return self.all[self.current_id]

    @property
    def root(self) -> Frame:
        return self.all[ROOT_FRAME]

    def apply(self, event: Event) -> None:
        frame = self.current
        match event:
            case UserMessage(task=task) if task:
                frame.goal = task.text
            case AssistantMessage(role="planner"):
                frame.tokens = event.stream.prompt_tokens or frame.tokens
                frame.steps += bool(event.prompt)  # a reply that could not be used is no step
            case ToolCall():
                self.call = event
            case ToolResult() if self.call:
                frame.memory = memory.after_call(frame.memory, self.call, event)
            case ChildReturn():
                frame.memory = memory.after_child(frame.memory, event)
            case FrameOpened(frame=new):
                frame = Frame(
                    new.frame_id, new.parent_id, new.depth, new.goal, prompt=frame.prompt, tokens=frame.tokens
                )
                self.all[new.frame_id], self.current_id = frame, new.frame_id
            case FrameReturned():
                frame.open, self.current_id = False, frame.parent_id or ROOT_FRAME
        frame.grow(event)
        if isinstance(event, FrameOpened) or (isinstance(event, SystemNote) and event.code == "opening"):
            frame.opening = len(frame.prompt)


def prompt_of(events: Iterable[Event], role: str, number: int) -> list[Chat] | None:
    """Word for word, what was sent as one of a turn's requests."""
    frames = Frames()
    for event in events:
        if isinstance(event, AssistantMessage) and (event.role, event.number) == (role, number):
            sent = frames.current.prompt[: event.prompt_length]
            return [*sent, ("user", event.question)] if event.question else sent
        frames.apply(event)
    return None
