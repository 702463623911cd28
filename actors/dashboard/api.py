"""What the page can ask and do. Each method blocks, so it runs on a worker thread with its own Client."""

import math
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from actors.common.goals import write_goal
from actors.dashboard import board, diff
from actors.dashboard.news import connect
from actors.dashboard.settings import Settings
from actors.dashboard.transcript import exact_prompt
from broker import presence, summary
from p4proto.base import Model, Role
from p4proto.codec import Record
from p4proto.errors import RefusedError, UnavailableError, UsageError
from p4proto.paths import Root


class Form(Model):
    """A request's path, query and JSON body together."""

    model_config = ConfigDict(extra="forbid")


class AboutTurn(Form):
    turn_id: str


class Glance(Form):
    turn_id: str | None = None


class Search(Form):
    before: float = math.inf
    words: str = ""


class WhichPrompt(AboutTurn):
    role: Literal["planner", "judge"]
    number: int


class Steer(AboutTurn):
    text: str


class Goal(Form):
    project: str
    text: str


class NewTurn(Form):
    """The page cannot switch the sandbox off or pass secrets: those take a terminal or the config."""

    project: str
    text: str
    session: str | None = None
    check: list[str] = []
    expect: list[str] = []
    model: str | None = None
    role: Role | None = None
    max_minutes: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    plain: bool = False
    no_apply: bool = False
    allow_network: bool = False
    allow_test_changes: bool = False


class Api:
    def __init__(self, root: Root, settings: Settings) -> None:
        self._root, self._settings = root, settings

    def glance(self, form: Glance) -> Record:
        """Enough for the title of a page that is out of sight."""
        turn = board.card(self._turn(form.turn_id)) if form.turn_id else None
        return {"board": board.board(self._root), "turn": turn}

    def search(self, form: Search) -> Record:
        return board.ended_turns(self._root, form.before, form.words)

    def projects(self, _: Form) -> Record:
        return {"projects": self._projects()}

    def runtime(self, _: Form) -> Record:
        """`line` is None while the lock actor does not answer."""
        with connect(self._root) as client:
            try:
                line = client.ask("lock", "ShowLine", patience=0.5)
            except UnavailableError:
                line = None
        roster = presence.running(self._root) or {"actors": []}
        return roster | {"line": line, "root": str(self._root.path)}

    def prompt(self, form: WhichPrompt) -> Record:
        return {"messages": exact_prompt(self._root, form.turn_id, form.role, form.number)}

    def diff(self, form: AboutTurn) -> Record:
        with connect(self._root) as client:
            patch = client.about_changes("Diff", self._turn(form.turn_id))
        return {"files": diff.present(patch["diff"])}

    def start(self, form: NewTurn) -> Record:
        self._require_known(form.project)
        environment = self._settings.environment_for(form.project)
        with connect(self._root) as client:
            accepted = client.submit(**form.model_dump(), environment=environment)
        return {"turn_id": accepted["turn"]["turn_id"]}

    def set_goal(self, form: Goal) -> Record:
        self._require_known(form.project)
        write_goal(self._root, form.project, form.text)
        return {}

    def steer(self, form: Steer) -> Record:
        if not form.text.strip():
            raise UsageError("The instruction is empty. Say what the model should do.")
        with connect(self._root) as client:
            client.steer(self._turn(form.turn_id)["turn_id"], form.text)
        return {}

    def cancel(self, form: AboutTurn) -> Record:
        with connect(self._root) as client:
            client.cancel(self._turn(form.turn_id)["turn_id"])
        return {}

    def apply(self, form: AboutTurn) -> Record:
        return self._move("Apply", form.turn_id)

    def undo(self, form: AboutTurn) -> Record:
        return self._move("Undo", form.turn_id)

    def _move(self, kind: str, turn_id: str) -> Record:
        if summary.is_open(turn := self._turn(turn_id)):
            raise RefusedError(f"Turn {turn_id} is still {turn['status']}. Wait for it, or cancel it first.")
        with connect(self._root) as client:
            return {"files": client.about_changes(kind, turn)["files"]}

    def _turn(self, turn_id: str) -> Record:
        with board.reading(self._root) as index:
            return board.find_turn(index, turn_id).turn

    def _projects(self) -> list[Record]:
        return board.projects(self._root, self._settings.project, self._settings.environments)

    def _require_known(self, project: str) -> None:
        if all(known["path"] != project for known in self._projects()):
            raise UsageError(
                f"{project} is not a project that P4 knows. Run `p4 dashboard` there, "
                f"or give it a table in {self._root.config}."
            )
