import sys

from p4proto.paths import Root


def test_the_root_is_the_given_one_else_the_variables_else_in_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("P4_ROOT", "XDG_STATE_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    assert Root.locate(str(tmp_path / "given")).path == tmp_path / "given"
    assert Root.locate().path == tmp_path / "P4_ROOT"
    monkeypatch.delenv("P4_ROOT")
    assert Root.locate().path == tmp_path / "XDG_STATE_HOME/p4"
    monkeypatch.delenv("XDG_STATE_HOME")
    assert Root.locate().path == tmp_path / "HOME/.local/state/p4"
