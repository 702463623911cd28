"""What holds for every turn, whatever the model, the judge and the user do."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from actors.common.frames import prompt_of
from actors.planner.state import TurnState
from p4proto.codec import json_line
from p4proto.config import Policies, Runtime
from p4proto.events import read_event
from p4proto.messages.runtime import Mail
from tests.support.table import FINISH, NG, OK, Game, Table, act, contract, run, say

paths, values = st.sampled_from(["a", "b", "NOTES.md", "tests/t"]), st.sampled_from("12")
checks = st.builds("has {} {}".format, paths, values)
actions = st.one_of(
    st.just(FINISH),
    st.builds(lambda path, text: act("write_file", path=path, content=text), paths, values),
    st.builds(run, st.builds("set {} {}".format, paths, values) | checks),
    st.builds(lambda n: run(f"echo {n}{'x' * 900}"), st.integers(0, 9)),
    st.builds(contract, checks),
    st.builds(lambda path: act("read_file", path=path), paths),
    st.sampled_from(
        [
            act("open_child_frame", goal="Look", context_summary="-"),
            act("return_to_parent", summary="Seen", findings=[]),
            act("run_command"),
            say(""),
            say("I am done."),
            say("aaa", ending="runaway"),
            say(ending="overflow"),
            say(run("set cut off").content[:-2], done_reason="length"),
        ]
    ),
)
switches = st.dictionaries(
    st.sampled_from(sorted(Policies.model_fields)), st.just({"enabled": False}), max_size=2
)
turns = st.fixed_dictionaries(
    {
        "replies": st.lists(actions, min_size=1, max_size=25),
        "finishes": st.booleans(),
        "verdicts": st.lists(
            st.sampled_from([OK, OK, NG, say("Fine."), say(ending="error")]), min_size=1, max_size=4
        ),
        "checks": st.lists(checks, max_size=2, unique=True),
        "policies": switches.map(Policies.model_validate),
        "window": st.sampled_from([2048, 32768]),
        "steers": st.sets(st.integers(0, 30), max_size=2),
    }
)


def played(replies, finishes, verdicts, steers, **task):
    table = Table(replies + [FINISH] * finishes, verdicts, files={"a": "2", "tests/t": "2"})
    game = Game(table, runtime=Runtime(max_steps=40), **task)
    for moment in range(1000):
        if game.state.phase == "ended":
            return game
        if moment in steers:
            game.happen(Mail(id=str(moment), verb="steer", text=f"Mind {moment}"))
        game.step()
    raise AssertionError("the turn does not end")


@settings(max_examples=300)
@given(turns)
def test_a_turn_ends_and_success_means_that_every_check_passes_on_the_final_files(turn):
    game = played(**turn)
    end, table = game.events[-1], game.table
    assert len(game.of("finish")) == 1 and "cut" not in table.files
    assert table.landed == (end.status == "success")
    if end.status == "success":
        assert {check.command for check in end.contract} >= set(turn["checks"])
        for _, path, text in (check.command.split() for check in end.contract):
            assert table.files.get(path) == text
        assert game.of("system_note", code="verdict")[-1].reason_code != "ng"


@settings(max_examples=150)
@given(turns)
def test_a_frames_prompt_only_grows_between_compactions(turn):
    game, last = played(**turn), {}
    requests = iter(game.table.sent())
    for event in game.events:
        if event.type == "system_note" and event.directive == "compact":
            del last[event.frame_id]
        elif event.type == "assistant_message" and event.role == "planner":
            before, now = last.get(event.frame_id, []), next(requests).messages
            assert now[: len(before)] == before
            last[event.frame_id] = now
        elif event.type == "frame_opened":
            last[event.frame_id] = []


@settings(max_examples=150)
@given(turns)
def test_the_log_gives_the_live_state_and_every_prompt(turn):
    game = played(**turn)
    stored = [read_event(json.loads(json_line(event.record()))) for event in game.events]
    assert TurnState.of(game.task, stored) == game.state
    for request in game.table.requests:
        assert prompt_of(stored, request.role, request.number) == request.messages
    calls = [call for call in game.of("tool_call") if call.tool_name not in ("finish", "give_up")]
    assert len(calls) == len(game.oks)
