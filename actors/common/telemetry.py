"""Where a turn's time and tokens went, folded from its events."""

from collections import Counter
from dataclasses import dataclass, field

from p4proto.events import (
    ActivityUpdate,
    AssistantMessage,
    Event,
    Operation,
    SystemNote,
    ToolResult,
    UserMessage,
)

TIME_PARTS = ("queue", "lock", "prompt", "generation", "tools")


@dataclass
class Telemetry:
    created: float = 0
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(TIME_PARTS, 0.0))
    tokens: Counter[str] = field(default_factory=Counter)  # prompt, cached, output
    requests: Counter[str] = field(default_factory=Counter)  # by role
    calls: Counter[str] = field(default_factory=Counter)  # by tool
    errors: Counter[str] = field(default_factory=Counter)  # by tool
    parse_issues: Counter[str] = field(default_factory=Counter)
    recoveries: Counter[str] = field(default_factory=Counter)
    forgiven_edits: Counter[str] = field(default_factory=Counter)
    interventions: dict[str, Counter[str]] = field(default_factory=dict)  # by policy, then reason
    context_by_step: dict[int, int] = field(default_factory=dict)
    compactions: int = 0

    def apply(self, event: Event) -> None:
        match event:
            case UserMessage(task=task) if task:
                self.created = event.time
            case Operation(status="running"):
                self.seconds["queue"] = event.time - self.created
            case AssistantMessage():
                self._count_request(event)
            case ToolResult():
                self.seconds["tools"] += event.seconds
                self.calls[event.tool_name] += 1
                self.errors.update([event.tool_name] * (not event.ok))
                self.forgiven_edits.update(filter(None, [event.forgiven]))
            case ActivityUpdate(runs=runs) if runs:
                self.seconds["tools"] += sum(run.seconds for run in runs)
            case SystemNote(code="llm_output_issue"):
                self.parse_issues[event.reason_code] += 1
            case SystemNote(code="llm_output_recovered"):
                self.recoveries[event.reason_code] += 1
            case SystemNote(code="policy"):
                self.interventions.setdefault(event.policy, Counter())[
                    f"{event.directive}:{event.reason_code}"
                ] += 1
                self.compactions += event.directive == "compact"

    def _count_request(self, reply: AssistantMessage) -> None:
        stream = reply.stream
        self.requests[reply.role] += 1
        self.seconds["lock"] += stream.lock_seconds
        self.seconds["prompt"] += stream.prompt_seconds
        self.seconds["generation"] += stream.generation_seconds
        self.tokens.update(prompt=stream.prompt_tokens, output=stream.output_tokens)
        if stream.cached_tokens is not None:
            self.tokens.update(cached=stream.cached_tokens)
        if reply.role == "planner" and stream.prompt_tokens:
            self.context_by_step[reply.step or 0] = stream.prompt_tokens
