"""A turn as it was accepted: everything that is fixed before its first step."""

from typing import Literal

from pydantic import Field

from p4proto.base import Api, Language, Model, Role
from p4proto.config import Policies, Runtime, Sampling

Confinement = Literal["bubblewrap", "landlock", "none"]


class Endpoint(Model):
    """A model server."""

    api: Api
    url: str
    slots: int = 1
    lock_path: str | None = None


class ModelChoice(Model):
    """A model that the server has, and the settings that every request for it in a turn repeats."""

    name: str
    context_tokens: int
    think: bool | None = None  # None: the model cannot think, or the server has no switch for it
    note: str = ""  # for the user, when this is not the model that was wanted


class Task(Model):
    """It is written to the log, so it holds no secret."""

    turn_id: str
    session: str
    project: str
    text: str
    language: Language = "en"
    goal: str = ""
    plain: bool = False

    checks: list[str] = []
    expect: list[str] = []  # from --expect
    creates: list[str] = []  # files that the request plainly says to create
    runs: list[str] = []  # commands that it says to run
    apply: bool = True
    allow_test_changes: bool = False
    max_minutes: float | None = None

    in_place: bool = False
    confinement: Confinement = "bubblewrap"
    allow_network: bool = False
    hide: list[str] = []
    writable: list[str] = []

    server: Endpoint
    role: Role = "coding"
    model: ModelChoice
    judge_model: ModelChoice
    observer_model: ModelChoice
    budget: int = 2048
    thinking_tokens: int = 4096
    sampling: Sampling = Field(default_factory=Sampling)

    runtime: Runtime = Field(default_factory=Runtime)
    policies: Policies = Field(default_factory=Policies)
    notices: list[str] = []  # what the user should know about these choices


class Private(Model):
    """What a turn needs and no log or prompt may hold. It is on disk only while the turn is open."""

    environment: dict[str, str] = {}  # the whole environment of its commands
    secrets: dict[str, str] = {}  # by variable name: the API key and each --env value
    api_key: str | None = None


class Ticket(Model):
    task: Task
    private: Private = Field(default_factory=Private)
