"""`p4 chat` on a real pseudo-terminal."""

import json
import subprocess
import threading
from contextlib import ExitStack

import pexpect
import pytest

from tests.support import scripted
from tests.support.driver import FINISH, P4_BIN, Nap, until
from tests.support.scripted import Reply, act

READY = "Say what to do"


class Chat:
    def __init__(self, p4, options, kind):
        environment = p4.env | {"TERM": kind, "NO_COLOR": ""}
        self.terminal = pexpect.spawn(
            P4_BIN,
            ["chat", *options],
            cwd=p4.project,
            env=environment,
            encoding="utf-8",
            dimensions=(40, 200),
        )
        self.terminal.delaybeforesend = None
        self.see(READY)

    def see(self, *texts):
        for text in texts:
            self.terminal.expect_exact(text)

    def press(self, keys, *answers):
        self.terminal.send(keys)
        self.see(*answers)

    def say(self, text, *answers):
        self.press(f"{text}\r", *answers)

    def leave(self, *last_words):
        self.press("\x04", *last_words, pexpect.EOF)
        return self.terminal.wait()


@pytest.fixture
def open_chat(p4):
    def start(*options, kind="xterm"):
        chat = Chat(p4, options, kind)
        opened.callback(chat.terminal.close, force=True)
        return chat

    with ExitStack() as opened:
        yield start


def requests(p4):
    return [turn["request"] for turn in reversed(p4.json("status")["turns"])]


def test_a_task_is_checked_shown_undone_and_applied(p4, server, open_chat):
    chat = open_chat()
    chat.say("/undo", "nothing to undo")
    chat.say("/check grep -q 窯 a.txt", "must pass")
    task = server.job(
        act("write_file", path="a.txt", content="窯\n"), act("finish", final_answer="書きました\x07")
    )
    chat.say(task, "書きました\\x07", "Verified by your check")
    chat.say("/diff", "+窯")
    chat.say("/undo", "Undid")
    assert p4.read("a.txt") is None
    chat.say("/apply", "Applied")
    assert p4.read("a.txt") == "窯\n" and chat.leave("p4 chat --session") == 0


def test_typing_steers_and_ctrl_c_stops_the_turn_but_not_the_chat(p4, server, open_chat):
    chat, naps = open_chat(), [Nap(), Nap()]
    chat.say(server.job(*(act("run_command", command=nap.command) for nap in naps)), "Running sleep")
    chat.say("Prefer metric units", "Steered")
    until(naps[0].pids)
    naps[0].end()
    until(naps[1].pids)
    assert "Prefer metric units" in server.requests[-1].text
    chat.press("\x03", "failed (cancelled)")
    assert not naps[1].pids()
    chat.say(server.job(act("run_command", command=naps[0].command)), naps[0].seconds)
    assert chat.leave("The turn goes on") == 0
    assert [turn["status"] for turn in p4.json("status")["turns"]] == ["running", "failed"]


def test_a_paste_is_one_message_and_history_outlives_the_chat(p4, server, open_chat):
    chat, task = open_chat(), server.job(FINISH, text="/etc/kiln is wrong\nsecond line")
    chat.say(f"\x1b[200~{task.replace(chr(10), chr(13))}\x1b[201~\\\rthird\x1b\rfourth", "success")
    chat.leave()
    chat = open_chat()
    chat.press("\x1b[A", "fourth")
    chat.say("", "success")
    assert requests(p4) == [f"{task}\nthird\nfourth"] * 2


def test_a_conversation_remembers_until_new_and_can_change_its_model(p4, server, open_chat):
    server.models.append("other:7b")
    chat = open_chat("--plain")
    chat.say("/help", "/model", "Ctrl-D")
    chat.say("/modle", "no command /modle")
    chat.say("/model absent:1b", "no model absent:1b")
    chat.say("/model other:7b", "Using other:7b")
    for name in ("HERON", "EGRET", "IBIS"):
        chat.say(server.job(Reply(f"A {name}.")), f"A {name}.", READY)
        if name == "EGRET":
            chat.say("/new", "new conversation")
    seen = [(request.body["model"], "HERON" in request.text) for request in server.requests]
    assert seen == [("other:7b", False), ("other:7b", True), ("other:7b", False)]


def test_an_answer_is_readable_while_it_streams(server, open_chat, monkeypatch):
    chat, waiting, seen = open_chat(), threading.Event(), threading.Event()
    send_whole = scripted.Handler.send

    def send_in_halves(handler, status, body, kind="application/json", missing=0):
        if "Opening" not in body:
            return send_whole(handler, status, body, kind, missing)
        waiting.wait(30)
        first, rest = body.split("\n", 1)
        send_whole(handler, status, f"{first}\n", kind, missing=len(rest))
        seen.wait(30)
        return handler.wfile.write(rest.encode())

    monkeypatch.setattr(scripted.Handler, "send", send_in_halves)
    answer = 'Opening "窯"\n' + "word " * 40 + "Closing"
    chat.say(server.job(act("finish", final_answer=answer)), "Ctrl-C")
    waiting.set()
    chat.see("窯")
    assert "tool_name" not in chat.terminal.before
    seen.set()
    chat.see("Closing", "success")


def test_a_dumb_terminal_gets_plain_lines_and_outlives_an_error_and_ctrl_c(server, open_chat):
    chat = open_chat(kind="dumb")
    chat.say("/modle", "no command")
    chat.say(server.job(act("run_command", command=Nap().command)), "Run sleep")
    chat.press("\x03", "cancelled")
    chat.say(server.job(FINISH), "success")
    assert "\x1b" not in chat.terminal.before and chat.leave() == 0


def test_lines_from_a_pipe_are_messages(p4, server):
    script = f"{server.job(FINISH)}\n\n/check test -e a.txt\n{server.job(FINISH)}\n"
    done = subprocess.run(
        [P4_BIN, "chat", "--json"], input=script, cwd=p4.project, env=p4.env, capture_output=True, text=True
    )
    reasons = [turn["reason"] for turn in json.loads(done.stdout)["turns"]]
    assert (reasons, done.returncode) == ([None, "check_failed"], 3)
