"""What P4 saw for itself. Messages carry these between actors, and events keep them."""

from typing import Any, Literal

from p4proto.base import Model

Status = Literal["queued", "running", "success", "failed", "blocked"]
FailedReason = Literal["llm_output_issue", "server_error", "context_exhausted", "crashed", "cancelled"]
BlockedReason = Literal[
    "check_failed",
    "no_contract",
    "missing_artifact",
    "command_not_run",
    "tests_changed",
    "judge_ng",
    "judge_unavailable",
    "loop",
    "step_limit",
    "time_limit",
    "conflict",
    "gave_up",
]
Reason = FailedReason | BlockedReason
Ending = Literal[
    "done",  # the server said so; `done_reason` says why
    "unconfirmed",  # the stream closed cleanly without that
    "runaway",  # endless repetition, cut off by the server or by P4
    "markup",  # the server's own parser gave up on the model's markup
    "overflow",  # the prompt does not fit the context
    "preempted",  # an observer's request gave way
    "error",  # for good, after any retries; `error` has cause and fix
]
VerifiedBy = Literal["user_check", "model_check", "judge", "none"]


class Check(Model):
    command: str
    source: Literal["user", "model"]
    condition: str = ""
    failed_at_start: bool = False  # so it is decisive if it passes now


class CheckRun(Model):
    command: str
    source: Literal["user", "model"]
    exit_code: int  # 124 after a timeout
    output: str = ""
    seconds: float = 0
    hint: str = ""  # when the sandbox is why it failed: that, and the option that would allow it


class Seen(Model):
    """How much of one version of a file the model has been shown, or has written."""

    digest: str
    lines: int  # the first this many
    whole: bool


class Effect(Model):
    """What came of running one tool."""

    ok: bool
    output: str  # bounded, and free of secrets
    seconds: float = 0
    exit_code: int | None = None  # a command's
    interrupted: bool = False  # it started, P4 was killed, and it will not be run again
    guarded: bool = False  # the read guard refused it
    forgiven: str = ""  # the normalisation by which an edit matched, if it was not exact
    hint: str = ""  # as in CheckRun; `output` ends with it too
    seen: dict[str, Seen] = {}  # by path: what this call added to the model's knowledge
    # These two are None when the tool cannot have changed anything.
    files_state: str | None = None  # names the content of all files; "" as at the turn's start
    changed_files: list[str] | None = None  # the turn's so far; empty whenever files_state is ""


class Stream(Model):
    """How a model request went."""

    ending: Ending = "done"
    done_reason: str = ""  # "stop" or "length"
    error: str = ""
    attempts: int = 1
    prompt_tokens: int = 0  # the whole prompt, cached or not; 0 if the server did not say
    cached_tokens: int | None = None
    output_tokens: int = 0
    lock_seconds: float = 0
    prompt_seconds: float = 0
    generation_seconds: float = 0


class Reply(Model):
    """What a model sent back."""

    content: str = ""
    thinking: str = ""
    tool_calls: list[dict[str, Any]] = []  # each {"function": {"name", "arguments"}}, as the server gave it
    stream: Stream
