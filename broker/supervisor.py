"""The parent of every actor. It forks them, restarts those that die, and kills those that hang.

It has one thread and no ZeroMQ context, which is what makes forking safe. Actors keep no state that is
not on disk, so stopping one is the same as killing it.
"""

import gc
import logging
import mmap
import os
import select
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

import msgpack

from broker import presence
from broker.platform import die_with_parent, return_freed_memory
from broker.seat import Seat
from p4proto import __version__
from p4proto.codec import Record
from p4proto.errors import UnavailableError
from p4proto.paths import Root

SHORT_LIFE_SECONDS = 1.0
MAX_SHORT_LIVES = 12  # in a row; then the actor cannot be started at all
STOP_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChildSpec:
    name: str
    role: str
    main: Callable[[Seat], None]
    settings: Record = field(default_factory=dict)
    on: bool = True  # an actor that is off waits for a Spawn
    essential: bool = True  # the runtime is of no use without it
    keeps_awake: bool = False  # the runtime is not idle while it is on


@dataclass
class _Child:
    spec: ChildSpec
    pulse: memoryview
    settings: Record
    start_at: float | None  # when it is due to be started
    pid: int | None = None
    started: float = 0
    restarts: int = 0
    short_lives: int = 0
    missed_beats: int = 0
    is_outdated: bool = False  # it was killed to be given new settings, so its end is no fault

    @property
    def on(self) -> bool:
        return self.pid is not None or self.start_at is not None


def backoff(short_lives: int) -> float:
    """Seconds before a restart. A few deaths in quick succession may be chance, and cost nothing."""
    return 0.0 if short_lives <= 3 else min(0.05 * 2.0 ** (short_lives - 4), 2.0)


class Supervisor:
    def __init__(self, root: Root, lock: int, specs: list[ChildSpec], hang_seconds: int, stay: bool) -> None:
        """`lock` is the root's runtime lock, held. `specs` are in the order of starting."""
        self._root, self._lock, self._hang_seconds, self._stay = root, lock, hang_seconds, stay
        pulses = memoryview(mmap.mmap(-1, len(specs)))
        self._children = {
            spec.name: _Child(spec, pulses[number : number + 1], spec.settings, 0.0 if spec.on else None)
            for number, spec in enumerate(specs)
        }
        self._lifeline, self._lifeline_end = os.pipe()
        self._wishes, self._wishes_end = os.pipe()
        self._signals, self._signals_end = os.pipe()
        self._wish_reader = msgpack.Unpacker(unicode_errors="surrogatepass")
        self._stopping = False

    def run(self, on_started: Callable[[], None] = lambda: None) -> None:
        """Returns after SIGTERM or SIGINT, or when the runtime has been idle for long."""
        os.set_blocking(self._signals_end, False)
        signal.set_wakeup_fd(self._signals_end, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: setattr(self, "_stopping", True))
        self._root.sockets.mkdir(mode=0o700, exist_ok=True)
        return_freed_memory()
        gc.freeze()  # or the children's collectors would touch, and so copy, every shared page
        gc.enable()  # the program may have turned it off for its imports
        try:
            self._start_due()
            on_started()
            self._supervise()
        finally:
            self._stop_all()

    def _supervise(self) -> None:
        next_round = time.monotonic() + 1
        while not self._stopping:
            due = [child.start_at for child in self._children.values() if child.start_at is not None]
            timeout = max(0.0, min([next_round, *due]) - time.monotonic())
            ready = select.select([self._signals, self._wishes], [], [], timeout)[0]
            if self._signals in ready:
                os.read(self._signals, 4096)
                self._reap()
            if self._wishes in ready:
                self._wish_reader.feed(os.read(self._wishes, 65536))
                for wish in self._wish_reader:
                    self._grant(wish)
            if time.monotonic() >= next_round:
                next_round = time.monotonic() + 1
                self._kill_hung()
                self._stay_findable()
                self._stopping |= not os.fstat(self._lock).st_nlink  # the root has been deleted
            if not self._stopping:
                self._start_due()

    def _start_due(self) -> None:
        now = time.monotonic()
        due = [each for each in self._children.values() if each.start_at is not None and each.start_at <= now]
        for child in due:
            child.start_at, child.started, child.missed_beats = None, now, 0
            child.pid = os.fork() or self._run_as_child(child)
        if due:
            self._publish()

    def _run_as_child(self, child: _Child) -> NoReturn:
        try:
            die_with_parent()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            # The terminal's signals are the supervisor's to act on. Commands would inherit ignoring them.
            for from_terminal in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
                signal.signal(from_terminal, lambda *_: None)
            for descriptor in (self._lifeline_end, self._wishes, self._signals, self._signals_end):
                os.close(descriptor)
            os.dup2(2, 1)  # a client that started the runtime reads its stdout to the end
            seat = Seat(
                child.spec.name, self._root, child.settings, self._lifeline, self._wishes_end, child.pulse
            )
            child.spec.main(seat)
        except BaseException:
            log.exception("%s crashed", child.spec.name)
        finally:
            os._exit(1)

    def _reap(self) -> None:
        for child in self._children.values():
            if child.pid is None or not os.waitpid(child.pid, os.WNOHANG)[0]:
                continue
            child.pid = None
            if self._stopping:
                continue
            if child.is_outdated:
                child.is_outdated, child.start_at, child.short_lives = False, 0.0, 0
                continue
            now = time.monotonic()
            child.restarts += 1
            child.short_lives = child.short_lives + 1 if now - child.started < SHORT_LIFE_SECONDS else 0
            log.warning("%s died", child.spec.name)
            if child.short_lives < MAX_SHORT_LIVES:
                child.start_at = now + backoff(child.short_lives)
            elif child.spec.essential:
                raise UnavailableError(
                    f"{child.spec.name} keeps dying as it starts. See {self._root.runtime_log}."
                )
            else:
                self._publish()

    def _kill_hung(self) -> None:
        """Counts the supervisor's own rounds, not the clock, so a laptop's sleep hangs nobody."""
        for child in self._children.values():
            child.missed_beats = 0 if child.pulse[0] else child.missed_beats + 1
            child.pulse[0] = 0
            if child.pid and child.missed_beats >= self._hang_seconds:
                log.warning("%s hangs", child.spec.name)
                os.kill(child.pid, signal.SIGKILL)

    def _stay_findable(self) -> None:
        """A cleaner of /tmp takes old files, and a runtime can be up for weeks."""
        if os.fstat(self._lock).st_nlink and not presence.read_roster(self._root):
            with suppress(OSError):
                self._root.sockets.mkdir(mode=0o700, exist_ok=True)
            self._publish()

    def _grant(self, wish: Record) -> None:
        match wish:
            case {"wish": "stay"}:
                self._stay = True
            case {"wish": "idle"}:
                awake = any(child.on and child.spec.keeps_awake for child in self._children.values())
                self._stopping |= not (self._stay or awake)
            case {"wish": "spawn", "name": name, "settings": settings} if name in self._children:
                child = self._children[name]
                if child.pid and child.settings != settings:
                    child.is_outdated = True
                    os.kill(child.pid, signal.SIGKILL)
                elif not child.on:
                    child.start_at, child.short_lives = 0.0, 0
                child.settings = settings

    def _publish(self) -> None:
        def line(name: str, role: str, pid: int, restarts: int) -> Record:
            return {"name": name, "role": role, "pid": pid, "restarts": restarts}

        children = self._children.values()
        actors = [line("supervisor", "supervisor", os.getpid(), 0)]
        actors += [
            line(each.spec.name, each.spec.role, each.pid, each.restarts) for each in children if each.pid
        ]
        workers = sum(child.spec.role == "planner" for child in children)
        with suppress(OSError):  # a full disk must not end the runtime
            presence.write_roster(self._root, {"version": __version__, "workers": workers, "actors": actors})

    def _stop_all(self) -> None:
        self._stopping = True
        for how in (signal.SIGTERM, signal.SIGKILL):
            for child in reversed(self._children.values()):
                if child.pid:
                    os.kill(child.pid, how)
            deadline = time.monotonic() + STOP_SECONDS
            while any(child.pid for child in self._children.values()) and time.monotonic() < deadline:
                time.sleep(0.002)
                self._reap()
        if os.fstat(self._lock).st_nlink or not self._root.runtime_lock.exists():  # else it is a new root's
            shutil.rmtree(self._root.sockets, ignore_errors=True)
