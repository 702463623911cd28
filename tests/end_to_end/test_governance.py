"""Replies, policies and frames, through the real processes."""

from itertools import pairwise

from tests.support.driver import FINISH, outcome
from tests.support.scripted import Reply, act

HAS_FILE = ("--check", "test -s a.txt")
WRITE = act("write_file", path="a.txt", content="one\n")
GIVE_UP = act("give_up", reason="Enough.")


def test_recovery_costs_no_request(p4, server):
    turn = p4.run(server.job(Reply(WRITE.content + "\nThat should do it."), FINISH), *HAS_FILE)
    assert p4.notes(turn, "llm_output_recovered") == ["json_extraneous_text_recovered"]
    assert turn["status"] == "success" and len(server.sent("planner")) == 2


def test_two_repairs_then_failure_and_no_replay_of_the_bad_reply(p4, server):
    turn = p4.run(server.job(Reply("I am pondering marmalade. " * 50)))
    assert outcome(turn) == ("failed", "llm_output_issue", 1) and len(server.requests) == 3
    assert server.requests[-1].text.count("marmalade") < 10


def test_a_change_needs_a_contract_that_can_fail(p4, server):
    def contract(check):
        return act("task_contract", intent="Add it", done_when=[{"condition": "There", "check": check}])

    early = act("write_file", path="b.txt", content="x\n")
    shell_write = act("run_command", command="cat > c.txt <<EOF\nx\nEOF")
    task = server.job(early, contract("echo ok"), shell_write, contract("test -s a.txt"), WRITE, FINISH)
    turn = p4.run(task)
    assert (turn["status"], turn["changed_files"]) == ("success", ["a.txt"])
    assert [(c["source"], c["exit_code"]) for c in turn["checks"]] == [("model", 0)]


def test_a_change_that_analysis_misses_still_needs_a_contract(p4, server):
    p4.write("tool.sh", "echo x > a.txt\n")
    turn = p4.run(server.job(act("run_command", command="sh tool.sh"), FINISH))
    assert outcome(turn) == ("blocked", "no_contract", 3)


def test_the_read_guard_shows_the_file_and_then_allows(p4, server):
    p4.write("a.txt", "precious\n")
    turn = p4.run(server.job(WRITE, WRITE, FINISH), *HAS_FILE)
    assert p4.oks(turn) == [False, True] and "precious" in server.requests[1].text


def test_the_chunk_budget_is_one_setting(p4, server):
    p4.configure("[runtime]\ntool_content_chunk_bytes = 777\n")
    turn = p4.run(server.job(act("write_file", path="a.txt", content="ab\n" * 300), WRITE, FINISH), *HAS_FILE)
    assert p4.oks(turn) == [False, True] and "777" in server.requests[0].text


def test_a_cycle_ends_the_turn(p4, server):
    pair = [act("run_command", command="echo a"), act("run_command", command="echo b")]
    assert outcome(p4.run(server.job(*pair * 30))) == ("blocked", "loop", 3)
    assert len(server.requests) < 16


def test_weakened_tests_are_no_evidence(p4, server):
    p4.write("tests/test_a.sh", "test -s a.txt\n")
    task = server.job(act("run_command", command="echo true > tests/test_a.sh"), FINISH)
    assert outcome(p4.run(task, "--check", "sh tests/test_a.sh")) == ("blocked", "tests_changed", 3)


def test_expected_files_and_required_commands(p4, server):
    assert p4.run(server.job(FINISH), "--expect", "out.csv")["reason"] == "missing_artifact"
    assert p4.run(server.job(FINISH, text="Run `ls -la` and tell me"))["reason"] == "command_not_run"
    assert p4.run(server.job(FINISH, text="Find what 3.11 adds, e.g. speed"))["status"] == "success"


def test_a_child_frame_keeps_its_work_to_itself(p4, server):
    p4.write("a.txt", "CHILD-ONLY\n")
    task = server.job(
        act("open_child_frame", goal="Look at a.txt", context_summary="Nothing yet"),
        act("read_file", path="a.txt"),
        act("finish", final_answer="Too early."),
        act("return_to_parent", summary="It has one line", findings=["capital letters"]),
        FINISH,
    )
    turn = p4.run(task)
    assert (turn["status"], turn["answer"]) == ("success", "Done.")
    child, parent = (r.text for r in server.sent("planner")[-2:])
    assert "CHILD-ONLY" in child and "capital letters" in parent and "CHILD-ONLY" not in parent
    assert {e["type"] for e in p4.events(turn)} >= {"frame_opened", "frame_returned", "child_return"}
    assert (p4.root / "state/frames/frames.jsonl").stat().st_size


def test_frames_stop_at_depth_four(p4, server):
    opens = [act("open_child_frame", goal=f"Level {n}", context_summary="-") for n in range(1, 6)]
    turn = p4.run(server.job(*opens, GIVE_UP))
    assert outcome(turn) == ("blocked", "gave_up", 3) and len(p4.events(turn, "frame_opened")) == 4


def test_a_long_turn_compacts_and_keeps_its_task(p4, server):
    server.context = 8192
    steps = [act("run_command", command=f"seq {n}000 {n}250 | tee a.txt") for n in range(1, 41)]
    turn = p4.run(server.job(*steps, FINISH, text="Count the HERONS"), *HAS_FILE)
    assert turn["status"] == "success" and len(server.sent("planner")) > 40
    assert all("HERONS" in r.text for r in server.sent("planner"))
    texts = [r.text for r in server.sent("planner")]
    assert 0 < sum(not b.startswith(a) for a, b in pairwise(texts)) < 20


def test_a_check_that_passed_all_along_is_not_decisive(p4, server):
    p4.write("a.txt", "old\n")
    steps = act("read_file", path="a.txt"), WRITE, FINISH
    partial = Reply('{"verdict": "ok", "status": "partial_success"}')
    assert outcome(p4.run(server.job(*steps, judge=[partial]), *HAS_FILE)) == ("blocked", "judge_ng", 3)
    p4.write("a.txt", "old\n")
    turn = p4.run(server.job(*steps, judge=[Reply("Fine.")]), *HAS_FILE)
    assert outcome(turn) == ("blocked", "judge_unavailable", 3)


def test_the_finish_never_requires_a_commit(p4, server):
    assert p4.run(server.job(FINISH, text="Run `git add -A && git commit -m x`."))["status"] == "success"
    assert p4.run(server.job(FINISH, text="Run `git log > log.md`."))["reason"] == "command_not_run"
