"""Messages of the actor system itself, and those that the broker serves."""

import errno
from typing import Any, Literal

from p4proto.base import Message, Model
from p4proto.codec import Record
from p4proto.errors import DiskFullError, P4Error
from p4proto.task import Ticket


class Done(Message):
    """The answer to a request that has nothing more to say."""


class Failure(Message):
    """The answer to any request that could not be served."""

    error: str  # a class name from p4proto.errors
    text: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            error = DiskFullError("The disk is full. Make room, and P4 will go on.")
        elif isinstance(error, OSError):
            error = P4Error(f"P4 could not use {error.filename or 'its files'}: {error.strerror}.")
        if isinstance(error, P4Error):
            return cls(error=type(error).__name__, text=str(error))
        return cls(error="P4Error", text=f"{type(error).__name__}: {error}")


class Ping(Message):
    """Every actor answers Done."""


class PeerUp(Message):
    """From the broker: an actor has connected, so requests to it should be sent again."""

    name: str
    pid: int


class Release(Message):
    """To the judge or the lock actor: drop all work for this turn but the observer's. Answer: Done."""

    turn_id: str


class Enqueue(Message):
    """Answer: Accepted, once the ticket is on disk."""

    ticket: Ticket


class Accepted(Message):
    turn: Record  # as `p4 status TURN --json` prints it
    notices: list[str] = []


class Mail(Model):
    """A word from outside to an open turn."""

    id: str
    verb: Literal["steer", "cancel", "crash"]
    text: str = ""


class Post(Message):
    """From a client. Answer: Done, once the mail is on disk."""

    turn_id: str
    mail: Mail


class Deliver(Message):
    """To a planner: all of a turn's mail so far. Answer: Done."""

    turn_id: str
    mail: list[Mail]


class Claim(Message):
    """From an idle planner. Answer: Assignment, when there is one."""

    planner: str
    token: str  # new for each claim; only the latest may write


class Assignment(Message):
    ticket: Ticket
    events: list[Record]
    mail: list[Mail]
    history: list[Record]  # the session's earlier turns in this project, oldest first


class Append(Message):
    """From a planner: events to be written together or not at all. Answer: Done."""

    turn_id: str
    token: str
    after: int  # how many events the turn had, so that a repeat is known for one
    events: list[Record]
    sync: bool = False


class Annotate(Message):
    """An event from outside the turn's state machine: a comment, an apply or an undo. Answer: Done."""

    turn_id: str
    event: Record


class Watch(Message):
    """From a client: send me Grew and Live for this turn, or for all. Answer: Done."""

    client: str
    turn_id: str | None = None


class Grew(Message):
    """The turn's log is longer. Watchers read it themselves, so a lost Grew loses nothing."""

    turn_id: str


class Live(Message):
    """Shown as it happens and never stored. `text` is a new piece of the stream, or what is awaited."""

    turn_id: str
    channel: Literal["content", "thinking", "waiting"]
    text: str
    role: str = "planner"
    number: int = 0


class Spawn(Message):
    """Start an optional actor, or restart it if its settings differ. Answer: Done."""

    name: str
    settings: dict[str, Any] = {}


class Stay(Message):
    """Do not leave when idle. Answer: Done."""


class Forget(Message):
    """Delete these sessions' logs, sparing any that has an open turn. Answer: Done."""

    sessions: list[str]
