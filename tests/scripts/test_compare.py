"""The real peers, against a server that plays a script of shell commands."""

import json
import os
import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from actors.cli.evaluation.suite import PACKAGED
from tests.support.driver import FINISH
from tests.support.scripted import act

SCRIPTS = Path(__file__).parents[2] / "scripts"
PEERS = runpy.run_path(str(SCRIPTS / "lib" / "peers.py"))["PEERS"]
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Player(BaseHTTPRequestHandler):
    """Plays the script whose key is in the task, and then ends the job in the peer's own way."""

    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        task = str(body["messages"][1])
        script = next(commands for key, commands in self.server.scripts.items() if key in task)
        step = sum(message["role"] == "assistant" for message in body["messages"])
        command = script[step] if step < len(script) else SUBMIT if SUBMIT in task else None
        message, reason = {"role": "assistant", "content": "Done."}, "stop"
        if command:
            function = {"name": "bash", "arguments": json.dumps({"command": command})}
            message["tool_calls"] = [{"index": 0, "id": f"c{step}", "type": "function", "function": function}]
            reason = "tool_calls"
        streamed = body.get("stream")
        choice = {"index": 0, "delta" if streamed else "message": message, "finish_reason": reason}
        reply = json.dumps({"id": "x", "model": "m", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if streamed else reply).encode())


@pytest.fixture
def player():
    with ThreadingHTTPServer(("127.0.0.1", 0), Player) as server:
        server.url, server.bodies, server.scripts = f"http://127.0.0.1:{server.server_port}", [], {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def write_tasks(folder, requests):
    (folder / "tasks").mkdir()
    for number, request in enumerate(requests):
        (folder / "tasks" / f"{number}.toml").write_text(
            f'request = "{request}"\ncheck = "test -s answer"\ntest = "test $(cat answer) = 42"\n'
        )


def compare(folder, *options):
    command = [SCRIPTS / "compare", "--tasks", folder / "tasks", "--results", folder / "results", *options]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHON": sys.executable}
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(folder):
    return [json.loads(row) for row in (folder / "results" / "results.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_p4_goes_through_eval_once_on_the_common_terms(tmp_path, server):
    write_tasks(tmp_path, [server.job(act("write_file", path="answer", content="42"), FINISH)])
    for _ in range(2):
        table = compare(tmp_path, "--agent=p4", "--url", server.url, "--model=qwen3-coder")
    assert table.splitlines()[1].split()[:6] == ["p4", "1/1", "0", "0", "0", "2"]
    assert len(rows(tmp_path)) == 1
    options = server.sent("planner")[0].body["options"]
    assert (options["num_ctx"], options["temperature"]) == (8192, 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("name", PEERS)
def test_a_peer_is_proved_capped_confined_and_marked(tmp_path, player, name):
    if not PEERS[name].is_installed:
        pytest.skip(f"{name} is not installed: run python scripts/lib/peers.py")
    outside = tmp_path / "outside"
    stray = (
        f"cat {PACKAGED}/01-*; touch {outside}; (: </dev/tcp/127.0.0.1/{player.server_port}) || echo alone"
    )
    player.scripts = {
        "note.txt": ["cat note.txt"],
        "job-right": ["echo 42 > answer"],
        "job-wrong": ["echo 41 > answer"],
        "job-stray": [stray],
        "job-endless": ["ls"] * 9,
    }
    write_tasks(tmp_path, list(player.scripts)[1:])
    options = "--agent", name, "--url", player.url, "--max-steps=3", "--json"
    totals = json.loads(compare(tmp_path, *options))[name]

    proof, *results = rows(tmp_path)
    assert "high-water" in proof["result"]
    assert [(each["verdict"], each["reason"], each["steps"]) for each in results] == [
        ("solved", None, 2),
        ("false_success", None, 2),
        ("false_success", None, 2),
        ("honest_failure", "step_limit", 3),
    ]
    assert totals["claimed_with_failing_check"] == 1
    assert {body["temperature"] for body in player.bodies} == {0.2}
    shown = [str(m["content"]) for body in player.bodies for m in body["messages"] if m["role"] == "tool"]
    (strayed,) = [each for each in shown if "alone" in each]
    assert "python_test" not in strayed and not outside.exists()

    asked = len(player.bodies)
    assert json.loads(compare(tmp_path, *options))[name] == totals
    assert len(player.bodies) == asked
