"""Messages that an executor serves.

A turn's requests run in order, and each carries the whole Site, so a new executor can pick up any of
them. Vet, Diff, Apply, Undo and Sweep belong to no open turn and wait for none.
"""

from typing import Any, Literal

from p4proto.base import Message, Model
from p4proto.evidence import Check, CheckRun, Effect, Seen
from p4proto.task import Confinement

How = Literal["added", "modified", "deleted"]


class Site(Model):
    """Where a turn works, and within what bounds."""

    turn_id: str
    project: str
    in_place: bool = False
    carry_from: str | None = None  # the turn whose unapplied work this one starts from
    expect: list[str] = []  # these count as changes even if they are ignored
    confinement: Confinement = "bubblewrap"
    allow_network: bool = False
    hide: list[str] = []
    writable: list[str] = []
    environment: dict[str, str] = {}
    secrets: dict[str, str] = {}
    timeout_seconds: float = 600  # for checks; the default and the most for a command
    chunk_bytes: int = 6000
    output_bytes: int = 12000  # the most that one result may put in the prompt


class Vet(Message):
    """Can a turn run in this project? Answer: Vetted, or a UsageError."""

    project: str
    in_place: bool
    sandbox: bool
    search_path: str  # the client's PATH, where bubblewrap is looked for
    enclosing: list[Site] = []  # projects that hold this one, and hide something


class Vetted(Message):
    confinement: Confinement
    in_place: bool
    notice: str = ""
    hide: list[str] = []  # the paths that the enclosing projects hide


class Open(Message):
    """Answer: Opened, as early as can be. The copy goes on while the model is busy."""

    site: Site


class Opened(Message):
    instructions: str = ""  # the project's AGENTS.md
    listing: str = ""  # a few names from the top of the project
    carried: list[str] = []  # files that hold the earlier turn's work
    notices: list[str] = []


class RunTool(Message):
    """Answer: Ran. A tool that is not a Look starts at most once for each step, whoever dies."""

    site: Site
    step: int
    issued: float  # when the call was journalled
    tool_name: str
    tool_args: dict[str, Any]
    seen: dict[str, Seen] | None = None  # None turns the read guard off


class Ran(Message):
    effect: Effect


class RunChecks(Message):
    """Runs checks on the files as they are, and discards what they write. Answer: Checked."""

    site: Site
    checks: list[Check]
    originals: list[str] = []  # for this run, these paths are as in the project: absent, if they were


class Checked(Message):
    runs: list[CheckRun]


class Inspect(Message):
    """Answer: Changes."""

    site: Site
    required: list[str] = []  # paths that should exist
    versions_of: list[str] = []  # base names of files whose text is wanted, if they changed
    diff_bytes: int


class Changes(Message):
    """Against the project, carried work included; no `files` if this turn itself changed nothing."""

    files: dict[str, How] = {}
    only_carried: dict[str, How] = {}  # in that case, the carried work: it does not land, but checks see it
    missing: list[str] = []
    versions: dict[str, tuple[str, str]] = {}  # by path: before and after
    diff: str = ""
    notices: list[str] = []


class Close(Message):
    """Stores the turn's changes, lands them if asked, and deletes the copy. Answer: Closed.

    With `land` false it first stops whatever runs for the turn. Once a turn is closed, every Close
    gets the same answer.
    """

    site: Site
    land: bool
    checks: list[Check] = []  # to run again if the project has moved


class Closed(Message):
    changed_files: list[str] = []
    applied: bool = False
    clashes: list[str] = []
    runs: list[CheckRun] = []  # on the merged files, if there was a merge
    error: str = ""  # why the changes could not be written to the project


class Diff(Message):
    """A turn's changes, so far or as stored. Answer: Patch."""

    turn_id: str
    project: str


class Patch(Message):
    diff: bytes


class Apply(Message):
    """Answer: Moved, or a RefusedError with nothing written."""

    turn_id: str
    project: str


class Undo(Message):
    """Answer: Moved, or a RefusedError with nothing written."""

    turn_id: str
    project: str


class Moved(Message):
    files: list[str]


class Sweep(Message):
    """Deletes the stored changes of these ended turns, and any copy that they left. Answer: Done."""

    turns: dict[str, str]  # each turn's project, by its id
