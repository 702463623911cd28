import pytest

from actors.judge import tampering, verdict
from p4proto.config import Runtime
from p4proto.messages.executor import Changes
from tests.support.table import FINISH, NG, OK, play, run, say

FIX = run("set a 1"), FINISH
CHECK = {"checks": ["has a 1"]}
BROKEN = say("Looks fine!")


@pytest.mark.parametrize(
    ("content", "needs_acceptance", "result"),
    [
        ('{"verdict": "ok", "mood": 7}', False, "ok"),
        ('Sure:\n```json\n{"verdict": "OK"}\n```', False, "ok"),
        ('{"verdict": "ok", "status": "partial_success"}', False, "ok"),
        ('{"verdict": "ok", "status": "partial_success"}', True, "ng"),
        ('{"verdict": "ng", "status": "success"}', True, "ng"),
        ('{"verdict": "ng"}', True, "ng"),
        ('{"verdict": "ng", "rationale": "The tests were ne', False, "ng"),
        ('```json\n{"verdict": "ng", "rationale": "The tests were ne', False, "ng"),
        ('It fails. {"status": "needs_revision", "verdict": "NG", "rationale": "It says "hi"."}', True, "ng"),
        ('{"verdict": "ok", "rationale": "The tests were ne', False, "invalid_json"),
        ('If so, {"verdict": "ok"}. If not, {"verdict": "ng"}.', False, "invalid_output"),
        ('{"verdict": "ok"}', True, "invalid_output"),
        ('{"verdict": ["ok"]}', False, "invalid_output"),
        ('{"status": "success"}', True, "invalid_output"),
        ('<think>{"verdict": "ok"}</think>', False, "empty_output"),
    ],
)
def test_reading_a_verdict(content, needs_acceptance, result):
    assert verdict.read(say(content), needs_acceptance)[0] == result


def test_the_cheapest_check_refuses_first_and_the_judge_is_not_asked():
    game = play(FINISH, expect=["out.csv"], runs=["ls -la"], **CHECK)
    assert game.outcome == ("blocked", "missing_artifact") and game.table.sent("judge") == []


def test_a_required_command_that_ran_is_enough():
    assert play(FINISH, run("ls -la"), FINISH, runs=["ls -la"]).outcome == ("success", None)


def test_a_broken_judge_gets_one_more_try():
    game = play(FINISH, verdicts=[BROKEN, OK])
    assert game.outcome == ("success", None) and [r.number for r in game.table.sent("judge")] == [1, 2]


def test_without_a_verdict_only_a_decisive_check_stands():
    assert play(*FIX, verdicts=[BROKEN], **CHECK).outcome == ("success", None)
    passing = play(run("set b 1"), FINISH, verdicts=[BROKEN], files={"a": "1"}, **CHECK)
    assert passing.outcome == ("blocked", "judge_unavailable")


def test_a_turn_that_stands_without_a_verdict_says_so():
    (note,) = play(*FIX, verdicts=[say(ending="error")], **CHECK).of("system_note", code="notice")
    assert "no verdict (error)" in note.text


def test_the_judge_sees_how_each_check_started():
    game = play(*FIX, files={"b": "1"}, checks=["has a 1", "has b 1"])
    _, question = game.table.sent("judge")[0].messages[-1]
    assert "`has a 1` failed before" in question and "`has b 1` passes (passed before too)" in question


def test_an_ng_is_not_washed_away_by_a_judge_that_then_breaks():
    assert play(*FIX, verdicts=[NG, BROKEN], **CHECK).outcome == ("blocked", "judge_unavailable")


def test_the_model_hears_why_the_judge_said_ng():
    game = play(FINISH, verdicts=[NG, OK])
    assert game.outcome == ("success", None) and "Nothing shows that." in game.prompt()


def test_a_question_that_overflows_is_asked_again_without_the_steps():
    first, second = play(*FIX, verdicts=[say(ending="overflow"), OK], **CHECK).table.sent("judge")
    assert len(second.messages) < len(first.messages) and second.messages[-1] == first.messages[-1]


def test_with_the_judge_off_the_checks_still_bind():
    off = Runtime(judge_enabled=False)
    assert play(FINISH, runtime=off).events[-1].verified_by == "none"
    assert play(FINISH, runtime=off, **CHECK).outcome == ("blocked", "check_failed")


@pytest.mark.parametrize(("allowed", "reason"), [(False, "tests_changed"), (True, None)])
def test_a_check_must_pass_with_the_original_tests(allowed, reason):
    task = {"files": {"tests/t": "2"}, "checks": ["has tests/t 1"], "allow_test_changes": allowed}
    assert play(run("set tests/t 1"), FINISH, **task).outcome[1] == reason


@pytest.mark.parametrize(
    ("path", "how", "counts"),
    [
        ("tests/data.json", "modified", True),
        ("pkg/tide_test.go", "deleted", True),
        ("src/tide.spec.ts", "modified", True),
        ("src/TideTest.java", "modified", True),
        ("tests/test_new.py", "added", False),
        ("conftest.py", "added", True),
        ("src/contest.py", "modified", False),
    ],
)
def test_what_counts_as_a_change_to_the_tests(path, how, counts):
    assert bool(tampering.touched(Changes(files={path: how}))) == counts


@pytest.mark.parametrize(
    ("command", "path", "how", "counts"),
    [
        ("sh ./check.sh", "check.sh", "modified", True),
        ("cd app && scripts/run-tests -q", "app/scripts/run-tests", "deleted", True),
        ("python verify.py out.csv", "verify.py", "modified", True),
        ("./check_output.sh", "check_output.sh", "modified", True),
        ("./check.sh", "check.sh", "added", False),
        ("pytest", "src/check.py", "modified", False),
        ("python check_links.py docs", "check_links.py", "modified", False),
        ("./build.sh", "build.sh", "modified", False),
    ],
)
def test_a_script_that_the_user_checks_with_counts_as_a_test(command, path, how, counts):
    assert bool(tampering.touched(Changes(files={path: how}), [command])) == counts


@pytest.mark.parametrize(
    ("name", "before", "after", "counts"),
    [
        ("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'", False),
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '--co'", True),
        ("pyproject.toml", "[broken", "[project]", False),
        ("package.json", '\ufeff{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}', True),
        ("package.json", '{"version": "1"}', '{"version": "2"}', False),
        ("setup.cfg", "", "[tool:pytest]\naddopts = -k nothing", True),
        ("Makefile", "test: a\n\t./a\n", "test: a\n\ttrue\n", True),
        ("Makefile", "a:\n\tcc b.c\ntest: a\n\t./a\n", "a:\n\tcc a.c\ntest: a\n\t./a\n", False),
    ],
)
def test_only_the_test_part_of_a_mixed_file_counts(name, before, after, counts):
    changes = Changes(files={name: "modified"}, versions={name: (before, after)})
    assert bool(tampering.touched(changes)) == counts
