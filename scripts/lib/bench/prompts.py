"""What P4's prompts and its peers' cost a real server."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from p4proto.codec import Record
from scripts.lib.bench.contenders import NAMES, launched, script
from scripts.lib.bench.figures import Figure, Sizes
from scripts.lib.bench.props import SMALL_PROJECT, fill_project, source_code
from scripts.lib.bench.servers import CONTEXT_TOKENS, reading, render
from scripts.lib.rig.model import Exchange, serving
from scripts.lib.rig.scratch import RigError, scratch_runtime
from tests.support.scripted import Reply

TASKS = 4
IN_TURN = "P4, one task at a time"


def tokens(_: Sizes) -> Iterator[Figure]:
    """The first request in SmolLM2's tokens, with tool definitions and ChatML's framing."""
    prompts = {name: _first_prompt(name) for name in NAMES}
    with reading("llama-server") as reader:
        counts = {name: [reader.read(prompt)[0]] for name, prompt in prompts.items()}
    yield Figure(f"the first request, in a project of {SMALL_PROJECT} files", "tokens", counts, 0.5, "pi")


def _first_prompt(name: str) -> str:
    prompts = []

    def answer(exchange: Exchange, body: Record) -> Reply:
        prompts.append(render(body))
        return script(name, [])(exchange, body)

    with serving(answer) as model, scratch_runtime(model) as scratch:
        fill_project(scratch, SMALL_PROJECT)
        with launched(name, scratch) as running:
            running.wait()
    return prompts[0]


def ollama(sizes: Sizes) -> Iterator[Figure]:
    """Four tasks at once on a real Ollama. Replies are scripted, so no time goes on writing them."""
    prompt, wall = _race("Ollama", sizes.real_steps)
    yield Figure("time processing prompts", "s", prompt, 0.25, "pi")
    yield Figure("what sharing costs", "s", {name: prompt[name] for name in ("P4", IN_TURN)}, 1.3, IN_TURN)
    yield Figure("wall time", "s", wall, 0.5, "pi")


def llama_server(sizes: Sizes) -> Iterator[Figure]:
    """The same on llama-server, which keeps evicted prompts in memory."""
    prompt, wall = _race("llama-server", sizes.real_steps)
    yield Figure("time processing prompts", "s", prompt)
    yield Figure("wall time", "s", wall)


def _race(kind: str, steps: int) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    prompt, wall = {}, {}
    for label, name, at_once in [*((name, name, TASKS) for name in NAMES), (IN_TURN, "P4", 1)]:
        reading_seconds, seconds = _heat(kind, name, at_once, steps)
        prompt[label], wall[label] = [reading_seconds], [seconds]
    return prompt, wall


def _heat(kind: str, name: str, at_once: int, steps: int) -> tuple[float, float]:
    """Each task prints files of its own, so that no task gains from another's cache."""
    files = [f"part_{number}.py" for number in range(steps)]
    with (
        reading(kind) as reader,
        serving(reader.behind(script(name, [f"cat {file}" for file in files]))) as model,
        scratch_runtime(model) as scratch,
    ):
        scratch.set_up(
            server={"api": "ollama" if kind == "Ollama" else "openai"},
            runtime={"workers": TASKS, "context_tokens": CONTEXT_TOKENS},
        )
        projects = [scratch.folder / f"task-{number}" for number in range(TASKS)]
        for project in projects:
            for file in files:
                scratch.write(project / file, source_code(f"{project.name}/{file}"))
        started = time.monotonic()
        for first in range(0, TASKS, at_once):
            with ExitStack() as stack:
                together = (launched(name, scratch, each) for each in projects[first : first + at_once])
                for running in [stack.enter_context(each) for each in together]:
                    running.wait()
        seconds = time.monotonic() - started
    if len(model.steps()) != TASKS * (steps + 1):
        raise RigError(f"{name} made {len(model.steps())} requests, not {TASKS * (steps + 1)}.")
    return sum(each.prompt_seconds for each in model.exchanges), seconds
