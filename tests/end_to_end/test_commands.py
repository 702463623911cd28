"""The commands as a user's shell sees them: streams, exit codes and signals."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pexpect
import psutil
import pytest

from p4proto.paths import Root
from tests.actors.dashboard.made_up import MadeUpTurn
from tests.support.driver import FINISH, P4_BIN, Nap, kill, outcome, until
from tests.support.scripted import NG, Reply, act

NEW = ("--check", "grep -q new a.txt")
HOSTILE = "\x1b]0;title\x07\x9b2J\u202e"


def shell(server, command, finish=FINISH):
    return server.job(act("run_command", command=command), finish)


def launch(p4, *args, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([P4_BIN, *args], cwd=p4.project, env=p4.env, **streams)


def on_a_terminal(p4, *args, **variables):
    environment = p4.env | {"TERM": "xterm", "NO_COLOR": ""} | variables
    return pexpect.spawn(P4_BIN, list(args), cwd=p4.project, env=environment, encoding="utf-8").read()


def states(report):
    return {check["name"]: check["state"] for check in report["checks"] if check["name"] != "root"}


def test_a_success_puts_the_answer_on_stdout_and_the_evidence_on_stderr(p4, server):
    done = p4("run", shell(server, "echo new > a.txt"), *NEW)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    for words in (
        "Run echo new",
        "Verified by your check",
        "✓ grep -q new a.txt",
        "changed, applied:\n    a.txt",
    ):
        assert words in done.stderr
    assert "no check was decisive" in p4("run", server.job(FINISH)).stderr
    assert "passed before" not in done.stderr
    assert "passed before" in p4("run", shell(server, "touch b.txt"), "--check", "test -f a.txt").stderr
    assert not {"log_offset", "contract"} & p4.json("wait").keys()


def test_a_blocked_turn_says_why_and_its_suggestions_work(p4, server):
    root = p4.env.pop("P4_ROOT")
    try:
        done = p4("--root", root, "run", shell(server, "echo wrong > a.txt"), *NEW, "--no-apply")
        assert done.returncode == 3 and "blocked (check_failed)" in done.stderr
        suggested = dict(re.findall(r"(?m)^  ([\w ]+): +p4 (.*)", done.stderr))
        assert suggested["Go on"].endswith("--check 'grep -q new a.txt' --no-apply")
        assert "+wrong" in p4(*suggested["See the changes"].split()).stdout
        assert "steer:check_failed 2" in p4(*suggested["See each step"].split()).stdout
        assert p4(*suggested["Take them anyway"].split()).returncode == 0 and p4.read("a.txt") == "wrong\n"
    finally:
        p4.env["P4_ROOT"] = root
    assert p4.json("undo")["files"] == ["a.txt"] and p4("undo").returncode == 1


def test_going_on_keeps_the_terms_and_runs_as_pasted(p4, server):
    server.models.append("other:7b")
    p4.env["TIDE"] = "spring"
    terms = ["--model", "other:7b", "--role", "terminal", "--max-minutes", "5", "--env", "TIDE"]
    done = p4("run", server.job(FINISH, judge=[NG]), *terms)
    words = shlex.split(re.search("Go on: +p4 (.*)", done.stderr)[1])
    assert words[4:] == terms and "add --check" in done.stderr
    assert p4.json(*words)["model"] == "other:7b"


@pytest.mark.parametrize("words", [["undo", "f00"], ["run", "x", "--chek"], ["status", " "]])
def test_an_error_is_json_too_when_that_is_asked_for(p4, words):
    done = p4(*words, "--json")
    assert (done.returncode, done.stderr) == (2, f"p4: {json.loads(done.stdout)['error']}\n")
    assert p4(*words).stdout == ""


def test_no_command_prints_a_control_character(p4, server):
    task = server.job(
        Reply(HOSTILE),
        act("run_command", command=f"echo 'new {HOSTILE}' | tee a.txt 'b{HOSTILE}'"),
        act("finish", final_answer=HOSTILE),
        text=HOSTILE,
    )
    runs = [p4("run", task, *NEW)]
    turn = p4.json("wait")
    runs += [p4(name, *more) for name in ("logs", "diff") for more in ([], ["--json"])]
    runs += [p4("status"), p4("status", turn["turn_id"]), p4("report"), p4("undo")]
    printed = [done.stdout + done.stderr for done in runs] + [on_a_terminal(p4, "diff", NO_COLOR="1")]
    assert turn["answer"] == HOSTILE and [done for done in runs if done.returncode] == []
    assert all("title" in text and not set(text) & set("\x1b\x07\x9b\u202e") for text in printed)


def test_a_diff_applies_exactly_or_not_at_all(p4, server, tmp_path):
    def git_applies(patch):
        return (
            subprocess.run(["git", "apply"], input=patch, cwd=p4.project, capture_output=True).returncode == 0
        )

    p4.write("a.txt", "つく\r\nold\r\n".encode("shift_jis"))
    p4.run(shell(server, "sed -i s/old/new/ a.txt"), *NEW, "--no-apply")
    assert git_applies(launch(p4, "diff").communicate()[0])
    assert (p4.project / "a.txt").read_bytes() == "つく\r\nnew\r\n".encode("shift_jis")

    p4.run(shell(server, r"printf '\033[0m\n' > b.txt"), *NEW, "--no-apply")
    piped, warning = launch(p4, "diff").communicate()
    assert b"> FILE" in warning and not git_applies(piped)
    with open(tmp_path / "patch", "wb") as file:
        launch(p4, "diff", stdout=file).communicate()
    assert git_applies((tmp_path / "patch").read_bytes()) and p4.read("b.txt") == "\x1b[0m\n"


def test_a_terminal_gets_colour_and_a_live_line_unless_no_color_is_set(p4, server):
    styled = on_a_terminal(p4, "run", server.job(FINISH))
    assert "\x1b[32" in styled and "\r\x1b[K" in styled
    assert "\x1b" not in on_a_terminal(p4, "run", server.job(FINISH), NO_COLOR="1")


@pytest.mark.slow
def test_a_long_turn_says_what_it_waits_for_and_rings_the_bell(p4, server):
    shown = on_a_terminal(p4, "run", shell(server, "sleep 10.5"), NO_COLOR="1")
    assert shown.count("… Running sleep 10.5") == shown.count("\a") == 1


@pytest.mark.parametrize(
    ("command", "how", "code", "status"),
    [
        ("run", signal.SIGINT, 130, "failed"),
        ("run", signal.SIGHUP, -signal.SIGHUP, "running"),
        ("wait", signal.SIGINT, 130, "running"),
    ],
)
def test_only_ctrl_c_in_run_cancels(p4, server, command, how, code, status):
    task = shell(server, Nap().command)
    with launch(p4, command, task if command == "run" else p4.start(task)) as client:
        next(row for row in client.stderr if b"sleep" in row)
        client.send_signal(how)
        assert b"Traceback" not in client.communicate()[1] and client.returncode == code
    assert p4.json("status")["turns"][0]["status"] == status


def test_ctrl_c_during_the_submit_cancels_the_turn(p4, server):
    p4("up")
    planners = p4.pids("planner")
    kill(planners, signal.SIGSTOP)
    with launch(p4, "run", shell(server, Nap().command), "--detach", "--json") as client:
        until(lambda: psutil.Process(client.pid).num_threads() > 1)  # ZeroMQ's, so it is connecting
        p4("status")
        client.send_signal(signal.SIGINT)
        kill(planners, signal.SIGCONT)
        assert (json.loads(client.communicate()[0])["reason"], client.returncode) == ("cancelled", 130)


def test_steer_cancel_and_following_the_log(p4):
    turn, _ = p4.hold()
    with launch(p4, "logs", "--follow", "--json") as follower:
        assert p4("steer", turn[:5], "Use metric units").returncode == 0
        assert p4("apply").returncode == 1
        assert outcome(p4.json("cancel")) == ("failed", "cancelled", 0)
        events = [json.loads(row) for row in follower.stdout]
    assert events == p4.events(turn) and any(event.get("text") == "Use metric units" for event in events)
    assert p4("steer", turn, "Too late").returncode == 1 and p4("cancel").returncode == 0


def test_reading_starts_nothing_but_run_loop_resumes_open_turns(p4, server):
    assert p4.json("status") == {"running": False, "turns": [], "actors": [], "exit": 0}
    assert p4.json("run-loop")["turns"] == [] and not p4.root.exists()
    turn, _ = p4.hold()
    assert "1 open turn will resume" in p4("down").stdout
    assert p4.json("status", turn)["frames"] and p4.json("report")["telemetry"]["requests"] == {"planner": 1}
    assert not p4.json("status")["running"]
    assert [(each["turn_id"], each["status"]) for each in p4.json("run-loop")["turns"]] == [(turn, "success")]


def test_stdin_is_left_alone_unless_it_is_asked_for(p4, server, tmp_path):
    (tmp_path / "input").write_text("For the next command\n")
    with open(tmp_path / "input", "rb", buffering=0) as stdin:
        assert launch(p4, "run", shell(server, "cat"), stdin=stdin).communicate()[0] == b"Done.\n"
        assert stdin.tell() == 0


def test_the_command_has_a_second_name(p4):
    assert subprocess.check_output([f"{P4_BIN}-agent", "version"], text=True) == p4("version").stdout


def test_a_turn_and_its_events_have_their_public_fields(p4, server):
    write = act("write_file", path="a.txt", content="new\n")
    turn = p4.run(server.job(Reply(f"Here: {write.content}"), FINISH), *NEW)
    assert (turn["verified_by"], turn["steps"], turn["session"]) == ("user_check", 2, turn["turn_id"])
    assert turn["checks"] == [{"command": NEW[1], "source": "user", "exit_code": 0}]
    events = p4.events(turn)
    assert all(event.keys() >= {"v", "seq", "time", "type", "turn_id"} for event in events)
    (result,) = (event for event in events if event["type"] == "tool_result")
    assert (result["frame_id"], result["step"], result["llm_workspace"]) == ("f0", 1, turn["llm_workspace"])
    (note,) = (event for event in events if event.get("code") == "llm_output_recovered")
    assert note["raw_output_is_machine_json"] is False
    assert (p4.root / "state/frames/frames.jsonl").stat().st_mode & 0o077 == 0


def test_status_lists_the_open_turns_and_the_latest_fifty(p4):
    root = Root(p4.root)
    root.create()
    MadeUpTurn(root, "open")
    for number in range(52):
        MadeUpTurn(root, f"t{number}").end()
    listed = [turn["turn_id"] for turn in p4.json("status")["turns"]]
    assert listed == [*(f"t{number}" for number in range(51, 1, -1)), "open"]


def test_stdin_is_read_as_users_save_it(p4, server):
    for encoding in ("utf-8-sig", "utf-16"):
        task = server.job(FINISH, text="窯を見て\r\nください")
        out, _ = launch(p4, "run", "-", "--json", stdin=subprocess.PIPE).communicate(task.encode(encoding))
        assert json.loads(out)["request"] == task.replace("\r", "")


def test_a_closed_pipe_an_ascii_locale_and_a_deleted_folder(p4, server):
    turn = p4.run(server.job(act("finish", final_answer="窯")))["turn_id"]
    p4.env.pop("PYTHONUNBUFFERED", None)
    reader, writer = os.pipe()
    os.close(reader)
    with launch(p4, "logs", stdout=writer) as client:
        assert (client.communicate()[1], client.returncode) == (b"", 141)
    os.close(writer)
    p4.env["PYTHONIOENCODING"] = "ascii"
    assert p4("wait").stdout == "\\u7aaf\n" and p4.json("wait")["answer"] == "窯"
    script = f"mkdir gone; cd gone; rmdir ../gone; {P4_BIN} wait {turn} && {P4_BIN} run x"
    done = subprocess.run(["bash", "-c", script], cwd=p4.project, env=p4.env, capture_output=True, text=True)
    assert done.returncode == 2 and "folder has been deleted" in done.stderr


def test_an_error_is_one_message_even_if_its_json_cannot_be_written(p4):
    reader, writer = os.pipe()
    os.close(reader)
    with launch(p4, "wait", "absent", "--json", stdout=writer) as client:
        assert (client.communicate()[1].count(b"\n"), client.returncode) == (1, 2)
    os.close(writer)


def test_a_turn_whose_log_was_deleted_by_hand_is_still_reported(p4, server):
    turn = p4.run(server.job(act("give_up", reason="No.")))
    shutil.rmtree(Root(p4.root).sessions / turn["session"])
    assert outcome(p4.json("wait")) == ("blocked", "gave_up", 3)


def test_the_everyday_commands_import_nothing_heavy(p4, server):
    turn, _ = p4.hold()
    p4.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for words in (
        ["run", server.job(FINISH)],
        ["steer", turn, "x"],
        ["cancel", turn],
        ["wait"],
        ["logs"],
        ["status"],
    ):
        imported = set(re.findall(r"(?m)\| +([\w.]+)$", p4(*words).stderr))
        assert "argparse" in imported and not imported & {"pydantic", "httpx", "prompt_toolkit", "asyncio"}


def test_worker_replaces_an_idle_runtime_and_not_a_busy_one(p4, tmp_path):
    assert p4.json("up", "--workers", 3)["workers"] == 3
    (tmp_path / "uvicorn.py").write_text("raise SystemExit")  # the dashboard would die of it
    p4.env["PYTHONPATH"] = str(tmp_path)
    with launch(p4, "worker", "--workers", "1", "--json") as worker:
        try:
            roster = json.loads(worker.stdout.readline())
            assert (roster["workers"], roster["actors"][0]["pid"]) == (1, worker.pid)
            assert p4("dashboard", "--port", 0).returncode == 0
            p4.hold()
            refused = p4("worker")
            assert refused.returncode == 2 and "p4 down" in refused.stderr
        finally:
            worker.terminate()
    assert worker.returncode == 0 and not p4.json("status")["running"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_the_documented_unit_is_valid(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "background.md").read_text("utf-8")
    unit = re.search(r"```ini\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "p4.service").write_text(unit.replace("%h/.local/bin", str(Path(sys.executable).parent)))
    verify = ["systemd-analyze", "--user", "verify", tmp_path / "p4.service"]
    done = subprocess.run(verify, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0 and b"p4.service" not in done.stderr


def test_the_dashboard_keeps_its_address_until_another_is_asked_for(p4):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        refused = p4("dashboard", "--port", port)
        assert refused.returncode == 2 and f"Port {port} is in use" in refused.stderr and not p4.root.exists()
        url = p4.json("dashboard", "--port", 0)["url"]
    again = p4("dashboard")
    assert (again.stdout, again.stderr) == (f"{url}\n", "")
    moved = urlsplit(p4.json("dashboard", "--port", port)["url"])
    assert moved.port == port and moved.query != urlsplit(url).query


def test_a_second_dashboard_call_adds_its_project_with_its_own_environment(p4, server, tmp_path):
    zones = {p4.project: "Asia/Tokyo", tmp_path / "other": "Europe/Oslo"}
    urls = set()
    for project, zone in zones.items():
        project.mkdir(exist_ok=True)
        p4.env["TZ"] = zone
        urls.add(p4.json("dashboard", "--port", 0, "--project", project)["url"])
    (url,) = urls
    with httpx.Client(base_url=url.replace("?token=", "") + "/api", trust_env=False) as page:
        for project, zone in zones.items():
            started = page.post("turns", json={"project": str(project), "text": shell(server, "echo $TZ")})
            turn = p4.json("wait", started.json()["turn_id"])
            assert zone in p4.events(turn, "tool_result")[0]["output"]


def test_clean_spares_open_turns_unapplied_work_and_the_young(p4, server):
    applied = p4.run(shell(server, "echo new > a.txt"), *NEW)["turn_id"]
    kept = p4.run(shell(server, "echo newer > a.txt"), *NEW, "--no-apply")["turn_id"]
    running, _ = p4.hold()
    assert p4.json("clean")["sessions"] == []
    assert p4.json("clean", "--older-than", 0)["sessions"] == [applied]
    assert [turn["turn_id"] for turn in p4.json("status")["turns"]] == [running, kept]
    assert p4("apply", kept).returncode == 0 and p4.read("a.txt") == "newer\n"


def test_doctor_and_ollama_status_on_a_sound_set_up(p4, server):
    report = p4.json("doctor")
    assert (report["exit"], set(states(report).values()), len(server.sent("probe"))) == (0, {"ok"}, 1)
    assert p4.json("ollama-status")["roles"]["fast"]["name"] == "qwen3-coder:latest"
    server.reply_to = lambda request: Reply("Hello!")
    assert re.search("✗ probe .*'Hello!'", p4("doctor").stdout)
    server.models = []
    assert re.search("(?s)✓ server.*✗ models.*ollama pull", p4("doctor").stdout)


def test_doctor_warns_of_a_table_for_no_folder(p4, server):
    p4.configure('[projects."~/code/tdie"]\nhide = [".env"]\n')
    assert re.search("(?s)! config.*code/tdie", p4("doctor").stdout)


def test_doctor_goes_on_past_a_bad_config(p4, server):
    p4.configure(f'[server]\napi = "openai"\nurl = "{server.url}"\n[runtime]\nwrokers = 2\n')
    report = p4.json("doctor")
    unsound = {name: state for name, state in states(report).items() if state != "ok"}
    assert (report["exit"], unsound) == (1, {"config": "failed", "runtime": "skipped"})
    assert server.sent("probe")[0].path == "/v1/chat/completions"


def test_doctor_goes_on_past_a_root_that_cannot_be_made(p4, server):
    p4.root.write_text("a file")
    server.shutdown()
    server.server_close()
    found = p4("doctor")
    assert found.returncode == 1 and "Traceback" not in found.stderr
    assert re.search(f"(?s)✗ root.*--root.*✓ sandbox.*✗ server.*{server.server_port}", found.stdout)
