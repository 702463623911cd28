import pytest

from actors.planner.harness.directives import Allow, Block, Inject, Record, Steer, merge
from actors.planner.harness.signals import BeforeCall
from actors.planner.mechanisms.signatures import result_signature
from actors.planner.policies import POLICIES
from p4proto.config import Policies, Runtime
from p4proto.messages.lock import Generated
from tests.support.table import FINISH, Game, Table, act, contract, play, run, say

CHECK = {"checks": ["has a 1"]}


def write(path="a", content="1"):
    return act("write_file", path=path, content=content)


def without(policy):
    return Policies.model_validate({policy: {"enabled": False}})


def long_steps(count):
    return [run(f"echo {n}{'x' * 600}") for n in range(count)]


def test_merging():
    answers = [Allow("a"), Record("r"), Steer("first"), Inject("old"), Block("b"), Steer("second")]
    answers += [Record("r"), Inject("new"), Inject("new")]
    merged = merge((("p", each) for each in answers), injected={"old"})
    assert [each.reason for _, each in merged] == ["r", "first", "b", "r", "new"]


def test_a_policy_that_raises_blocks_the_action(monkeypatch):
    monkeypatch.setitem(
        POLICIES, "broken", lambda _, signal: [1 / 0] if isinstance(signal, BeforeCall) else []
    )
    game = play(run("echo x"), FINISH)
    assert (game.oks, game.table.commands, game.directives("broken")) == ([False], [], ["block"])


def test_the_third_refused_finish_ends_the_turn():
    game = play(FINISH, **CHECK)
    assert game.outcome == ("blocked", "check_failed")
    assert game.directives("completion") == ["steer", "steer", "block"]


def test_without_the_completion_policy_the_first_refusal_ends_the_turn():
    game = play(FINISH, policies=without("completion"), **CHECK)
    assert game.outcome == ("blocked", "check_failed") and len(game.table.sent()) == 1


def test_the_gate_blocks_then_steers_then_warns_until_there_is_a_contract():
    game = play(write("x"), write("y"), write("z"), contract("has a 1"), write(), FINISH)
    assert game.directives("mutation") == ["block", "block", "steer", "block", "notify"]
    assert (game.events[-1].verified_by, game.table.changed) == ("model_check", ["a"])


def test_documents_need_no_contract():
    game = play(write("NOTES.md"), FINISH)
    assert (game.outcome, game.events[-1].verified_by) == (("success", None), "judge")


def test_without_the_mutation_policy_nothing_is_gated():
    assert play(write(), FINISH, policies=without("mutation")).outcome == ("success", None)


@pytest.mark.parametrize("check", ["true", "pytest || true", "<shell command that fails until then>"])
def test_a_check_that_proves_nothing_is_refused(check):
    assert play(contract(check), write(), FINISH).oks == [False, False]


def test_the_model_revises_its_own_checks_in_the_judges_sight_and_never_the_users():
    game = play(contract("has b 2"), contract("has b 1"), write("b"), write(), FINISH, **CHECK)
    assert [(run.source, run.command) for run in game.events[-1].checks] == [
        ("user", "has a 1"),
        ("model", "has b 1"),
    ]
    assert "withdrew its check `has b 2`" in game.prompt(role="judge")


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_cycle_is_steered_then_blocked_then_ended(length):
    game = play(*[run(f"echo {n}") for n in range(length)] * 20)
    assert game.outcome == ("blocked", "loop")
    assert game.directives("loop")[-2:] == ["block", "block"] and game.directives("loop")[0] == "steer"
    assert len(game.table.commands) == 3 * length


def test_new_file_states_empty_the_window_and_old_ones_do_not():
    def tries(values):
        return [step for value in values for step in (run(f"set a {value}"), run("has a 1"))]

    assert play(*tries(range(9, 0, -1)), FINISH, **CHECK).directives("loop") == []
    assert play(*tries([2, 3] * 20), **CHECK).outcome == ("blocked", "loop")


def test_timings_do_not_make_a_result_new():
    assert result_signature("1 failed in 0.03s") == result_signature("1 failed in 0.12s")
    assert result_signature("1 failed in 0.03s") != result_signature("2 failed in 0.03s")


def test_a_long_look_around_gets_one_reminder():
    assert play(*(run(f"echo {n}") for n in range(20)), FINISH).directives("loop") == ["steer"]


def test_max_steps_holds_even_without_the_loop_policy():
    game = play(run("echo x"), runtime=Runtime(max_steps=7), policies=without("loop"))
    assert game.outcome == ("blocked", "step_limit") and len(game.oks) == 7


def test_empty_replies_are_steered_twice_and_then_the_user_is_warned():
    assert play(say("")).directives("quality") == ["steer", "steer", "notify"]


def test_compaction_keeps_the_task_the_contract_and_the_latest_step():
    game = play(write(), *long_steps(30), FINISH, window=4096, **CHECK)
    assert game.outcome == ("success", None) and game.directives("context").count("compact") > 1
    assert all(text in game.prompt() for text in ("Do the work", "has a 1", "Changed so far: a", "echo 29x"))
    assert (
        max(event.stream.prompt_tokens for event in game.of("assistant_message", role="planner")) < 0.8 * 4096
    )


def test_compaction_that_frees_too_little_pauses_and_the_turn_ends_plainly():
    game = play(*long_steps(30), window=4096, text="word " * 2000)
    assert game.directives("context").count("compact") == 1 and "notify" in game.directives("context")
    assert game.outcome == ("failed", "context_exhausted")


def test_a_long_request_leaves_room_for_fewer_steps_and_the_turn_goes_on():
    game = play(*long_steps(30), FINISH, window=8192, text="word " * 3000)
    assert game.outcome == ("success", None) and "notify" not in game.directives("context")


def test_a_pause_in_a_child_does_not_stop_its_parent_from_compacting():
    child = act("open_child_frame", goal="Look", context_summary="word " * 2000)
    back = act("return_to_parent", summary="Seen", findings=[])
    steps = long_steps(30)
    game = play(*steps[:2], child, *steps[2:6], back, *steps[6:], FINISH, window=4800)
    assert game.of("system_note", reason_code="compaction_paused", frame_id="f1")
    assert game.of("system_note", directive="compact", frame_id="f0")


def test_an_overflow_that_the_estimate_missed_is_compacted_away():
    steps = [*long_steps(3), say(ending="overflow"), FINISH]
    assert play(*steps).outcome == ("success", None)
    assert play(*steps, policies=without("context")).outcome == ("failed", "context_exhausted")


def test_a_paused_compaction_resumes_when_use_falls():
    game = Game(Table(long_steps(30)), window=4096, text="word " * 2000)
    while not game.of("system_note", reason_code="compaction_paused"):
        game.step()
    game.happen(Generated(reply=say(run("echo x").content, prompt_tokens=1000)))
    game.until("asking")
    assert game.of("system_note", reason_code="compaction_resumed") and not game.state.tally.paused_frames


def test_compaction_recites_the_working_memory():
    game = play(act("read_file", path="gone"), *long_steps(30), FINISH, window=4096)
    assert "Do not repeat:\n- read_file gone" in game.prompt()


def test_the_thresholds_are_settings():
    eager = Policies.model_validate(
        {"context": {"compact_at": 0.4}, "loop": {"repeats": 2, "read_only_steps": 3}}
    )
    assert len(play(run("echo x"), policies=eager).table.commands) == 2
    assert play(*long_steps(3), FINISH, policies=eager).directives("loop") == ["steer"]
    games = [play(*long_steps(12), FINISH, window=8192, policies=each) for each in (Policies(), eager)]
    assert ["compact" in game.directives("context") for game in games] == [False, True]


def test_more_repeats_than_the_window_holds_still_make_a_loop():
    game = play(run("echo x"), policies=Policies.model_validate({"loop": {"repeats": 9}}))
    assert game.outcome == ("blocked", "loop") and len(game.table.commands) == 9


def test_a_commit_with_no_contract_is_told_that_git_is_read_only():
    game = play(run("git commit -am done"), FINISH)
    assert game.oks == [False] and game.of("system_note", reason_code="git_write")


def test_an_aborted_request_is_no_empty_reply():
    game = play(say(ending="preempted"), FINISH)
    assert game.outcome == ("success", None) and not game.of("system_note", policy="quality")


def test_without_the_quality_policy_an_empty_reply_is_only_repaired():
    game = play(say(""), FINISH, policies=without("quality"))
    assert game.outcome == ("success", None) and game.directives("quality") == []
