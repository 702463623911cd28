"""Background runs, several workers, and processes that die."""

import pytest

from tests.support.driver import FINISH, P4, kill, outcome, until
from tests.support.scripted import act, tokens

ONCE = ("--check", 'test "$(cat count)" = x')
ROLES = ["planner", "executor", "judge", "lock", "broker", "supervisor", None]


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role or "all")
def test_a_kill_during_a_command_loses_nothing_and_repeats_nothing(p4, role):
    turn, nap = p4.hold("echo x >> count", *ONCE)
    kill(p4.pids(role))
    nap.end()
    assert p4.json("wait", turn)["status"] == "success" and p4.read("count") == "x\n"
    numbers = [e["seq"] for e in p4.events(turn)]
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("role", ["planner", "lock", "broker"])
def test_a_kill_during_a_request(p4, server, role):
    p4("up")
    pids = p4.pids(role)
    turn = p4.start(server.job(act("append_file", path="count", content="x\n", delay=2), FINISH), *ONCE)
    until(lambda: server.requests)
    kill(pids)
    assert p4.json("wait", turn)["status"] == "success" and p4.read("count") == "x\n"


def test_a_killed_executor_leaves_no_command_behind(p4):
    _, nap = p4.hold()
    kill(p4.pids("executor"))
    until(lambda: not nap.pids(), 5)


@pytest.mark.parametrize("fault", ["drop", "error_line", "http_500"])
def test_a_server_fault_is_retried(p4, server, fault):
    task = server.job(act("append_file", path="count", content="x\n", fault=fault), FINISH)
    assert p4.run(task, *ONCE)["status"] == "success"
    assert [r.number for r in server.sent("planner")] == [1, 1, 2]


def test_a_torn_last_line_is_survived(p4, server):
    first = p4.run(server.job(FINISH), "--session", "s")
    p4("down")
    with open(p4.root / "state/sessions/s/events.jsonl", "a") as log:
        log.write('{"v": 1, "seq": 99, "ty')
    second = p4.run(server.job(FINISH), "--session", "s")
    assert second["status"] == "success" and p4.events(first, "finish") and p4.events(second, "finish")


def test_cancel(p4):
    turn, nap = p4.hold()
    p4("cancel", turn)
    until(lambda: not nap.pids(), 2)
    assert outcome(p4.json("wait", turn)) == ("failed", "cancelled", 1)


def test_steer(p4, server):
    turn, nap = p4.hold()
    p4("steer", turn, "Prefer metric units")
    nap.end()
    p4("wait", turn)
    assert "Prefer metric units" in server.sent("planner")[-1].text


def test_two_roots_share_one_lease(p4, server, tmp_path):
    other = P4(tmp_path / "other", server)
    steps = [act("run_command", command=f"echo {n}", delay=0.4) for n in range(6)]
    try:
        other("up")
        turns = [(each, each.start(server.job(*steps, FINISH))) for each in (p4, other)]
        assert [each.json("wait", turn)["status"] for each, turn in turns] == ["success"] * 2
    finally:
        other.down()
    assert server.overlaps == 0 and len(server.sent("planner")) == 14


def test_workers_do_not_evict_each_others_prompts(p4, server):
    server.prefill_tokens_per_s = 4000
    p4("up", "--workers", 4)
    for job in range(1, 5):
        steps = [act("run_command", command=f"seq {job}{n}000 {job}{n}100", delay=0.05) for n in range(12)]
        p4.start(server.job(*steps, FINISH))
    p4("run-loop")
    assert [t["status"] for t in p4.json("status")["turns"]] == ["success"] * 4
    needed = sum({r.turn: tokens(r.text) for r in server.sent("planner")}.values())  # each turn's last
    assert server.overlaps == 0 and sum(r.fresh_tokens for r in server.requests) < 1.5 * needed


def test_a_long_command_frees_the_model(p4):
    p4("up", "--workers", 3)
    naps = [p4.hold()[1] for _ in range(3)]
    assert all(nap.pids() for nap in naps)
    for nap in naps:
        nap.end()
    p4("run-loop")
    assert [t["status"] for t in p4.json("status")["turns"]] == ["success"] * 3
