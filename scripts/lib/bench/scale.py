"""What the size of a project and of a root costs."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import httpx

from p4proto.codec import Record
from scripts.lib.bench.figures import Figure, Sizes
from scripts.lib.bench.gauges import milliseconds, one_turn, step_costs
from scripts.lib.bench.props import NOTE, SMALL_PROJECT, fill_project, fill_root, module
from scripts.lib.rig.model import Exchange, playing, serving
from scripts.lib.rig.scratch import RigError, Scratch, scratch_runtime
from tests.support.driver import FINISH
from tests.support.scripted import Reply, act

FIRST_REQUEST, READ = "submission to first request, with no check", "a step of read_file"
EDIT, COMMAND = "a step of replace_text", "a step of a command that changes one file"
FIRST_COMMAND = "the first such command, just after the copy"
FILES_EDITED = 10
LONG_TASK = "Take your time"


def project(sizes: Sizes) -> Iterator[Figure]:
    """The steps of a turn in a large repository and in a small one."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for files in (sizes.files, SMALL_PROJECT):
        label = f"{files:,} files"
        with serving(playing(FINISH)) as model, scratch_runtime(model) as scratch:
            fill_project(scratch, files)
            for version in range(sizes.repeats):
                scratch.must("up")
                measures, replies = zip(*_editing(version), strict=True)
                model.answer = playing(*replies, FINISH)
                submitted, steps = one_turn(scratch, model)
                closing = time.monotonic() - steps[-1].answered
                samples[FIRST_REQUEST][label].append((steps[0].arrived - submitted) * 1000)
                for measure, cost in zip(measures, step_costs(steps), strict=True):
                    samples[measure][label].append(cost)
                samples["finish to applied"][label].append(closing * 1000)
                scratch.await_quiet()
    goals: dict[str, tuple[Any, ...]] = dict.fromkeys((FIRST_REQUEST, READ), (1.5, label))
    goals |= dict.fromkeys((EDIT, FIRST_COMMAND, COMMAND), (150,))
    for measure, values in samples.items():
        yield Figure(measure, "ms", values, *goals.get(measure, ()))


def _editing(version: int) -> Iterator[tuple[str, Reply]]:
    old, new = f"VERSION = {version}\n", f"VERSION = {version + 1}\n"
    done_when = [{"condition": "It has risen", "check": f"grep -qx '{new.strip()}' {module(0)}"}]
    yield "the first step, when the model takes no time", act("read_file", path=module(FILES_EDITED))
    yield "a step of task_contract", act("task_contract", intent="Raise the version", done_when=done_when)
    for path in map(module, range(FILES_EDITED)):
        yield READ, act("read_file", path=path)
        yield EDIT, act("replace_text", path=path, old_text=old, new_text=new)
        command = act("run_command", command=f"echo '# {version}' >> {path}")
        yield FIRST_COMMAND if path == module(0) else COMMAND, command


def commands(sizes: Sizes) -> Iterator[Figure]:
    """Each command that ends by itself, and each dashboard view, with a large root and project and small."""
    brief, long = playing(NOTE, FINISH), playing(act("run_command", command="sleep 600"))

    def answer(exchange: Exchange, body: Record) -> Reply:
        return (long if LONG_TASK in str(body["messages"]) else brief)(exchange, body)

    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    large = f"{sizes.finished_turns:,} turns, {sizes.files:,} files", sizes.finished_turns, sizes.files
    for label, turns, files in (large, (f"1 turn, {SMALL_PROJECT} files", 1, SMALL_PROJECT)):
        with serving(answer) as model, scratch_runtime(model) as scratch:
            fill_root(scratch, turns)
            fill_project(scratch, files)
            for _ in range(sizes.repeats):
                scratch.close()
                for measure, cost in _tour(scratch):
                    samples[measure][label].append(cost)
    for measure, values in samples.items():
        yield Figure(measure, "ms", values)


def _tour(scratch: Scratch) -> Iterator[tuple[str, float]]:
    def timed(*words: str, title: str = "") -> tuple[str, float]:
        return f"p4 {title or words[0]}", milliseconds(scratch.must, *words)

    for name in ("version", "bootstrap", "up", "ollama-status", "doctor"):
        yield timed(name)
    yield timed("completion", "bash")
    yield timed("set-goal", "--text", "Keep it simple")
    yield timed("run", "Take a note", title="run, of one step")
    scratch.await_quiet()
    turn = scratch.json("wait")["turn_id"]
    yield timed("status", turn, title="status TURN")
    for name in ("status", "wait", "logs", "report", "diff", "undo", "apply", "run-loop", "clean"):
        yield timed(name)
    yield timed("chat", "--plain", "--session", turn, "--message", "Hello", title="chat --message")
    yield timed("run", LONG_TASK, "--detach", title="run --detach")
    running = scratch.json("status")["turns"]
    yield timed("steer", next(each["turn_id"] for each in running if each["request"] == LONG_TASK), "Go on")
    yield timed("cancel")
    scratch("run-loop")
    scratch.await_quiet()
    yield timed("dashboard", "--port", "0")
    yield from _views(httpx.URL(json.loads(scratch.must("dashboard", "--json"))["url"]), turn)
    yield timed("down")


def _views(page: httpx.URL, turn: str) -> Iterator[tuple[str, float]]:
    views = {
        "glance": f"glance?turn_id={turn}",
        "runtime": "runtime",
        "projects": "projects",
        "turns": "turns",
        "a search that finds nothing": "turns?words=absent",
        "prompt": f"turns/{turn}/prompt?role=planner&number=1",
        "diff": f"turns/{turn}/diff",
    }
    addresses = {name: page.join(f"/{page.params['token']}/api/{path}") for name, path in views.items()}
    with httpx.Client(trust_env=False, timeout=60) as client:
        for name, address in {"page": page, **addresses}.items():
            if not (response := client.get(address)).is_success:
                raise RigError(f"The dashboard's {name} gave {response.status_code}: {response.text[:200]}")
            yield f"dashboard: {name}", response.elapsed.total_seconds() * 1000
