"""A project, a plain copy of it and a home folder, for running commands in the sandbox alone."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from actors.common.environment import command_environment
from actors.executor.sandbox import Layout, Stop, bubblewrap, linux, run
from p4proto.messages.executor import Site


class Bubblewrap(NamedTuple):
    program: Path
    has_overlays: bool

    def install(self, folder):
        """Puts a `bwrap` that is this one in a folder, for the front of a PATH."""
        hide_overlays = "" if self.has_overlays else '[ "$1" != --help ] || exit\n'
        write(folder, {"bwrap": f"#!/bin/sh\n{hide_overlays}exec '{self.program}' \"$@\"\n"})
        (folder / "bwrap").chmod(0o755)
        return folder


def _bubblewraps():
    """The one on PATH, and those in P4_TEST_BWRAPS: a path list of programs, or of their folders.

    If all have overlays, one also plays an older version, so that both ways are always tested.
    """
    named = filter(None, [shutil.which("bwrap"), *os.environ.get("P4_TEST_BWRAPS", "").split(os.pathsep)])
    found = {}
    for program in sorted({Path(each, "bwrap" if os.path.isdir(each) else "").resolve() for each in named}):
        if not bubblewrap.why_unusable(str(program.parent)):
            version, usage = (subprocess.check_output([program, each]) for each in ("--version", "--help"))
            found[f"bwrap-{version.decode().split()[-1]}"] = Bubblewrap(program, b"--overlay" in usage)
    if found and all(each.has_overlays for each in found.values()):
        found["bwrap-no-overlays"] = next(iter(found.values()))._replace(has_overlays=False)
    return [pytest.param(each, id=name) for name, each in found.items()]


BUBBLEWRAPS = _bubblewraps() or [pytest.param(None, marks=pytest.mark.skip("no usable bubblewrap"))]
LANDLOCK = pytest.param("landlock", marks=pytest.mark.skipif(not linux.has_landlock(), reason="no Landlock"))
CONFINED = [*BUBBLEWRAPS, LANDLOCK]
EVERY_WAY = [*CONFINED, "none"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def git(folder, *arguments):
    identity = ("-c", "user.name=P4", "-c", "user.email=p4@example.invalid")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(
        ["git", *identity, *arguments], cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
    )


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", "first")


class Box:
    """`way` is a Bubblewrap, "landlock" or "none". Set the attributes, then call it with a command."""

    def __init__(self, base, way):
        self.base = base.resolve()
        self.project, self.root, self.home = (self.base / each for each in ("project", "root", "home"))
        for folder in (self.project, self.root, self.home):
            folder.mkdir()
        self.confinement = way if isinstance(way, str) else "bubblewrap"
        self.in_place = self.confinement != "bubblewrap"
        self.client = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.passed, self.borrowed, self.options, self.stop = [], (), {}, Stop()
        if not self.in_place:
            self.has_overlays = way.has_overlays
            self.put_on_path(way.install(self.base / "launcher"))

    def put_on_path(self, folder):
        self.client["PATH"] = f"{folder}{os.pathsep}{self.client['PATH']}"

    @property
    def folder(self):
        """Where commands work. The copy is made when it is first wanted."""
        copy = self.project if self.in_place else self.root / "copy"
        if not copy.exists():
            left_out = {self.root, self.project / ".git", *(self.project / each for each in self.borrowed)}

            def ignore(folder, names):
                return [name for name in names if Path(folder, name) in left_out]

            shutil.copytree(self.project, copy, symlinks=True, ignore=ignore)
        return copy

    @property
    def site(self):
        return Site(
            turn_id="turn",
            project=str(self.project),
            in_place=self.in_place,
            confinement=self.confinement,
            environment=command_environment(self.client, self.passed),
            secrets={name: self.client[name] for name in self.passed},
            **self.options,
        )

    def __call__(self, command, scratch="model", timeout=120):
        layout = Layout(self.root, self.folder, self.root / scratch, self.borrowed)
        return run(command, self.site, layout, timeout, self.stop)

    def ok(self, command, **options):
        done = self(command, **options)
        assert (done.exit_code, done.hint) == (0, ""), done.output
        return done.output

    def fails(self, command, **options):
        """The command must start, and fail. Returns its hint."""
        done = self(command, **options)
        assert done.exit_code and "did not start" not in done.output, done.output
        return done.hint
