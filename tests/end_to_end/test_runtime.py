"""The life of the runtime: starting, hanging, stopping and being replaced."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from broker import presence
from broker.supervisor import backoff
from p4proto.paths import Root
from tests.support.driver import FINISH, P4_BIN, Nap, kill, outcome, until
from tests.support.scripted import act

IMPATIENT_RUNTIME = """
import sys
from actors.cli.runtime import serve
from broker import presence, router
from p4proto.paths import Root

router.IDLE_SECONDS = 0
root = Root.locate(sys.argv[1])
serve(root, presence.try_lock(root), 1, stay=False, on_started=lambda: None)
"""


def gone(pids):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, pids))


def pretend_older(p4):
    root = Root(p4.root)
    presence.write_roster(root, presence.read_roster(root) | {"version": "0.0.1"})


def test_many_clients_at_once_get_one_runtime(p4, server):
    tasks = [server.job(FINISH) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert [turn["status"] for turn in pool.map(p4.run, tasks)] == ["success"] * 6
    ours = [p.pid for p in psutil.process_iter(["cmdline"]) if str(p4.root) in (p.info["cmdline"] or ())]
    assert sorted(ours) == sorted(p4.pids())


@pytest.mark.parametrize("closed", ["<&-", "<&- >&- 2>&-"])
def test_a_client_with_closed_streams_starts_a_runtime_that_others_find(p4, closed):
    subprocess.run(["bash", "-c", f'"$0" ollama-status {closed}', P4_BIN], env=p4.env, check=True)
    started = presence.read_roster(Root(p4.root))["actors"][0]["pid"]
    try:
        assert p4.pids("supervisor") == [started]
    except AssertionError:
        kill([started])  # `p4 down` would not find it
        raise


def test_a_hung_actor_is_replaced(p4, server):
    p4.configure("[runtime]\nhang_seconds = 2\n")
    p4("up")
    kill(p4.pids("judge"), signal.SIGSTOP)
    assert p4.run(server.job(FINISH))["status"] == "success"
    assert [a["restarts"] for a in p4.json("status")["actors"] if a["role"] == "judge"] == [1]


def test_backoff_spares_the_first_restarts_and_is_bounded():
    delays = [backoff(lives) for lives in range(12)]
    assert delays == sorted(delays) and delays[3] == 0 < delays[4] and delays[-1] <= 2


def test_nothing_outlives_the_supervisor_even_if_it_is_frozen(p4):
    _, nap = p4.hold()
    pids, supervisor = p4.pids(), p4.pids("supervisor")
    kill(p4.pids("executor"), signal.SIGSTOP)
    kill(supervisor)
    until(lambda: gone(pids) and not nap.pids())


def test_down_stops_everything_and_the_turn_resumes_without_repeating_its_command(p4):
    turn, nap = p4.hold("echo x >> count", "--check", 'test "$(cat count)" = x')
    pids = p4.pids()
    assert p4("down").returncode == 0
    until(lambda: gone(pids) and not nap.pids())
    assert not p4.json("status")["running"]
    assert p4.json("wait", turn)["status"] == "success"
    assert p4.events(turn, "tool_result")[0]["interrupted"]


def test_another_version_replaces_an_idle_runtime_and_spares_a_busy_one(p4, server):
    turn, nap = p4.hold()
    old = p4.pids("supervisor")
    pretend_older(p4)
    refused = p4("run", server.job(FINISH))
    assert refused.returncode == 2 and "p4 down" in refused.stderr
    nap.end()
    until(lambda: p4.json("status", turn)["status"] == "success" and presence.is_idle(Root(p4.root)))
    assert p4.run(server.job(FINISH))["status"] == "success" and p4.pids("supervisor") != old


def test_a_runtime_leaves_once_it_is_idle_and_not_while_a_turn_is_open(p4, server):
    nap = Nap()
    slow = act("finish", final_answer="Done.", delay=2.5)  # the broker looks for idleness each second
    turn = p4.start(server.job(act("run_command", command=nap.command), slow))
    until(nap.pids)
    p4("down")
    subprocess.run([sys.executable, "-c", IMPATIENT_RUNTIME, p4.root], check=True, timeout=60)
    assert p4.json("status", turn)["status"] == "success"


def test_a_runtime_whose_root_is_deleted_leaves(p4):
    p4("up")
    pids = p4.pids()
    Root(p4.root).runtime_lock.unlink()
    until(lambda: gone(pids))


def test_max_minutes_stops_the_command(p4):
    turn, nap = p4.hold(":", "--max-minutes", 0.04)
    assert outcome(p4.json("wait", turn)) == ("blocked", "time_limit", 3) and not nap.pids()


def test_the_runtime_imports_nothing_from_the_project(p4, server):
    p4.write("psutil.py", "raise SystemExit('imported from the project')\n")
    p4.env["PYTHONPATH"] = str(p4.project)
    assert p4.run(server.job(FINISH))["status"] == "success"


def test_secrets_reach_commands_and_neither_the_root_nor_a_prompt(p4, server):
    p4.env |= {"TOKEN": "hush-4471", "KEY": "key-90210"}
    p4.configure('[server]\napi_key_env = "KEY"\n')
    task = server.job(act("run_command", command="echo $TOKEN $KEY"), FINISH, text="Try hush-4471")
    turn = p4.run(task, "--env", "TOKEN", "--check", 'test "$TOKEN" = hush-4471')
    assert turn["status"] == "success" and "[hidden:TOKEN]" in p4.events(turn, "tool_result")[0]["output"]
    until(lambda: presence.is_idle(Root(p4.root)))
    stored = b"".join(file.read_bytes() for file in p4.root.rglob("*") if file.is_file())
    everything = stored + json.dumps([request.body for request in server.requests]).encode()
    assert b"hush-4471" not in everything and b"key-90210" not in everything


def test_a_secret_in_a_files_name_reaches_neither_the_log_nor_a_prompt(p4, server):
    p4.env["TOKEN"] = "hush-4471"
    p4.write("tool.sh", 'echo x >> "$TOKEN.txt"\n')
    steps, terms = (act("run_command", command="sh tool.sh"), FINISH), ("--env", "TOKEN", "--session", "s")
    assert p4.run(server.job(*steps), *terms)["reason"] == "no_contract"
    turn = p4.run(server.job(*steps), *terms, "--check", "grep -q x *.txt")
    assert turn["changed_files"] == ["[hidden:TOKEN].txt"] and p4.read("hush-4471.txt") == "x\nx\n"
    assert p4("undo").returncode == 0 and p4("apply").returncode == 0
    log = Root(p4.root).events("s").read_text("utf-8")
    assert "hush-4471" not in log + "".join(request.text for request in server.requests)


def test_a_secret_given_in_place_of_its_name_is_not_repeated(p4, server):
    p4.env["TOKEN"] = "hush-4471"
    done = p4("run", server.job(FINISH), "--env", "hush-4471", "--json")
    assert done.returncode == 2 and "TOKEN" in done.stderr and "hush" not in done.stderr + done.stdout


def test_commands_do_not_inherit_the_signals_that_a_client_ignores(p4, server):
    subprocess.run(["nohup", P4_BIN, "up"], env=p4.env, capture_output=True, check=True)
    turn = p4.run(server.job(act("run_command", command="sh -c 'kill -HUP $$'; echo code $?"), FINISH))
    assert "code 129" in p4.events(turn, "tool_result")[0]["output"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--check", "pytest || true"], "cannot fail"),
        (["--session", "../up"], "session"),
        (["--expect", "../out.csv"], "not inside the project"),
        (["--env", "NEVER_SET"], "NEVER_SET"),
        (["--in-place", "--no-apply"], "--no-apply"),
    ],
)
def test_bad_usage_queues_nothing(p4, server, options, named):
    done = p4("run", server.job(FINISH), *options)
    assert done.returncode == 2 and named in done.stderr and p4.json("status")["turns"] == []


def test_a_projects_defaults_come_from_the_config(p4, server):
    p4.configure(f'[projects."{p4.project}"]\ncheck = ["test -e a"]\n')
    assert p4.run(server.job(FINISH))["reason"] == "check_failed"
    assert p4.run(server.job(FINISH), "--check", "test ! -e a")["status"] == "success"


def test_an_absurd_number_is_a_config_error_and_another_users_project_is_none(p4, server):
    p4.configure(f"[policies.loop]\nwindow = {2**63}\n")
    refused = p4("run", server.job(FINISH))
    assert refused.returncode == 2 and "policies.loop.window" in refused.stderr
    p4.configure('[projects."~nobody-here/code"]\ncheck = ["make"]\n')
    assert p4.run(server.job(FINISH))["status"] == "success"


def test_a_runtime_outlives_a_cleaning_of_the_temporary_folder(p4, server):
    p4("up")
    supervisor = p4.pids("supervisor")
    shutil.rmtree(Root(p4.root).sockets)
    assert p4.run(server.job(FINISH), timeout=20)["status"] == "success"
    assert p4.pids("supervisor") == supervisor
