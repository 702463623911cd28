"""From what a user typed to an accepted turn. Whatever is wrong is found here, with nothing queued."""

import os
import re
from pathlib import Path

from actors.common.endpoint import locate_server, wanted_model
from actors.common.environment import command_environment
from actors.common.goals import read_goal
from actors.common.request import commands_to_run, files_to_create, language_of, role_for
from actors.common.secrets import conceal
from actors.planner.limits import MAX_CHECKS, MAX_REQUEST_BYTES
from actors.planner.mechanisms.shell import analyse
from broker.client import EXECUTOR
from broker.dialogue import Dialogue, Request
from broker.link import BROKER
from p4proto.base import Message, Role
from p4proto.config import OUTPUT_BUDGETS, Config, Project, Sampling, Tuning, load_config
from p4proto.errors import UsageError
from p4proto.messages.executor import Site, Vet, Vetted
from p4proto.messages.lock import Choose, Wanted
from p4proto.messages.planner import Submit
from p4proto.messages.runtime import Enqueue, Spawn
from p4proto.paths import Root
from p4proto.task import Private, Task, Ticket

_NAME = re.compile(r"\w[\w .-]{0,63}")  # it becomes a file's name


def admit(request: Submit, root: Root) -> Dialogue[Message]:
    config = load_config(root.config)
    options = _with_defaults(request, config.project(Path(request.project)))
    _validate(request, options)
    server, api_key = locate_server(config.server, request.environment)
    private = _private(request, options, config, api_key)
    role = options.role or ("fast" if request.plain else role_for(request.text))
    tuning = config.roles.get(role) or Tuning()

    wanted = _wanted(config, role, tuning, options.model)
    choose = Choose(
        server=server,
        api_key=api_key,
        wanted=list(wanted.values()),
        allowed=config.models.allowed,
        context_tokens=config.runtime.context_tokens,
    )
    if request.plain:
        (chosen,) = yield [Request("lock", choose)]
        vetted = Vetted(confinement="none", in_place=False)
    else:
        chosen, vetted = yield [Request("lock", choose), Request(EXECUTOR, _vet(request, options, config))]
    if vetted.in_place and options.no_apply:
        raise UsageError(
            f"{'--no-apply' if request.no_apply else 'no_apply in config.toml'} needs a private copy. "
            f"Go without it, or let the turn have one. As things are: {vetted.notice}"
        )
    models = dict(zip(wanted, chosen.models, strict=True))

    text = conceal(request.text, private.secrets)
    task = Task(
        turn_id=request.turn_id,
        session=request.session or request.turn_id,
        project=request.project,
        text=text,
        language=language_of(request.text),
        goal=conceal(read_goal(root, request.project), private.secrets),
        plain=request.plain,
        checks=[conceal(check.strip(), private.secrets) for check in dict.fromkeys(options.check)],
        expect=[_inside(request.project, path) for path in options.expect],
        creates=files_to_create(text),
        # A turn may not write to .git, so the finish cannot require that.
        runs=[command for command in commands_to_run(text) if not analyse(command).writes_git],
        apply=not options.no_apply,
        allow_test_changes=options.allow_test_changes,
        max_minutes=options.max_minutes,
        in_place=vetted.in_place,
        confinement=vetted.confinement,
        allow_network=options.allow_network,
        hide=[*vetted.hide, *options.hide],
        writable=options.writable,
        server=server,
        role=role,
        model=models["turn"],
        judge_model=models.get("judge", models["turn"]),
        observer_model=models.get("observer", models["turn"]),
        budget=tuning.budget or OUTPUT_BUDGETS[role],
        thinking_tokens=tuning.thinking_tokens,
        sampling=Sampling(**tuning.model_dump(include=set(Sampling.model_fields))),
        runtime=config.runtime.model_copy(
            update={"max_steps": request.max_steps or config.runtime.max_steps}
        ),
        policies=config.policies,
        notices=[text for text in (models["turn"].note, vetted.notice) if text],
    )
    if config.runtime.observer_enabled:
        yield [Request(BROKER, Spawn(name="observer"))]
    accepted: list[Message] = yield [Request(BROKER, Enqueue(ticket=Ticket(task=task, private=private)))]
    return accepted[0]


def _with_defaults(request: Submit, defaults: Project) -> Project:
    given = {name: value for name, value in request if value and name in Project.model_fields}
    given["hide"] = [*defaults.hide, *request.hide]
    if request.plain:
        given |= {"check": [], "expect": [], "env": []}
    return defaults.model_copy(update=given)


def _validate(request: Submit, options: Project) -> None:
    if not request.text.strip():
        raise UsageError('The task is empty. Say what to do, as in: p4 run "Make the failing test pass"')
    if len(request.text.encode(errors="replace")) > MAX_REQUEST_BYTES:
        raise UsageError(
            f"The task is over {MAX_REQUEST_BYTES >> 20} MB. Put the text in a file, and name that."
        )
    for name in (request.turn_id, request.session):
        if name is not None and not (_NAME.fullmatch(name) and len(name.encode()) < 250):
            raise UsageError(
                f"{name!r} cannot name a session. Use up to 64 letters, digits, dots and dashes."
            )
    if request.max_minutes is not None and not 0 < request.max_minutes < float("inf"):
        raise UsageError("--max-minutes must be a number above 0.")
    if request.plain and (request.check or request.expect):
        raise UsageError(
            "--plain gives an answer with no tools, so nothing can be checked. Drop one of the two."
        )
    if len(options.check) > MAX_CHECKS:
        raise UsageError(f"A turn takes at most {MAX_CHECKS} checks. Put them in a script, and check that.")
    for check in options.check:
        if not analyse(check).can_fail:
            raise UsageError(f"The check `{check}` cannot fail, so it proves nothing. Give one that can.")
    for name in options.env:
        if name not in request.environment:
            # After `--env "$KEY"` this is the secret itself, which must not be repeated.
            holders = (each for each, value in request.environment.items() if name and value == name)
            variable = next(holders, name.partition("=")[0])
            raise UsageError(
                f"--env takes the name of a variable that is set. Export {variable}, then name it alone."
            )


def _private(request: Submit, options: Project, config: Config, api_key: str | None) -> Private:
    secrets = {name: request.environment[name] for name in options.env}
    if api_key:
        secrets[config.server.api_key_env or "API_KEY"] = api_key
    return Private(
        environment=command_environment(request.environment, options.env), secrets=secrets, api_key=api_key
    )


def _vet(request: Submit, options: Project, config: Config) -> Vet:
    home = {"HOME": request.environment.get("HOME", "")}
    return Vet(
        project=request.project,
        in_place=options.in_place,
        sandbox=config.runtime.sandbox and not options.no_sandbox,
        search_path=request.environment.get("PATH", os.defpath),
        enclosing=[
            Site(turn_id=request.turn_id, project=str(folder), hide=table.hide, environment=home)
            for folder, table in config.by_folder().items()
            if table.hide and folder in Path(request.project).parents
        ],
    )


def _wanted(config: Config, role: Role, tuning: Tuning, named: str | None) -> dict[str, Wanted]:
    think = role == "reasoning" if tuning.think is None else tuning.think
    wanted = {"turn": wanted_model(config.models, role, think, named)}
    if config.models.judge and config.runtime.judge_enabled:
        wanted["judge"] = Wanted(name=config.models.judge, named=True, think=think)
    if config.models.observer and config.runtime.observer_enabled:
        wanted["observer"] = Wanted(name=config.models.observer, named=True, think=think)
    return wanted


def _inside(project: str, path: str) -> str:
    relative = os.path.relpath(os.path.join(project, path), project)
    if relative.split(os.sep)[0] in ("..", "."):
        raise UsageError(f"--expect {path} is not inside the project. Name a path under {project}.")
    return relative
