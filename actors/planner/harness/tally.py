"""What the policies count. Like all state it is folded from events, so a restart forgets nothing."""

from collections import deque
from dataclasses import dataclass, field

from actors.planner.mechanisms.signatures import call_signature, result_signature
from p4proto.events import (
    ActivityUpdate,
    AssistantMessage,
    ChildReturn,
    Event,
    SystemNote,
    ToolCall,
    ToolResult,
    UserMessage,
)


@dataclass
class Tally:
    refused_finishes: int = 0
    gate_blocks: int = 0  # since the last contract
    empty_replies: int = 0  # in a row

    injected: set[str] = field(default_factory=set)  # in this compaction epoch
    paused_frames: set[str | None] = field(default_factory=set)  # where compaction freed too little
    just_compacted: bool = False  # the model has not answered since

    call: str = ""  # the latest call's signature
    window: deque[tuple[str, str]] = field(default_factory=deque)  # signatures of calls and their results
    looping: set[str] = field(default_factory=set)  # calls that went round in this loop
    loop_blocks: int = 0
    files_state: str = ""
    files_states: set[str] = field(default_factory=lambda: {""})
    results: set[str] = field(default_factory=set)
    unchanged_steps: int = 0  # calls in a row that changed no file
    stale_steps: int = 0  # steps in a row with neither a change nor a new result

    def apply(self, event: Event) -> None:
        match event:
            case UserMessage(task=task) if task:
                self.window = deque(maxlen=max(task.policies.loop.window, task.policies.loop.repeats))
            case AssistantMessage(role="planner") if event.stream.ending != "overflow":
                self.just_compacted = False
                if event.prompt:
                    self.empty_replies = 0
                    self.stale_steps += 1
            case ToolCall():
                self.call = call_signature(event)
            case ToolResult() if event.policy != "loop":
                self._count_result(event)
            case ChildReturn():
                self._note_result(result_signature(" ".join([event.summary, *event.findings])))
            case ActivityUpdate(activity="contract"):
                self.gate_blocks = 0
            case SystemNote(code="finish_blocked"):
                self.refused_finishes += 1
            case SystemNote(code="policy"):
                self._count_directive(event)

    def _count_result(self, result: ToolResult) -> None:
        signature = result_signature(result.output)
        self._note_result(signature)
        self.window.append((self.call, signature))
        self.unchanged_steps += 1
        if result.files_state is None or result.files_state == self.files_state:
            return
        self.files_state, self.unchanged_steps, self.stale_steps = result.files_state, 0, 0
        if result.files_state not in self.files_states:
            self.files_states.add(result.files_state)
            self.window.clear()
            self._end_loop()

    def _note_result(self, signature: str) -> None:
        if signature not in self.results:
            self.results.add(signature)
            self.stale_steps = 0
            self._end_loop()

    def _end_loop(self) -> None:
        self.looping, self.loop_blocks = set(), 0

    def _count_directive(self, note: SystemNote) -> None:
        match note.directive, note.reason_code:
            case "inject", key:
                self.injected.add(key)
            case "compact", _:
                self.injected, self.just_compacted = set(), True
            case _, "compaction_paused":
                self.paused_frames.add(note.frame_id)
            case _, "compaction_resumed":
                self.paused_frames.discard(note.frame_id)
            case "block", "contract_required":
                self.gate_blocks += 1
            case "record", "repeated_call":
                self.looping.add(self.call)
            case "block", "repeated_call":
                self.loop_blocks += 1
            case "record", "empty_reply":
                self.empty_replies += 1
