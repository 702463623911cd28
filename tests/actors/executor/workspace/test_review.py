"""What the judge and the user are shown of a turn's changes."""

import shutil

from hypothesis import given
from hypothesis import strategies as st

from actors.executor.workspace.review import shorten
from tests.support.executor import git, tree


def test_changes_as_the_judge_sees_them(desk):
    desk.write({"package.json": "{}", "gone": "x", "lock": ""})
    turn = desk.open(secrets={"KEY": "hush-4471", "PEM": "first-line\nsecond-line"})
    turn.sh(
        r"echo [] > package.json; rm gone; seq 9999 > lock; printf 'hush-4471\nfirst-line\nsecond-line' > z"
    )
    changes = turn.inspect(versions_of=["package.json"], diff_bytes=2000)
    assert changes.files == {"gone": "deleted", "lock": "modified", "package.json": "modified", "z": "added"}
    assert changes.versions == {"package.json": ("{}", "[]\n")}
    assert changes.notices[0].startswith("package.json changed, but no dependency was installed")
    assert len(changes.diff) <= 2000 and "+[hidden:KEY]" in changes.diff and "-line" not in changes.diff
    assert b"+hush-4471" in turn.diff()


def test_git_applies_the_patch(desk, tmp_path):
    desk.write(
        {"crlf": "a\r\nb\r\n", "sjis": "潮".encode("shift_jis"), "file": "x", "d/潮 見": "x", "d.e": "x"}
    )
    shutil.copytree(desk.project, tmp_path / "twin")
    turn = desk.open()
    turn.sh(
        r"printf 'c\r\n' >> crlf; echo x | tee -a sjis d/* d.e; head -c 300 /dev/urandom > binary;"
        "touch empty; rm file; mkdir file; echo x > file/run; chmod +x file/run; ln -s crlf link"
    )
    turn.close()
    git(tmp_path / "twin", "apply", input=turn.diff())
    assert tree(tmp_path / "twin") == tree(desk.project)


@given(st.lists(st.integers(0, 300), max_size=30), st.integers(0, 3000))
def test_a_shortened_diff_fits_and_is_whole_if_it_can_be(lengths, limit):
    diff = "".join(f"diff --git a/{n} b/{n}\n" + "+潮\n" * length for n, length in enumerate(lengths))
    short = shorten(diff, limit)
    assert len(short.encode()) <= limit and (short == diff or len(diff.encode()) > limit)
