"""A project, a plain copy of it and a home folder, for running commands in the sandbox alone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from actors.common.environment import command_environment
from actors.executor.sandbox import Layout, Stop, bubblewrap, linux, run
from p4proto.messages.executor import Site


def _bubblewraps():
    """The one on PATH, and those in P4_TEST_BWRAPS: a path list of programs, or of their folders."""
    named = filter(None, [shutil.which("bwrap"), *os.environ.get("P4_TEST_BWRAPS", "").split(os.pathsep)])
    programs = {Path(each, "bwrap" if os.path.isdir(each) else "").resolve() for each in named}
    usable = [each for each in sorted(programs) if not bubblewrap.why_unusable(str(each.parent))]
    versions = [subprocess.check_output([each, "--version"], text=True).split()[-1] for each in usable]
    return [pytest.param(each, id=f"bwrap-{version}") for each, version in zip(usable, versions, strict=True)]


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
    """`way` is a bubblewrap's path, "landlock" or "none". Set the attributes, then call it with a command."""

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
            self.bubblewrap = way
            (self.base / "launcher/programs").mkdir(parents=True)
            (self.base / "launcher/programs/bwrap").symlink_to(way)
            self.put_on_path(self.base / "launcher/programs")

    def put_on_path(self, folder):
        self.client["PATH"] = f"{folder}{os.pathsep}{self.client['PATH']}"

    @property
    def has_overlays(self):
        return b"--overlay" in subprocess.check_output([self.bubblewrap, "--help"])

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
