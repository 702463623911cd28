"""Apply and undo are exact, and all or nothing."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from actors.executor.workspace import closing, disk, journal, opening, stored
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.store import TurnStore
from p4proto.errors import P4Error, RefusedError
from p4proto.messages.executor import Close, Site
from p4proto.paths import Root
from tests.support.executor import commit_all, git, tree, write

NAMES = ["a", "b.txt", "sub dir", "-rf", "潮見表", "new\nline", 'q"\\*?', ".hidden", "x" * 250]
NAMES += [os.fsdecode(b"caf\xe9")] * (sys.platform == "linux")
CONTENTS = [b"", b"one\ntwo\n", b"one\r\ntwo\r\n", b"no end", b"\xef\xbb\xbfbom\n", bytes(range(256)) * 9]


def finished_turn(folder, project, work):
    """A turn that did `work` to its copy, and ended with that unapplied."""
    turn = TurnStore(Root(folder / "root"), "t")
    site = Site(turn_id="t", project=str(project), environment={"HOME": str(folder), "XDG_CONFIG_HOME": ""})
    workspace = opening.start(site, turn, disk.carry_on)
    with workspace.command():
        work(workspace.folder)
    wanted = tree(workspace.folder)
    closing.close(Close(site=site, land=False), Runner(turn), lambda: workspace)
    closing.prune(turn)
    return turn, wanted


def scramble(top, chance, count):
    for _ in range(count):
        folders = [top, *(top / path for path, (_, kind) in sorted(own(tree(top)).items()) if kind is False)]
        folder = chance.choice(folders)
        present = sorted(set(os.listdir(folder)) - {".git", "nested"})
        path = folder / chance.choice(present if present and chance.random() < 0.6 else NAMES)
        kind = chance.choice(["file", "file", "folder", "folder", "link", "nothing", "mode"])
        if kind == "mode" and path.exists() and not path.is_symlink():
            path.chmod(
                chance.choice([0o700, 0o750, 0o775] if path.is_dir() else [0o600, 0o444, 0o755, 0o664])
            )
            continue
        disk.remove(path)
        if kind == "file":
            path.write_bytes(chance.choice(CONTENTS))
            path.chmod(chance.choice([0o644, 0o755, 0o640]))
        elif kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to(chance.choice(["a", "..", "nowhere"]))


def own(files):
    return {path: each for path, each in files.items() if ".git" not in path.split("/")}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("shape", ["plain", "repository", "subfolder", "worktree"])
def test_apply_then_undo_restores_every_byte_and_mode(tmp_path, shape, seed):
    chance, top = random.Random(f"{shape}{seed}"), tmp_path / "top"
    write(top, {"sub/.gitattributes": "* text=auto eol=crlf\n"})
    if shape != "plain":
        commit_all(top)
    project = {"subfolder": top / "sub", "worktree": tmp_path / "worktree"}.get(shape, top)
    if shape == "worktree":
        git(top, "worktree", "add", "-q", project)
    if seed % 2:
        write(project, {"nested/a": "inner\n"})
        commit_all(project / "nested")
    scramble(project, chance, 25)
    before = tree(project)

    def work(copy):
        scramble(copy, chance, 15)
        write(copy, {"certainly-new": ""})

    turn, wanted = finished_turn(tmp_path, project, work)
    assert tree(project) == before
    for _ in range(2):
        stored.apply(turn, project)
        assert own(tree(project)) == wanted
        stored.undo(turn, project)
        assert tree(project) == before


class Killed(BaseException):
    """Nothing more reaches the disk once this is raised, as after SIGKILL."""


class Faults:
    """Fails the calls that change the disk, from the nth on."""

    CALLS = ("rename", "replace", "mkdir", "symlink", "write", "unlink", "rmdir", "chmod", "utime", "fsync")
    NEEDING_SPACE = ("mkdir", "symlink", "write", "fsync")

    def __init__(self, patch, fault, nth):
        self.fault, self.left, self.has_struck = fault, nth, False
        for name in self.CALLS:
            patch.setattr(os, name, self._failing(name, getattr(os, name)))

    def _failing(self, name, call):
        def failing(*arguments, **options):
            if str(arguments[0]).endswith(".lock"):
                return call(*arguments, **options)
            self.left -= 1
            if self.left < 0 and self.fault == "kill":
                self.has_struck = True
                raise Killed
            # Even a rename may need one more block for its folder, once.
            if (self.left < 0 and name in self.NEEDING_SPACE) or (self.left == -1 and name == "rename"):
                self.has_struck = True
                raise OSError(errno.ENOSPC, "No space left on device")
            return call(*arguments, **options)

        return failing


def every_kind_of_change(copy):
    commands = "echo new > edit; rm gone file; rm -r folder; mkdir -p file/in; echo x | tee file/in/a folder"
    subprocess.run(f"{commands}; ln -s edit link; chmod 700 mode", shell=True, cwd=copy, check=True)


@pytest.fixture
def pending(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # hundreds of real ones would take seconds
    project = tmp_path / "project"
    write(project, dict.fromkeys(["edit", "gone", "file", "folder/a", "mode/a"], "old\n"))
    before = tree(project)
    turn, after = finished_turn(tmp_path, project, every_kind_of_change)
    return turn, project, before, after


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("move", [stored.apply, stored.undo])
def test_a_fault_at_any_point_leaves_all_or_nothing(pending, monkeypatch, move, fault):
    turn, project, before, after = pending
    outcomes = set()
    for nth in itertools.count():
        turn.unanswered.unlink(missing_ok=True)
        if turn.applied.exists() != (move is stored.undo):
            (stored.undo if turn.applied.exists() else stored.apply)(turn, project)
        with monkeypatch.context() as patch:
            faults = Faults(patch, fault, nth)
            with suppress(Killed, P4Error):
                move(turn, project)
            if fault == "full disk":  # and it is still full at the next start
                journal.recover(turn.root)
        if fault == "kill":  # recovery is killed too
            with monkeypatch.context() as patch, suppress(Killed):
                Faults(patch, fault, nth % 7)
                journal.recover(turn.root)
            journal.recover(turn.root)
        assert tree(project) == (after if turn.applied.exists() else before), nth
        outcomes.add(turn.applied.exists())
        if faults.left >= 0:
            break
    assert outcomes == {True, False} and nth > 20


@pytest.mark.parametrize("edited", ["edit", "gone", "folder/mine"])
def test_recovery_never_overwrites_an_edit_made_after_the_kill(pending, monkeypatch, tmp_path, edited):
    turn, project, before, after = pending
    for folder in ("project", "root"):
        shutil.copytree(tmp_path / folder, tmp_path / f"saved-{folder}")
    for nth in itertools.count():
        with monkeypatch.context() as patch, suppress(Killed):
            faults = Faults(patch, "kill", nth)
            stored.apply(turn, project)
        if not faults.has_struck:
            break
        if (project / edited).parent.is_dir():
            (project / edited).write_text("mine")
            journal.recover(turn.root)
            now, whole = tree(project), after if turn.applied.exists() else before
            assert now.pop(edited)[1] == b"mine" and now == {p: v for p, v in whole.items() if p != edited}, (
                nth
            )
        for folder in ("project", "root"):
            shutil.rmtree(tmp_path / folder)
            shutil.copytree(tmp_path / f"saved-{folder}", tmp_path / folder)


KILLED_APPLY = """
import os, pathlib, signal, sys
from actors.executor.workspace import stored, store
from p4proto.paths import Root
rename = os.rename
os.rename = lambda old, new: signal.raise_signal(9) if str(new).endswith("/edit") else rename(old, new)
stored.apply(store.TurnStore(Root(pathlib.Path(sys.argv[1])), "t"), pathlib.Path(sys.argv[2]))
"""


def test_a_request_that_outlives_its_executor_is_answered_once(pending):
    turn, project, before, after = pending
    killed = subprocess.run([sys.executable, "-c", KILLED_APPLY, turn.root.path, project])
    assert killed.returncode == -signal.SIGKILL and tree(project) not in (before, after)
    assert "edit" in stored.apply(turn, project) and tree(project) == after
    assert [note.purpose for note in journal.unlogged(turn.root)] == ["applied"]
    with pytest.raises(RefusedError):
        stored.apply(turn, project)
