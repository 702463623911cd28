"""Messages that a planner serves for clients."""

from p4proto.base import Message, Role


class Submit(Message):
    """A task as the user gave it. Answer: Accepted, or a Failure with nothing queued.

    What is left out comes from the project's table in the configuration.
    """

    turn_id: str  # the client's choice, so that a repeat is known for one
    text: str
    project: str
    environment: dict[str, str]  # all of the client's; the planner keeps what the turn may have
    session: str | None = None  # by default a new one
    plain: bool = False
    check: list[str] = []
    expect: list[str] = []
    env: list[str] = []
    model: str | None = None
    role: Role | None = None
    max_minutes: float | None = None
    max_steps: int | None = None  # in place of runtime.max_steps
    hide: list[str] = []  # besides what the project's table hides
    no_apply: bool = False
    in_place: bool = False
    allow_network: bool = False
    allow_test_changes: bool = False
    no_sandbox: bool = False
