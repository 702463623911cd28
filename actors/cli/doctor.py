"""`p4 doctor`: every prerequisite, each with its fix. One that fails does not hide the others."""

import os
import platform
import shutil
import tempfile
import tomllib
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from actors.cli.call import Call
from actors.cli.models import ANSWER_SECONDS, Survey, survey, wanted_by_role
from actors.cli.probe import probe
from actors.cli.text import line
from actors.common.clip import some
from actors.common.plural import count
from broker import presence
from broker.client import EXECUTOR, Client
from p4proto import __version__
from p4proto.codec import Record
from p4proto.config import Config, load_config
from p4proto.errors import P4Error, UsageError
from p4proto.task import ModelChoice
from p4proto.text import decode

LOW_DISK_BYTES = 2 << 30  # what the copy of the largest project takes
_SIGNS = {"ok": ("green", "✓"), "warning": ("yellow", "!"), "failed": ("red", "✗"), "skipped": ("dim", "○")}

Finding = tuple[str, str]
"""A key of _SIGNS, and what was found. A check that fails raises a P4Error instead."""


def doctor(call: Call) -> int:
    results: list[Record] = []
    with ExitStack() as cleanup:
        for name, check in _Examination(call, cleanup).checks().items():
            call.err.show_live(line(("dim", f"… {name}")))
            try:
                state, text = check()
            except (P4Error, OSError) as error:
                state, text = "failed", str(error)
            finally:
                call.err.show_live(None)
            results.append({"name": name, "state": state, "text": text})
            if not call.args.json:
                style, sign = _SIGNS[state]
                call.out.show(line((style, f"{sign} {name:9}"), text))
    failures = sum(result["state"] == "failed" for result in results)
    verdict = f"{count(failures, 'thing')} to fix." if failures else "P4 is ready."
    call.answer({"ok": not failures, "checks": results}, [line(), line(("bold", verdict))])
    return 1 if failures else 0


class _Examination:
    """Each check leaves what the later ones need."""

    def __init__(self, call: Call, cleanup: ExitStack) -> None:
        self._call, self._cleanup = call, cleanup
        self._config = Config()
        self._client: Client | None = None
        self._config_is_sound = self._server_answers = False
        self._found: Survey | None = None

    def checks(self) -> dict[str, Callable[[], Finding]]:
        return {
            "python": lambda: ("ok", f"{platform.python_version()}, with P4 {__version__}"),
            "git": partial(_program, "git", "P4 tracks changes with it"),
            "bash": partial(_program, "bash", "Commands run in it"),
            "root": self._root,
            "config": self._configuration,
            "runtime": self._runtime,
            "project": self._project,
            "sandbox": self._sandbox,
            "server": self._server,
            "models": self._models,
            "probe": self._probe,
        }

    def _root(self) -> Finding:
        root = self._call.root
        root.create()
        if not os.access(root.state, os.W_OK):
            raise UsageError(
                f"Cannot write in {root.state}. Give it back to your user, or choose another --root."
            )
        free = shutil.disk_usage(root.path).free
        words = f"{root.path}, with {free / 2**30:.1f} GB free"
        if free < LOW_DISK_BYTES:
            return "warning", f"{words}. Each turn copies its project there: make room, as with `p4 clean`."
        return "ok", words

    def _configuration(self) -> Finding:
        file = self._call.root.config
        self._config = _sound_tables(file)
        load_config(file)
        self._config_is_sound = True
        if absent := [str(folder) for folder in self._config.by_folder() if not os.path.isdir(folder)]:
            return (
                "warning",
                f"{file} has a table for {some(absent)}, which is no folder. Correct its name.",
            )
        return "ok", str(file) if file.exists() else "the defaults; `p4 bootstrap` writes a file to edit"

    def _runtime(self) -> Finding:
        try:
            self._client = _started(self._call)
        except (P4Error, OSError):
            with suppress(P4Error, OSError):  # one in a scratch root can still do the other checks
                folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="p4-doctor-"))
                spare = Call(Namespace(root=folder), self._call.out, self._call.err)
                self._cleanup.callback(presence.stop, spare.root)
                self._client = _started(spare)
            if self._config_is_sound:
                raise
            return "skipped", "It cannot start until the config is corrected."
        return "ok", "it answers"

    def _project(self) -> Finding:
        if not self._client:
            return "skipped", "This needs the runtime."
        try:
            self._vet(self._client, self._call.project, sandbox=False)
        except UsageError as error:  # people run the doctor from anywhere
            return "failed" if self._call.args.project else "warning", str(error)
        return "ok", self._call.project

    def _sandbox(self) -> Finding:
        if not self._client:
            return "skipped", "This needs the runtime. On Linux, the sandbox is bubblewrap (`bwrap`)."
        with tempfile.TemporaryDirectory(prefix="p4-doctor-") as folder:
            vetted = self._vet(self._client, folder, self._config.runtime.sandbox)
        return (
            ("ok", "bubblewrap") if vetted["confinement"] == "bubblewrap" else ("warning", vetted["notice"])
        )

    def _vet(self, client: Client, project: str, sandbox: bool) -> Record:
        path = os.environ.get("PATH", os.defpath)
        return client.ask(
            EXECUTOR,
            "Vet",
            ANSWER_SECONDS,
            project=project,
            in_place=False,
            sandbox=sandbox,
            search_path=path,
        )

    def _server(self) -> Finding:
        if not self._client:
            return "skipped", "This needs the runtime. The server is Ollama, or the one under [server]."
        bare = survey(self._client, self._config, {})
        self._server_answers = True
        return "ok", bare.title

    def _models(self) -> Finding:
        if not (self._client and self._server_answers):
            return "skipped", "This needs the server."
        self._found = survey(self._client, self._config, wanted_by_role(self._config))
        roles: dict[str, list[str]] = {}
        for role, model in self._found.roles.items():
            roles.setdefault(model["name"], []).append(role)
        return "ok", "\n".join(f"{name} for {', '.join(filled)}" for name, filled in roles.items())

    def _probe(self) -> Finding:
        if not (self._client and self._found):
            return "skipped", "This needs a model."
        model = ModelChoice.model_validate(self._found.roles["coding"])
        return "ok", probe(self._client, self._found, model, self._config.runtime.chat_timeout_seconds)


def _program(name: str, purpose: str) -> Finding:
    if not (path := shutil.which(name)):
        raise UsageError(f"{name} is not on PATH. {purpose}: install it with your package manager.")
    return "ok", path


def _started(call: Call) -> Client:
    client = call.connect()
    client.ask("broker", "Ping", ANSWER_SECONDS)
    return client


def _sound_tables(file: Path) -> Config:
    """What can be used of a config that may be bad, so that a typo elsewhere does not hide the server."""
    tables: Record = {}
    with suppress(OSError, ValueError):
        for name, table in tomllib.loads(decode(file.read_bytes()).text).items():
            with suppress(ValueError):
                Config.model_validate({name: table})
                tables[name] = table
    return Config.model_validate(tables)
