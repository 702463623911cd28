import pytest

from actors.executor.sandbox import choose_confinement, linux
from p4proto.errors import UsageError


@pytest.fixture
def forbidden(tmp_path):
    """A PATH whose bubblewrap fails as it does where user namespaces are forbidden."""
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    program.chmod(0o755)
    return str(tmp_path)


def test_a_working_bubblewrap_is_chosen(box):
    copied, in_place = (choose_confinement(box.client["PATH"], True, each) for each in (False, True))
    assert (copied.confinement, copied.in_place, copied.notice) == ("bubblewrap", False, "")
    assert (in_place.confinement, in_place.in_place) == ("bubblewrap", True) and "undo" in in_place.notice


def test_landlock_stands_in_and_the_notice_says_why(forbidden, monkeypatch):
    monkeypatch.setattr(linux, "has_landlock", lambda: True)
    for search_path, why in ((forbidden, "uid map"), ("", "not installed")):
        chosen = choose_confinement(search_path, True, False)
        assert (chosen.confinement, chosen.in_place) == ("landlock", True) and why in chosen.notice


def test_with_neither_the_refusal_names_each_fix(forbidden, monkeypatch):
    monkeypatch.setattr(linux, "has_landlock", lambda: False)
    with pytest.raises(UsageError, match=r"install bubblewrap.*--no-sandbox.*sandbox = false"):
        choose_confinement(forbidden, True, False)


def test_no_sandbox_is_in_place_and_says_so(forbidden):
    chosen = choose_confinement(forbidden, False, False)
    assert (chosen.confinement, chosen.in_place) == ("none", True) and "sandbox is off" in chosen.notice


def test_a_relative_path_entry_is_not_searched(forbidden, monkeypatch):
    monkeypatch.chdir(forbidden)
    monkeypatch.setattr(linux, "has_landlock", lambda: True)
    assert "not installed" in choose_confinement(".", True, False).notice
