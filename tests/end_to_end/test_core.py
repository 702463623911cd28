"""A task goes in; a verified result or an honest refusal comes out."""

import json
from itertools import pairwise

import psutil
import pytest

from tests.support.driver import FINISH, outcome
from tests.support.scripted import NG, Reply, act

CHECK = ("--check", "grep -qx 'rate = 4' kiln.ini")


def fix(p4, server, **options):
    p4.write("kiln.ini", "rate = 3\n")
    return server.job(
        act("read_file", path="kiln.ini"),
        act("replace_text", path="kiln.ini", old_text="rate = 3", new_text="rate = 4"),
        FINISH,
        **options,
    )


def test_a_fix_is_checked_and_lands(p4, server):
    turn = p4.run(fix(p4, server), *CHECK)
    assert (turn["status"], turn["exit"], turn["changed_files"]) == ("success", 0, ["kiln.ini"])
    assert [(c["source"], c["exit_code"]) for c in turn["checks"]] == [("user", 0)]
    assert p4.read("kiln.ini") == "rate = 4\n"
    kinds = {e["type"] for e in p4.events(turn)}
    assert kinds >= {"user_message", "tool_call", "tool_result", "finish", "operation"}


def test_a_false_done_is_blocked(p4, server):
    p4.write("kiln.ini", "rate = 3\n")
    assert outcome(p4.run(server.job(FINISH), *CHECK)) == ("blocked", "check_failed", 3)


def test_evidence_from_before_the_last_change_is_void(p4, server):
    task = server.job(
        act("write_file", path="kiln.ini", content="rate = 4\n"),
        act("run_command", command=CHECK[1]),
        act("run_command", command="echo 'rate = 9' > kiln.ini"),
        FINISH,
    )
    turn = p4.run(task, *CHECK)
    assert outcome(turn) == ("blocked", "check_failed", 3) and p4.oks(turn) == [True] * 3


def test_ng_never_becomes_success(p4, server):
    assert outcome(p4.run(server.job(FINISH, judge=[NG]))) == ("blocked", "judge_ng", 3)


def test_the_judge_needs_only_its_verdict(p4, server):
    verdict = Reply('{"verdict": "ok", "reason_code": "supported_claim", "mood": 7}')
    assert p4.run(server.job(FINISH, judge=[verdict]))["status"] == "success"
    assert len(server.sent("judge")) == 1


def test_a_broken_judge_is_not_a_verdict(p4, server):
    broken = [Reply("Looks fine to me!")]
    assert outcome(p4.run(server.job(FINISH, judge=broken))) == ("blocked", "judge_unavailable", 3)
    assert p4.run(fix(p4, server, judge=broken), *CHECK)["status"] == "success"


def test_each_role_is_its_own_process(p4, server):
    p4.run(server.job(FINISH))
    actors = p4.json("status")["actors"]
    roles = {"supervisor", "broker", "planner", "executor", "judge", "lock"}
    assert {a["role"] for a in actors} >= roles
    assert len({a["pid"] for a in actors if psutil.pid_exists(a["pid"])}) == len(actors)


def test_requests_keep_the_cache_and_forbid_silent_truncation(p4, server):
    p4.run(fix(p4, server), *CHECK)
    requests = server.requests
    assert [r.role for r in requests] == ["planner"] * 3 + ["judge"]
    assert all(b.text.startswith(a.text) for a, b in pairwise(requests))
    assert {(r.body["truncate"], r.body["shift"]) for r in requests} == {(False, False)}
    assert {r.body["options"]["num_ctx"] for r in requests} == {32768}
    assert all(m["role"] != "system" for m in requests[-1].body["messages"][1:])
    assert "maxLength" not in json.dumps(requests[0].body["format"])


def test_an_openai_style_server(p4, server):
    p4.configure(f'[server]\napi = "openai"\nurl = "{server.url}/v1"\n')
    assert p4.run(fix(p4, server), *CHECK)["status"] == "success"
    assert {r.path for r in server.requests} == {"/v1/chat/completions"}


def test_whatever_chat_model_is_installed_serves(p4, server):
    server.models = ["nomic-embed-text:latest", "other-coder:7b"]
    assert p4.run(server.job(FINISH))["status"] == "success"
    assert {r.body["model"] for r in server.requests} == {"other-coder:7b"}


@pytest.mark.parametrize("cause", ["server", "model", "config"])
def test_a_bad_set_up_is_named_at_once(p4, server, cause):
    task, options, named = server.job(FINISH), [], str(server.server_port)
    if cause == "server":
        server.shutdown()
        server.server_close()
    elif cause == "model":
        options, named = ["--model", "absent:1b"], "absent:1b"
    else:
        named = "wrokers"
        p4.configure("[runtime]\nwrokers = 2\n")
    done = p4("run", task, *options)
    assert done.returncode == 2
    assert named in done.stderr and "Traceback" not in done.stderr


def test_the_queue_commands(p4, server):
    p4.write("README.md", "# 潮見表\n")
    task = server.job(act("read_file", path="README.md"), FINISH, text="最初に確認すべきファイルを読んで")
    for command in (["version"], ["bootstrap", "--force"], ["ollama-status"]):
        assert p4(*command).returncode == 0
    assert p4("set-goal", "--text", "実行計画を返す").returncode == 0
    turn = p4.json("chat", "--message", task)
    assert p4("run-loop").returncode == 0
    assert p4.json("status", turn["turn_id"])["status"] == "success"
    assert "実行計画を返す" in server.requests[0].text and "# 潮見表" in server.requests[1].text
    assert p4("bootstrap", "--force").returncode == 0
    assert turn["turn_id"] in (p4.root / "state/sessions/main/events.jsonl").read_text("utf-8")


def test_commands_cannot_flood_or_hang_the_turn(p4, server):
    task = server.job(
        act("run_command", command="seq 7000000"),
        act("run_command", command="sleep 40 & echo started"),
        act("run_command", command="cat; sleep 40", timeout_seconds=1),
        FINISH,
    )
    turn = p4.run(task, timeout=20)
    assert p4.oks(turn) == [True, True, False]
    first, second = server.requests[:2]
    assert "6999999" in second.text and len(second.text) - len(first.text) < 20_000
