"""One turn's jobs, in order, on a thread of their own."""

import queue
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from actors.common.secrets import conceal_each
from actors.executor import steps
from actors.executor.hiding import hidden_rules
from actors.executor.tools import overview
from actors.executor.workspace import closing, disk, opening
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.review import review
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.store import TurnStore, empty_trash
from actors.executor.workspace.versions import named
from actors.executor.workspace.vetting import require_folder
from broker.link import failure_of
from p4proto.base import Message
from p4proto.messages.executor import Checked, Close, Inspect, Open, Opened, Ran, RunChecks, RunTool, Site
from p4proto.messages.runtime import Failure
from p4proto.text import UndecodableError

Job = Open | RunTool | RunChecks | Inspect | Close


def attempt(work: Callable[[], Message]) -> Message:
    """The work's answer, or else its failure as one."""
    try:
        return work()
    except Exception as error:
        return failure_of(error)


class Lane:
    """The thread outlives every command that it starts, as bubblewrap requires."""

    def __init__(self, turn: TurnStore) -> None:
        self.turn, self.runner = turn, Runner(turn)
        self._jobs: queue.SimpleQueue[tuple[Job, Callable[[Message], None]] | None] = queue.SimpleQueue()
        self._workspace: Workspace | None = None
        self._token = uuid.uuid4().hex
        threading.Thread(target=self._work, name=f"turn {turn.turn_id}", daemon=True).start()

    def add(self, job: Job, on_answer: Callable[[Message], None]) -> None:
        if isinstance(job, Close) and not job.land:
            self.runner.stop.set()
        self._jobs.put((job, on_answer))

    def retire(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while item := self._jobs.get():
            job, on_answer = item
            answer = attempt(lambda: self._do(job))  # noqa: B023
            on_answer(answer)
            if not isinstance(answer, Failure):
                with suppress(Exception):  # the next job meets the same trouble, and reports it
                    self._work_after_answering(job)

    def _do(self, job: Job) -> Message:
        if isinstance(job, Close):
            return self._close(job)
        with self._held():
            if isinstance(job, Open):
                return self._open(job.site)
            workspace = self._require(job.site)
            if isinstance(job, RunTool):
                return Ran(effect=steps.run_tool(job, workspace, self.runner))
            if isinstance(job, Inspect):
                return review(job, workspace, self.runner.checkpoint)
            if not job.checks:
                return Checked(runs=[])
            return Checked(runs=workspace.run_checks(job.site, job.checks, job.originals, self.runner))

    def _work_after_answering(self, job: Job) -> None:
        """Does what the answer did not need, while the model is busy."""
        if isinstance(job, Close):
            closing.prune(self.turn)
            empty_trash(self.turn.root)
        elif isinstance(job, Open | RunChecks):
            with self._held():
                workspace = self._require(job.site)
                if self._jobs.empty():  # else it is the first checks, which the model is waiting for
                    workspace.prepare(self.runner.checkpoint)

    def _open(self, site: Site) -> Opened:
        folder, carried, notices = Path(site.project), [], []
        require_folder(folder)
        if site.carry_from:
            workspace = self._require(site)
            workspace.prepare(self.runner.checkpoint)
            carried = conceal_each(named(workspace.start), site.secrets)
            notices = conceal_each(opening.notices(self.turn), site.secrets)
            folder = workspace.folder
        hidden = hidden_rules(site, self.turn.root.path)
        try:
            instructions, listing = overview(folder, hidden, site.secrets)
        except UndecodableError as error:
            instructions, listing = overview(folder, f"{hidden}\n/AGENTS.md", site.secrets)
            notices.append(str(error))
        return Opened(instructions=instructions, listing=listing, carried=carried, notices=notices)

    def _close(self, request: Close) -> Message:
        if not request.land:
            with suppress(OSError):
                self.turn.kept.mkdir(parents=True, exist_ok=True)
                self.turn.stopping.touch()
        with self.turn.lock():
            self._notice_closing()
            try:
                return closing.close(request, self.runner, self._find)
            finally:
                self._workspace = None

    @contextmanager
    def _held(self) -> Iterator[None]:
        """Holds the lock of a turn that is still open."""
        with self.turn.lock(self.runner.checkpoint):
            self._notice_closing(self.turn.result_file)
            self.runner.checkpoint()
            self.turn.work.mkdir(parents=True, exist_ok=True)
            try:
                yield
            except BaseException:
                self._workspace = None  # what it remembers may be half way through a change
                raise

    def _notice_closing(self, *signs: Path) -> None:
        if any(sign.exists() for sign in (self.turn.stopping, *signs)):
            self.runner.stop.set()

    def _require(self, site: Site) -> Workspace:
        self._workspace = self._find() or opening.start(site, self.turn, self.runner.checkpoint)
        return self._workspace

    def _find(self) -> Workspace | None:
        """The workspace in memory serves only if no other executor has had the turn since."""
        mark = self.turn.work / "holder"
        if disk.load(mark) != self._token:
            self._workspace = None
            with suppress(OSError):  # a turn that was never opened, or a full disk
                mark.unlink(missing_ok=True)
                disk.save(mark, self._token)
        return self._workspace or opening.find(self.turn)
