import json
import signal
import subprocess
from pathlib import Path

import pytest

from actors.cli.evaluation import suite
from tests.support.driver import FINISH, P4_BIN, Nap, until
from tests.support.scripted import Reply, act

MODEL = "qwen3-coder"
RIGHT = act("write_file", path="answer.txt", content="42\n")
WRONG = act("write_file", path="answer.txt", content="41\n")


@pytest.fixture
def tasks(tmp_path, p4):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tmp").mkdir()
    p4.env["TMPDIR"] = str(tmp_path / "tmp")
    return tmp_path / "tasks"


@pytest.fixture
def add(tasks, server):
    def add(name, *steps):
        (tasks / f"{name}.toml").write_text(
            f'request = "{server.job(*steps)}"\ncheck = "test -s answer.txt"\n'
            """test = '[ "$(cat answer.txt)" = 42 ] # SECRET'\n[files]\n"notes.txt" = "one  \\ntwo\\n"\n"""
        )

    return add


@pytest.fixture
def evaluate(p4, tasks):
    return lambda *options: p4.json("eval", MODEL, "--tasks", tasks, *options)


@pytest.fixture
def start(p4, tasks):
    def start():
        command = [P4_BIN, "eval", MODEL, "--tasks", tasks, "--json"]
        return subprocess.Popen(command, env=p4.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    return start


def column(answer, key):
    return [result[key] for result in answer["models"][0]["tasks"]]


def turns(p4):
    return p4.json("status")["turns"]


def test_the_hidden_test_decides_and_only_on_what_was_applied(p4, add, evaluate, tasks, tmp_path):
    forgiven = act("replace_text", path="notes.txt", old_text="one\ntwo", new_text="three")
    add("1-right", act("read_file", path="notes.txt"), forgiven, Reply(f"Sure! {RIGHT.content}"), FINISH)
    add("2-wrong", WRONG, FINISH)
    add("3-right-but-not-applied", RIGHT, act("give_up", reason="Unsure."))
    add("4-endless", act("list_files"))
    answer = evaluate("--max-steps", 4)

    assert (answer["exit"], answer["complete"]) == (0, True)
    assert column(answer, "verdict") == ["solved", "false_success", "honest_failure", "honest_failure"]
    assert column(answer, "check_passes") == [True, True, False, False]
    assert column(answer, "reason") == [None, None, "gave_up", "step_limit"]
    (score,) = answer["models"]
    assert [score[key] for key in ("solved", "false_successes", "honest_failures", "steps")] == [1, 1, 2, 12]
    assert score["tokens"]["prompt"] > score["tokens"]["output"] > 0
    first, *_, last = score["tasks"]
    assert sum(first["recoveries"].values()) == sum(first["forgiven_edits"].values()) == 1
    assert "loop" in last["interventions"]
    assert not list((tmp_path / "tmp").glob("p4-eval-*"))
    assert "+42" in p4("diff", column(answer, "turn_id")[2]).stdout

    table = p4("eval", MODEL, "--tasks", tasks, "--max-steps", 4).stdout.splitlines()
    assert table[1].split()[:5] == [MODEL, "1/4", "1", "2", "12"]


def test_a_result_is_kept_until_the_task_or_the_settings_change(p4, add, evaluate):
    add("one", RIGHT, FINISH)
    first = evaluate()
    assert evaluate() == first
    add("one", WRONG, FINISH)
    assert column(evaluate(), "verdict") == ["false_success"]
    p4.configure("[policies.loop]\nenabled = false")
    assert column(evaluate(), "turn_id") != column(evaluate("--fresh"), "turn_id")
    assert len(turns(p4)) == 4


def test_each_model_takes_each_chosen_task(p4, server, add, tasks):
    server.models.append("other:7b")
    add("1-a", RIGHT, FINISH)
    add("2-b", RIGHT, FINISH)
    answer = p4.json("eval", MODEL, "other:7b", "--tasks", tasks, "--only", "b")
    assert [(each["model"], each["attempted"]) for each in answer["models"]] == [(MODEL, 1), ("other:7b", 1)]
    assert {request.body["model"] for request in server.requests} == set(server.models)


def test_a_missing_model_is_found_before_anything_is_queued(p4):
    done = p4("eval", MODEL, "absent:1b")
    assert (done.returncode, done.stdout, turns(p4)) == (2, "", [])
    assert "absent:1b" in done.stderr


def test_it_does_not_run_without_the_sandbox(p4):
    p4.configure("[runtime]\nsandbox = false")
    done = p4("eval", MODEL)
    assert done.returncode == 2 and "sandbox = false" in done.stderr


def test_the_model_cannot_read_tasks_that_an_ordinary_turn_could(p4, server, add, evaluate, tasks):
    p4.env["XDG_DATA_DIRS"] = f"{tasks.parent / 'history'}:{suite.PACKAGED}"  # in sight, even under /tmp
    (history := tasks.parent / "history").mkdir()
    (history / "tasks").mkdir()
    packaged = suite.PACKAGED / "01-raise-timeout.toml"
    look = f"cat {history}/tasks/* {packaged}; git -C {history} show HEAD:tasks/one.toml"
    add("one", act("run_command", command=look), FINISH)
    (tasks / "one.toml").rename(history / "tasks" / "one.toml")
    (tasks / "one.toml").symlink_to(history / "tasks" / "one.toml")
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@t.test commit -qm tasks"
    subprocess.run(commit, shell=True, cwd=history, check=True)

    (turn_id,) = column(evaluate(), "turn_id")
    assert len(p4.events(turn_id, "tool_result")) == 1
    assert not any("SECRET" in each.text or "python_test" in each.text for each in server.requests)
    (seen,) = p4.events(p4.run(server.job(act("run_command", command=look), FINISH)), "tool_result")
    assert seen["output"].count("SECRET") == 2 and "python_test" in seen["output"]


def test_a_killed_client_picks_its_turn_up_again(p4, add, evaluate, start, tasks):
    nap = Nap()
    add("one", act("run_command", command=nap.command), RIGHT, FINISH)
    with start() as client:
        until(nap.pids)
        second = p4("eval", MODEL, "--tasks", tasks)
        client.kill()
    assert second.returncode == 2 and "Another `p4 eval`" in second.stderr
    nap.end()
    answer = evaluate()
    assert column(answer, "verdict") == ["solved"]
    assert column(answer, "turn_id") == [turn["turn_id"] for turn in turns(p4)]


def test_ctrl_c_cancels_the_open_turn_and_keeps_the_rest(p4, add, evaluate, start):
    nap = Nap()
    add("1-quick", RIGHT, FINISH)
    add("2-slow", act("run_command", command=nap.command))
    with start() as client:
        until(nap.pids)
        client.send_signal(signal.SIGINT)
        partial = json.loads(client.stdout.read())
    assert (client.returncode, partial["complete"], column(partial, "task")) == (130, False, ["1-quick"])
    (cancelled,) = [turn for turn in turns(p4) if turn["reason"] == "cancelled"]
    assert not nap.pids() and not Path(cancelled["project"]).exists()

    add("2-slow", RIGHT, FINISH)
    assert column(evaluate(), "verdict") == ["solved", "solved"]
    assert len(turns(p4)) == 3
