import pytest

from p4proto.messages.runtime import Mail
from tests.support.table import FINISH, Game, Table, act, play, run

OPEN = act("open_child_frame", goal="Look around", context_summary="Nothing yet")
RETURN = act("return_to_parent", summary="Seen", findings=["a heron"])


def test_a_child_starts_from_the_opening_and_not_from_its_parents_steps():
    game = play(run("echo parent-only"), OPEN, run("echo child-only"), RETURN, FINISH)
    assert "parent-only" not in game.prompt(3) and "Do the work" in game.prompt(3)
    assert "child-only" not in game.prompt(4) and "a heron" in game.prompt(4)
    assert [call.tool_name for call in game.of("tool_call")] == ["run_command", "run_command", "finish"]


def test_a_child_is_returned_with_its_memory_after_fifteen_steps():
    game = play(OPEN, *(run(f"echo n{n}") for n in range(15)), FINISH)
    (returned,) = game.of("frame_returned")
    assert returned.forced and returned.frame.steps == 15
    assert game.outcome == ("success", None) and "echo n14" in game.prompt()


def test_the_root_cannot_return():
    game = play(RETURN, FINISH)
    assert game.of("system_note", reason_code="no_parent") and not game.of("frame_returned")


def test_give_up_works_in_a_child():
    assert play(OPEN, act("give_up", reason="No.")).outcome == ("blocked", "gave_up")


def test_a_steer_that_a_child_heard_reaches_the_parent():
    game = Game(Table([OPEN, run("echo x"), RETURN, FINISH])).until("acting")
    game.happen(Mail(id="m", verb="steer", text="Use metres"))
    assert "Use metres" in game.until("ended").prompt()


@pytest.mark.parametrize("frame", ["parent", "child"])
def test_a_steer_whose_words_the_prompt_has_anyway_reaches_the_parent_once(frame):
    steps = [OPEN, run("echo x")] if frame == "child" else [run("echo x"), OPEN]
    game = Game(Table([*steps, RETURN, FINISH])).until("acting")
    game.happen(Mail(id="m", verb="steer", text="finish"))
    assert game.until("ended").prompt().count("The user adds: finish") == 1


def test_the_root_is_stopped_when_nothing_new_comes():
    game = play(*(run(f"echo {n} same") for n in range(40)))
    assert game.outcome == ("blocked", "step_limit") and game.events[-1].steps == 16


def test_working_memory_follows_results():
    game = play(run("has a 1"), act("read_file", path="gone"), act("give_up", reason="No."))
    memory = game.events[-1].frame.memory
    assert memory.unresolved_questions == ["Why does run_command has a 1 fail?"]
    assert (memory.current_focus, memory.avoid_repeating) == ("gone", ["read_file gone"])
