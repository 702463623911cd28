"""What the config, the options and the submitting client put in a turn's requests, and what stays out."""

import pytest

from tests.support.driver import FINISH, outcome, until
from tests.support.scripted import Reply, Server, act

DEFAULTS = ["gemma4:26b", "glm-4.7-flash", "qwen3-coder", "devstral"]
LOOK = act("list_files")


def asked(request):
    return request.body["model"], request.body["options"]["num_predict"]


def test_each_role_has_its_model_and_budget(p4, server):
    server.models = DEFAULTS
    p4.run(server.job(FINISH, text="Why is the tide late?"))
    p4("wait", p4.json("chat", "--plain", "--message", server.job(Reply("Hello.")))["turn_id"])
    p4.run(server.job(FINISH, text="Fix the tide table"))
    p4.run(server.job(FINISH, text="Run the tests"))
    p4.run(server.job(FINISH, text="Run the tests"), "--role", "fast")
    expected = list(zip(DEFAULTS, [1024, 384, 2048, 2048], strict=True))
    assert [asked(request) for request in server.sent("planner")] == [*expected, expected[1]]


def test_the_config_is_read_for_each_turn_but_workers_at_the_start(p4, server):
    p4.configure("[runtime]\nworkers = 1\n")
    p4.run(server.job(FINISH))
    pids = p4.pids()
    p4.configure("[runtime]\nworkers = 3\n[roles.coding]\nbudget = 555\ntemperature = 0.25\n")
    p4.run(server.job(FINISH))
    options = [request.body["options"] for request in server.sent("planner")]
    assert [(each["num_predict"], each.get("temperature")) for each in options] == [(2048, None), (555, 0.25)]
    assert p4.pids() == pids and len(p4.pids("planner")) == 1


@pytest.mark.parametrize(
    ("names", "models"), [("", ["own", "own"]), ('judge = "stern"\nobserver = "chatty"', ["stern", "chatty"])]
)
def test_the_judge_and_the_observer_have_the_turns_model_unless_given_their_own(p4, server, names, models):
    server.models += ["own", "stern", "chatty"]
    p4.configure(f"[runtime]\nobserver_enabled = true\n[models]\n{names}\n")
    p4.run(server.job(LOOK, FINISH), "--model", "own")
    until(lambda: server.sent("observer"))
    assert [server.sent(role)[0].body["model"] for role in ("judge", "observer")] == models


def test_a_turn_has_the_server_and_environment_of_its_own_client(p4, server):
    p4.env["TZ"] = "Asia/Tokyo"
    p4("up")
    with Server() as other:
        try:
            p4.env |= {"OLLAMA_HOST": other.url, "TZ": "Europe/Oslo"}
            turn = p4.run(other.job(act("run_command", command="echo $TZ"), FINISH))
        finally:
            other.shutdown()
    assert "Europe/Oslo" in p4.events(turn, "tool_result")[0]["output"] and server.requests == []


def test_a_prompt_has_what_belongs_to_its_project_and_session_and_no_more(p4, server, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    p4.write("AGENTS.md", "Count in FATHOMS.\n")
    p4("set-goal", "--text", "Keep the BUOYS")
    p4.run(server.job(act("finish", final_answer="A HERON."), text="Name a BIRD"), "--session", "s")

    def known(*options):
        p4.run(server.job(FINISH), *options)
        prompt = server.sent("planner")[-1].text
        return [word for word in ("FATHOMS", "BUOYS", "BIRD", "HERON") if word in prompt]

    assert known("--session", "s") == ["FATHOMS", "BUOYS", "BIRD", "HERON"]
    assert known() == ["FATHOMS", "BUOYS"]
    assert known("--session", "s", "--project", elsewhere) == []


def test_the_command_timeout_binds_checks_too(p4, server):
    p4.configure("[runtime]\ncommand_timeout_seconds = 0.2\n")
    turn = p4.run(server.job(FINISH), "--check", "sleep 45 && test -d .")
    assert outcome(turn) == ("blocked", "check_failed", 3) and turn["checks"][0]["exit_code"] == 124


def test_changed_tests_can_be_allowed(p4, server):
    p4.write("tests/test_a.sh", "false\n")
    task = server.job(act("run_command", command="echo true > tests/test_a.sh"), FINISH)
    assert p4.run(task, "--check", "sh tests/test_a.sh", "--allow-test-changes")["status"] == "success"


@pytest.mark.parametrize(("config", "options"), [("", ["--no-sandbox"]), ("[runtime]\nsandbox = false", [])])
def test_with_the_sandbox_off_a_turn_works_in_place_and_says_so(p4, server, config, options):
    p4.configure(config)
    task = server.job(act("write_file", path="a.md", content="x"), act("give_up", reason="No."))
    assert "sandbox is off" in p4("run", task, *options).stderr and p4.read("a.md") == "x"
    assert p4("undo").returncode == 0 and p4.read("a.md") is None
