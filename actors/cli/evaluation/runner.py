"""Takes one model through one task: an ordinary turn in a scratch project, and then the hidden test."""

import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from actors.cli.call import Call
from actors.cli.evaluation.attempts import Attempt
from actors.cli.evaluation.marking import Marker
from actors.cli.following import REDRAW_SECONDS, Watch, await_end
from actors.cli.request import Submission
from actors.cli.text import line, width
from actors.common.report import Report
from actors.executor.workspace.disk import remove
from broker.client import Client
from broker.summary import is_open
from p4proto.codec import Record
from p4proto.errors import RefusedError, UsageError

# These say nothing about the model, so the next run tries the task again.
MISHAPS = ("server_error", "crashed")
_COUNTS = ("tokens", "requests", "parse_issues", "recoveries", "forgiven_edits", "interventions")


class Runner:
    def __init__(self, call: Call, client: Client, marker: Marker, options: Record) -> None:
        """`options` are fields of Submit."""
        self._call, self._client, self._marker, self._options = call, client, marker, options

    def run(self, attempt: Attempt, label: str) -> Record:
        turn = self._turn_of(attempt)
        # The project is in the temporary folder, which a restart may have emptied.
        if turn is None or turn["reason"] == "cancelled" or not os.path.isdir(turn["project"]):
            self.abandon(attempt)
            turn = self._submit(attempt)
        turn = self._follow(turn, label)
        if turn["reason"] == "cancelled":
            self.abandon(attempt)
            raise RefusedError(f"Turn {turn['turn_id']} was cancelled. Run the same command to go on.")
        project = Path(turn["project"])
        marks = self._marker.mark(attempt.exercise, project)
        result = {"task": attempt.exercise.name} | marks.record(turn["status"] == "success")
        result |= self._figures(turn)
        if turn["reason"] in MISHAPS:
            attempt.forget()
        else:
            attempt.end(result)
        _remove(project)
        return result

    def cancel(self, attempt: Attempt) -> None:
        """A turn that ends of itself meanwhile is left for the next run to mark."""
        if (turn := self._turn_of(attempt)) and is_open(turn):
            self._client.cancel(turn["turn_id"])
            turn = await_end(self._client, turn)
        if attempt.project and (turn is None or turn["reason"] == "cancelled"):
            _remove(attempt.project)
            attempt.forget()

    def abandon(self, attempt: Attempt) -> None:
        self.cancel(attempt)
        if attempt.project:
            _remove(attempt.project)
        attempt.forget()

    def _turn_of(self, attempt: Attempt) -> Record | None:
        """A project serves one turn, so it finds even one whose acceptance was never heard."""
        if attempt.project:
            with suppress(UsageError):
                return self._call.index().find(None, str(attempt.project)).turn
        return None

    def _submit(self, attempt: Attempt) -> Record:
        project, spec = Path(mkdtemp(prefix="p4-eval-"), "project").resolve(), attempt.exercise.spec
        attempt.begin(project)
        fields: Record = {"text": spec.request, "check": [spec.check], "model": attempt.model}
        fields |= self._options | {"project": str(project), "environment": dict(os.environ)}
        try:
            attempt.exercise.lay_out(project)
            with Submission(self._call, self._client) as submission:
                accepted = submission.send(fields)
        except UsageError as error:
            self.abandon(attempt)
            raise UsageError(f"{attempt.exercise.name}: {error}") from error
        if submission.interrupted:
            raise KeyboardInterrupt
        return dict(accepted["turn"])

    def _follow(self, turn: Record, label: str) -> Record:
        screen, watched, drawn = self._call.err, Watch(turn), 0.0
        if not screen.styled:
            screen.show(line("… ", f"{label}  turn {turn['turn_id']}"))
        try:
            for _ in watched.updates(self._client):
                if (now := time.time()) - drawn >= REDRAW_SECONDS:
                    where, drawn = f"{label}  step {watched.turn['steps']}  ", now
                    status = watched.activity.status(
                        now, (screen.columns or 80) - width(where), screen.unicode
                    )
                    screen.show_live(line(status.lead, where, *status.spans, overflow="clip"))
        finally:
            screen.show_live(None)
        return watched.turn

    def _figures(self, turn: Record) -> Record:
        events = (news for news in self._client.follow(turn) if "type" in news)
        figures = Report(events).figures()
        waited = figures["seconds"]["queue"] + figures["seconds"]["lock"]  # for other turns
        return (
            {key: turn[key] for key in ("turn_id", "status", "reason", "verified_by", "steps")}
            | {"seconds": round(turn["ended"] - turn["created"] - waited, 2)}
            | {key: figures[key] for key in _COUNTS}
        )


def _remove(project: Path) -> None:
    with suppress(OSError):
        remove(project)
        project.parent.rmdir()
