from functools import reduce

import pytest

from actors.planner.machine import TimeUp
from broker import summary
from p4proto.config import Runtime
from p4proto.evidence import CheckRun
from p4proto.messages.executor import Closed, Opened
from p4proto.messages.runtime import Failure, Mail
from p4proto.task import ModelChoice
from tests.support.table import FINISH, Game, Table, act, contract, play, run, say

CHECK = {"checks": ["has a 1"]}
CANCEL = Mail(id="cancel", verb="cancel")
STEER = Mail(id="m1", verb="steer", text="Use metres")


def earlier(**fields):
    turn = {
        "turn_id": "t0",
        "checks": [],
        "request": "Earlier ask",
        "answer": "Earlier answer",
        "status": "success",
    }
    return (
        turn
        | {"reason": None, "changed_files": [], "contract": []}
        | {"applied": False, "undone": False, "reverted": False}
        | fields
    )


def test_a_checked_change_lands():
    game = play(run("set a 1"), FINISH, **CHECK)
    end = game.events[-1]
    assert (end.status, end.verified_by, end.changed_files, end.applied) == (
        "success",
        "user_check",
        ["a"],
        True,
    )
    assert [event.status for event in game.of("operation")] == ["queued", "running", "success"]


def test_the_model_sees_how_the_check_starts():
    prompt = play(FINISH, **CHECK).prompt(0)
    assert "`has a 1` must pass. At the start it fails" in prompt and prompt.endswith("Task: Do the work")


def test_the_schema_leaves_out_what_would_be_refused_or_has_just_gone_round():
    read = act("read_file", path="a")
    requests = play(read, read, run("echo x"), FINISH, files={"a": "1"}).table.sent()
    offered = [str(request.reply_schema) for request in requests]
    assert ["read_file" in schema for schema in offered] == [True, True, False, True]
    assert "replace_text" not in offered[0] and "return_to_parent" not in offered[0]


def test_a_files_text_cannot_close_its_own_fence():
    game = play(act("read_file", path="a"), FINISH, files={"a": "```sh\nls\n```\n"})
    assert game.prompt().endswith("a:\n````\n```sh\nls\n```\n````\nTask: Do the work")


def test_no_apply_keeps_the_work_back():
    game = play(run("set a 1"), FINISH, apply=False, **CHECK)
    assert game.outcome == ("success", None) and not game.table.landed


@pytest.mark.parametrize(
    ("closed", "outcome"),
    [
        (Closed(clashes=["a"]), ("blocked", "conflict")),
        (Closed(runs=[CheckRun(command="has a 1", source="user", exit_code=1)]), ("blocked", "check_failed")),
        (Closed(error="No permission."), ("failed", "crashed")),
        (Failure(error="P4Error", text="Broken."), ("failed", "crashed")),
    ],
)
def test_work_that_does_not_land_is_no_success(closed, outcome):
    game = Game(Table([run("set a 1"), FINISH]), **CHECK).until("closing")
    game.happen(closed)
    assert game.outcome == outcome and game.events[-1].verified_by is None


def test_a_cut_reply_doubles_the_budget():
    game = play(say('{"tool_name": "fin', done_reason="length"), FINISH)
    assert [request.max_tokens for request in game.table.sent()] == [2048, 4096]


def test_a_runaway_is_retried_with_no_schema_and_a_new_seed():
    first, second, third = play(say("aaaa", ending="runaway"), run("echo x"), FINISH).table.sent()
    assert (second.reply_schema, second.seed) == (None, 2)
    assert first.reply_schema and third.reply_schema and first.seed is third.seed is None


def test_repairs_are_counted_in_a_row():
    bad = say("Hmm.")
    assert play(bad, bad, run("echo x"), bad, bad, FINISH).outcome == ("success", None)
    assert play(bad, FINISH, runtime=Runtime(json_retry_limit=0)).outcome == ("failed", "llm_output_issue")


def test_a_recovered_reply_is_replayed_as_plain_json():
    game = play(say(f"Marmalade first.\n{run('echo x').content}"), FINISH)
    assert game.table.sent()[1].messages[-2] == ("assistant", run("echo x").content)


def test_thinking_gets_an_allowance():
    thinker = ModelChoice(name="toy", context_tokens=32768, think=True)
    assert play(FINISH, model=thinker).table.sent()[0].max_tokens == 2048 + 4096


def test_a_server_error_ends_the_turn_with_its_cause():
    game = play(say(ending="error", error="Start the server."))
    assert game.outcome == ("failed", "server_error") and game.events[-1].detail == "Start the server."


@pytest.mark.parametrize("phase", ["opening", "baseline", "asking", "acting", "judging"])
@pytest.mark.parametrize(
    ("stop", "outcome"), [(CANCEL, ("failed", "cancelled")), (TimeUp(), ("blocked", "time_limit"))]
)
def test_a_turn_can_be_stopped_in_any_phase(phase, stop, outcome):
    game = Game(Table([run("set a 1"), FINISH]), max_minutes=1, **CHECK).until(phase)
    game.happen(stop)
    assert game.until("ended").outcome == outcome and not game.table.landed
    assert len(game.of("tool_call", tool_name="run_command")) == len(game.oks)


@pytest.mark.parametrize(
    ("applied", "outcome"), [(True, ("success", None)), (False, ("failed", "cancelled"))]
)
def test_a_cancel_during_the_landing_reports_what_really_happened(applied, outcome):
    game = Game(Table([run("set a 1"), FINISH]), **CHECK).until("closing")
    game.happen(CANCEL)
    assert not game.command.message.land
    game.happen(Closed(changed_files=["a"], applied=applied))
    assert game.outcome == outcome


def test_a_steer_does_not_alter_a_request_that_is_under_way():
    game = Game(Table([run("echo x"), FINISH])).until("asking")
    before = game.command
    game.happen(STEER)
    game.happen(STEER)
    assert game.command == before
    assert game.until("ended").prompt().count("Use metres") == 1


@pytest.mark.parametrize("phase", ["asking", "judging"])
def test_no_finish_stands_over_an_unread_steer(phase):
    game = Game(Table([FINISH])).until(phase)
    game.happen(STEER)
    assert game.until("ended").outcome == ("success", None) and "Use metres" in game.prompt()


def test_a_plain_turn_needs_no_executor_or_judge():
    game = play(say("<think>Hm.</think>Hello."), plain=True, history=[earlier()])
    assert game.events[-1].answer == "Hello." and game.table.sent("judge") == []
    assert game.table.sent()[0].reply_schema is None and "Earlier answer" in game.prompt()


def test_unapplied_work_is_carried_and_its_checks_bind_only_after_a_change():
    history = [
        earlier(changed_files=["a"], contract=[{"command": "has a 1", "source": "user"}]),
        earlier(turn_id="t9"),
    ]
    idle = play(FINISH, history=history)
    assert idle.state.carry_from == "t0" and idle.outcome == ("success", None)
    write = act("write_file", path="b", content="x")
    assert play(write, FINISH, history=history).outcome == ("blocked", "check_failed")


@pytest.mark.parametrize(("exit_code", "reason"), [(1, None), (0, "judge_unavailable")])
def test_an_inherited_check_is_decisive_only_if_the_earlier_work_failed_it(exit_code, reason):
    check = {"command": "has a 1", "source": "user", "failed_at_start": True, "exit_code": exit_code}
    history = [earlier(changed_files=["a"], contract=[check], checks=[check])]
    assert play(run("set a 1"), FINISH, verdicts=[say("Fine.")], history=history).outcome[1] == reason


@pytest.mark.parametrize("fate", ["applied", "undone"])
def test_settled_work_is_not_carried(fate):
    history = [earlier(turn_id="old", changed_files=["a"]), earlier(changed_files=["a"], **{fate: True})]
    assert play(FINISH, history=history).state.carry_from is None


@pytest.mark.parametrize("carried", [["a"], []])
def test_the_summary_says_whether_the_offered_work_was_really_carried(carried):
    game = Game(Table([FINISH]), history=[earlier(changed_files=["a"])])
    game.happen(Opened(carried=carried))
    first, *rest = (event.record() for event in game.events)
    assert reduce(summary.advance, rest, summary.begin(first, 0))["carried"] == bool(carried)


def test_a_long_history_keeps_its_latest_turns():
    history = [earlier(request=f"ask-{number} " + "word " * 200) for number in range(100)]
    prompt = play(FINISH, history=history, window=8192).prompt()
    assert "ask-99 " in prompt and "ask-50 " not in prompt and len(prompt) < 8192


@pytest.mark.parametrize(("language", "word"), [("ja", "日本語"), ("zh", "中文")])
def test_the_protocol_is_in_the_requests_language_and_the_system_prompt_is_not(language, word):
    game = play(FINISH, language=language)
    assert word in game.prompt()
    assert game.table.sent()[0].messages[:-2] == play(FINISH).table.sent()[0].messages[:-2]


def test_each_change_in_what_is_left_to_verify_is_reflected_on():
    game = play(contract("has a 2"), run("set a 1"), run("set a 2"), run("has a 2"), FINISH)
    notes = [note.text for note in game.of("planning_note")]
    assert [text.split()[0] for text in notes] == ["Done", "When", "The"]
    assert all(text in game.prompt() for text in notes)
