"""The runtime's main program, and the one place that lists the actors."""

import gc

if __name__ == "__main__":
    gc.disable()  # the imports leave little garbage to look for. The supervisor turns it on again.

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from actors.executor.actor import Executor
from actors.judge.actor import Judge
from actors.lock.actor import Lock
from actors.planner.actor import Planner
from broker.index import Index
from broker.link import BROKER, Link
from broker.loop import run_actor
from broker.router import run_broker
from broker.seat import Seat
from broker.supervisor import ChildSpec, Supervisor
from p4proto.config import Runtime, load_config
from p4proto.errors import P4Error
from p4proto.paths import Root


def children(settings: Runtime, workers: int) -> list[ChildSpec]:
    numbers = range(1, workers + 1)
    planners = [f"planner-{number}" for number in numbers]
    return [
        ChildSpec(BROKER, "broker", run_broker, {"planners": planners}),
        ChildSpec("lock", "lock", _hosting(Lock)),
        *(ChildSpec(name, "planner", _hosting(Planner)) for name in planners),
        *(ChildSpec(f"executor-{number}", "executor", _hosting(Executor)) for number in numbers),
        ChildSpec("judge", "judge", _hosting(Judge)),
        ChildSpec("observer", "observer", _observer, on=settings.observer_enabled, essential=False),
        ChildSpec("dashboard", "dashboard", _dashboard, on=False, essential=False, keeps_awake=True),
    ]


def _hosting(actor: Callable[[Link, Root], object]) -> Callable[[Seat], None]:
    return lambda seat: run_actor(seat, lambda link: actor(link, seat.root))


# The optional actors are imported after the fork, so a runtime without them does not pay for them.
def _observer(seat: Seat) -> None:
    from actors.observer.actor import Observer

    run_actor(seat, Observer)


def _dashboard(seat: Seat) -> None:
    from actors.dashboard.actor import run_dashboard

    run_dashboard(seat)


def serve(root: Root, lock: int, workers: int | None, stay: bool, on_started: Callable[[], None]) -> None:
    """Runs the runtime in this process, which holds the root's lock, until it is stopped."""
    logging.basicConfig(format="%(asctime)s %(process)d %(message)s", level=logging.WARNING)
    settings = load_config(root.config).runtime
    Index.for_writing(root).close()  # if it has to be built, a long history would look like a broker's hang
    specs = children(settings, workers or settings.workers)
    Supervisor(root, lock, specs, settings.hang_seconds, stay).run(on_started)


def main() -> None:
    """See broker.launcher for the other side of this."""
    folder, lock, workers = sys.argv[1:]
    os.set_inheritable(int(lock), False)
    if os.fork():  # so that the runtime is no child of the client's
        os._exit(0)
    try:
        serve(Root(Path(folder)), int(lock), int(workers), stay=False, on_started=_close_stdout)
    except P4Error as error:
        print(error)


def _close_stdout() -> None:
    os.dup2(2, 1)


if __name__ == "__main__":
    main()
