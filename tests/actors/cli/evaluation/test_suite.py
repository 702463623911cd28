import codecs
import os

import pytest

from actors.cli.evaluation import suite
from p4proto.errors import UsageError

TASK = """\
request = "Café を直す"
check = "test -f a.txt"
test = '''
test -f a.txt
test -f b.txt
'''
"""


def load_one(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "task.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    (exercise,) = suite.load(folder)
    return exercise


def test_tasks_are_ordered_by_number_and_chosen_by_any_name(tmp_path):
    for name in ("10-hard.toml", "9-middle.TOML", "01-easy.toml", ".#01-easy.toml"):
        (tmp_path / name).write_text(TASK, "utf-8")
    everything = suite.load(tmp_path)

    def chosen(*names, easiest=None):
        return [each.name for each in suite.select(everything, names, easiest)]

    assert chosen() == ["01-easy", "9-middle", "10-hard"]
    assert chosen(easiest=2) == ["01-easy", "9-middle"]
    assert chosen("hard", "1") == chosen("01-easy", "10-hard.toml") == ["01-easy", "10-hard"]
    with pytest.raises(UsageError, match=r"no task 'eazy'.*01-easy"):
        chosen("eazy")


@pytest.mark.parametrize(
    "saved", [TASK.replace("\n", "\r\n").encode(), codecs.BOM_UTF8 + TASK.encode(), TASK.encode("utf-16")]
)
def test_a_file_saved_on_windows_is_the_same_task(tmp_path, saved):
    assert load_one(tmp_path, saved).spec == load_one(tmp_path, TASK).spec


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("request = ", "not valid TOML"),
        (TASK.replace("check", "chek"), "check: Field required.*chek"),
        ('request = "a"\ncheck = "b"', "needs one hidden test"),
        (TASK + 'python_test = "pass"', "needs one hidden test"),
        (TASK + '[files]\n"../out" = ""', "inside the project"),
        (TASK + '[solution]\n"/out" = ""', "inside the project"),
        (TASK + '[files]\nmain.py = ""', "in quotes"),
        (TASK + 'start = "."', "not the one that holds the tasks"),
        (TASK + 'start = "nowhere"', "must name a folder"),
    ],
)
def test_a_bad_task_is_refused_by_file_and_cause(tmp_path, text, complaint):
    with pytest.raises(UsageError, match=f"task.toml.*{complaint}"):
        load_one(tmp_path, text)


def test_a_start_folder_is_copied_without_its_history_or_the_tasks(tmp_path):
    source, project = tmp_path / "source", tmp_path / "project"
    (source / ".git").mkdir(parents=True)
    (source / "a.txt").write_text("one")
    exercise = load_one(source / "tasks", TASK + 'start = ".."\n[solution]\n"a.txt" = [["one", "two"]]')
    exercise.lay_out(project, solved=True)
    assert os.listdir(project) == ["a.txt"]
    assert ((project / "a.txt").read_text(), (source / "a.txt").read_text()) == ("two", "one")

    before = exercise.digest()
    (source / "a.txt").write_text("edited")
    assert exercise.digest() != before


def test_a_file_is_never_written_through_a_link_out_of_the_project(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "kept").write_text("kept")
    (tmp_path / "source" / "link").symlink_to(tmp_path / "kept")
    exercise = load_one(tmp_path / "tasks", TASK + 'start = "../source"\n[files]\nlink = "lost"')
    with pytest.raises(UsageError, match="link out of the project"):
        exercise.lay_out(tmp_path / "project")
    assert (tmp_path / "kept").read_text() == "kept"
