"""`p4 eval`: every chosen task on every model named, one turn at a time."""

import os
from pathlib import Path

from actors.cli.call import Call
from actors.cli.evaluation import scores, suite
from actors.cli.evaluation.attempts import Attempt, Attempts
from actors.cli.evaluation.marking import Marker
from actors.cli.evaluation.runner import MISHAPS, Runner
from actors.cli.evaluation.secrecy import places_to_hide
from actors.cli.models import survey
from actors.cli.text import line, pad, width
from actors.common.plural import count
from p4proto import __version__
from p4proto.codec import Record
from p4proto.config import Config, load_config
from p4proto.errors import UsageError
from p4proto.messages.lock import Wanted


def run(call: Call) -> None:
    args, config = call.args, load_config(call.root.config)
    models = list(dict.fromkeys(model.strip() for model in args.models))
    if not all(models) or args.tasks == "":
        raise UsageError("A model's name or --tasks is empty. Give it a value.")
    if not config.runtime.sandbox:
        raise UsageError(
            f"Only the sandbox keeps hidden tests from the model. Take `sandbox = false` out of "
            f"{call.root.config}, or use another --root."
        )
    everything = suite.load(Path(os.path.expanduser(args.tasks or suite.PACKAGED)))
    exercises = suite.select(everything, args.only or (), args.easiest)
    caps = {"max_steps": args.max_steps, "max_minutes": args.max_minutes}
    call.root.create()
    book = Attempts(call.root.state / "evaluation", caps | _settings(config))
    # Model by model, since a swap reloads gigabytes.
    attempts = [book.of(model, exercise) for model in models for exercise in exercises]
    to_run = [each for each in attempts if args.fresh or not each.result]

    runner = _prepare(call, config, to_run, places_to_hide(everything), caps) if to_run else None
    if earlier := len(attempts) - len(to_run):
        call.err.show(line(("dim", f"Keeping {count(earlier, 'result')} from before; --fresh starts over.")))
    try:
        if runner:
            _work(call, runner, to_run)
    finally:
        _report(call, models, attempts, caps)


def _settings(config: Config) -> Record:
    """What bears on a result, and so must be the same for it to be kept."""
    settings = config.model_dump(include={"roles", "policies", "runtime"}, exclude={"runtime": {"workers"}})
    return settings | {"judge": config.models.judge, "version": __version__}


def _prepare(call: Call, config: Config, attempts: list[Attempt], hide: list[str], caps: Record) -> Runner:
    """Finds whatever is wrong now, and not hours after the user has left."""
    marker = Marker(
        call.root.path, hide, min(config.runtime.command_timeout_seconds, caps["max_minutes"] * 60)
    )
    client = call.connect()
    survey(client, config, {each.model: Wanted(name=each.model, named=True) for each in attempts})
    exercises = list({each.exercise.name: each.exercise for each in attempts}.values())
    # The packaged tasks are known to be sound, and one of them shows that this machine can run them.
    for exercise in exercises if call.args.tasks else exercises[:1]:
        call.err.show_live(line(("dim", f"Trying out the task {exercise.name}"), overflow="clip"))
        marker.vet(exercise)
    runner = Runner(call, client, marker, caps | {"hide": hide})
    if call.args.fresh:
        for attempt in attempts:
            runner.abandon(attempt)
    return runner


def _work(call: Call, runner: Runner, attempts: list[Attempt]) -> None:
    names = [f"{each.model}  {each.exercise.name}" for each in attempts]
    total, widest = str(len(attempts)), max(map(width, names))
    for number, (attempt, name) in enumerate(zip(attempts, names, strict=True), 1):
        label = f"{number:>{len(total)}}/{total}  {pad(name, widest)}"
        try:
            attempt.result = runner.run(attempt, label)
        except KeyboardInterrupt:
            runner.cancel(attempt)
            call.err.show(line("Stopped. The same command, without --fresh, goes on from here."))
            raise
        call.err.show(scores.result_line(label, attempt.result))


def _report(call: Call, models: list[str], attempts: list[Attempt], caps: Record) -> None:
    ended = [(each.model, each.result) for each in attempts if each.result]
    by_model = [scores.score(model, [result for by, result in ended if by == model]) for model in models]
    if mishaps := sum(result["reason"] in MISHAPS for _, result in ended):
        again = "failed through the server or P4, not the model. The same command tries again."
        call.err.show(line(("yellow", "! "), f"{count(mishaps, 'turn')} {again}"))
    call.err.show(line())
    answer = caps | {"complete": len(ended) == len(attempts) and not mishaps, "models": by_model}
    call.answer(answer, scores.score_table(by_model))
