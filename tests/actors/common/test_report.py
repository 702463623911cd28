import json

from actors.common.report import Report
from tests.support.table import FINISH, act, play, run, say


def report_of(*replies, **task):
    return Report(event.record() for event in play(*replies, **task).events)


def test_evidence_from_before_the_last_change_is_void():
    report = report_of(
        run("set a 1"), run("has a 1"), run("set b 1"), act("give_up", reason="No."), checks=["has a 1"]
    )
    (condition,) = report.accounts()["conditions"]
    assert (condition["standing"], condition["step"], condition["decisive"]) == ("void", 2, False)
    assert report.figures()["verification_pending"]
    kinds = [entry["kind"] for entry in report.accounts()["entries"]]
    assert kinds == ["contract", "check", "call", "change", "call", "call", "change"]


def test_the_figures_add_up():
    slow = say(run("set a 1").content + " Done.", prompt_seconds=2, generation_seconds=3, output_tokens=9)
    report = report_of(say("Hmm."), FINISH, slow, run("has b 1"), FINISH, checks=["has a 1"])
    figures = json.loads(json.dumps(report.figures()))
    assert (figures["seconds"]["prompt"], figures["seconds"]["generation"], figures["tokens"]["output"]) == (
        2,
        3,
        9,
    )
    assert figures["requests"] == {"planner": 5, "judge": 1}
    assert (figures["calls"], figures["errors"]) == ({"run_command": 2}, {"run_command": 1})
    assert figures["parse_issues"] == {"missing_json_object": 1}
    assert figures["recoveries"] == {"json_extraneous_text_recovered": 1}
    assert figures["interventions"] == {"completion": {"steer:check_failed": 1}}
    assert report.accounts()["conditions"][0]["decisive"] and not figures["verification_pending"]
    assert report.inner_state()["last_parse_issue"]["content"] == "Hmm."


def test_the_figures_have_the_waits_the_peak_and_the_compactions():
    steps = [say(run(f"echo {n}{'x' * 600}").content, lock_seconds=1) for n in range(20)]
    game = play(run("set a.md 1"), *steps, FINISH, window=4096)
    figures = Report(event.record() for event in game.events).figures()
    sizes = [reply.stream.prompt_tokens for reply in game.of("assistant_message", role="planner")]
    assert figures["context_peak"] == max(sizes) > sizes[-1]
    assert figures["compactions"] == game.directives("context").count("compact") > 0
    assert (figures["model"], figures["changed_files"]) == ("toy", ["a.md"])
    assert (figures["seconds"]["queue"], figures["seconds"]["lock"]) == (2, 20)
