"""Which folders can be projects."""

import os

import pytest

from actors.executor.workspace import survey, vetting
from p4proto.errors import UsageError
from p4proto.messages.executor import Closed, Open


def add_sparse_file(desk, path):
    desk.write({path: ""})
    os.truncate(desk.project / path, 3 << 30)


@pytest.mark.parametrize(
    ("folder", "reason"),
    [
        ("absent", "no folder"),
        ("home", "home folder"),
        (".", "home folder"),
        ("root/state", "inside P4's root"),
    ],
)
def test_some_folders_are_no_projects(desk, tmp_path, monkeypatch, folder, reason):
    monkeypatch.setenv("HOME", str(desk.home))
    with pytest.raises(UsageError, match=reason):
        vetting.vet(tmp_path / folder, desk.root)


def test_a_large_project_is_refused_and_the_fix_works(desk):
    add_sparse_file(desk, "videos/a.mp4")
    with pytest.raises(UsageError, match=r"over 2 GB. Largest: videos .*\.gitignore"):
        vetting.vet(desk.project, desk.root)
    desk.write({".gitignore": "videos/\n"})
    vetting.vet(desk.project, desk.root)
    assert desk.open().passes("test -s videos/a.mp4")


def test_too_many_files_are_refused(desk, monkeypatch):
    for module in (survey, vetting):
        monkeypatch.setattr(module, "COPY_LIMIT", survey.Weight(5, 1 << 30))
    desk.write({f"many/{number}": "" for number in range(6)})
    with pytest.raises(UsageError, match=r"over 5 files. Largest: many"):
        vetting.vet(desk.project, desk.root)


def test_a_remembered_project_is_held_to_the_limit_by_its_copy(desk, monkeypatch):
    monkeypatch.setattr(vetting, "QUICK_FILES", 0)
    desk.write({"a": ""})
    vetting.vet(desk.project, desk.root)
    add_sparse_file(desk, "videos/a.mp4")
    vetting.vet(desk.project, desk.root)
    turn = desk.turn()
    desk.wire.ask(Open(site=turn.site))
    assert "videos" in turn.inspect().text and turn.close(land=False) == Closed()
    with pytest.raises(UsageError):
        vetting.vet(desk.project, desk.root)


def test_a_file_too_large_to_keep_is_named_and_not_read(desk):
    turn = desk.open()
    assert turn.sh("truncate -s 100G huge").changed_files == [] and "huge" in turn.inspect().notices[0]


def test_a_large_project_is_sampled_and_still_refused(desk, monkeypatch):
    monkeypatch.setattr(vetting, "MEASURED_FILES", 0)
    desk.write({f"videos/{number}": "" for number in range(30)})
    for file in (desk.project / "videos").iterdir():
        os.truncate(file, 100 << 20)
    with pytest.raises(UsageError, match="Largest: videos"):
        vetting.vet(desk.project, desk.root)
