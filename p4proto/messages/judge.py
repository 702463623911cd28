"""Messages that the judge serves. It also serves Release."""

from p4proto.base import Chat, Message, Model
from p4proto.evidence import BlockedReason, Check, CheckRun, Reply, VerifiedBy
from p4proto.messages.executor import Site
from p4proto.task import Task


class Examine(Message):
    """The model says that it has finished. Answer: Finding."""

    task: Task
    api_key: str | None = None
    executor: str
    site: Site
    answer: str
    steers: list[str] = []
    checks: list[Check] = []
    inherited: list[Check] = []  # in force only if the turn changed something
    dropped: list[Check] = []  # the model's own, revised away
    commands_run: list[str] = []
    rejected_before: bool = False  # the judge said ng, and no file has changed since

    prompt: list[Chat]  # the planner's, so that the server's cache serves the verdict too
    opening: int  # how many of its messages come before the first step
    prompt_tokens: int
    first_number: int  # for the turn's next judge request


class Hearing(Model):
    """One request for a verdict."""

    number: int
    prompt_length: int
    question: str
    reply: Reply
    result: str  # "ok", "ng", or how the judge failed


class Finding(Message):
    refusal: BlockedReason | None = None
    detail: str = ""  # why it is refused, for the user and the model
    advice: str = ""  # what the model should send next
    verified_by: VerifiedBy = "none"
    checks: list[Check] = []  # those in force
    runs: list[CheckRun] = []
    hearings: list[Hearing] = []
    notices: list[str] = []
