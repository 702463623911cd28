"""The observer and the dashboard's front door."""

import http.client
import re
import signal
from urllib.parse import urlsplit

from tests.support.driver import FINISH, kill, until
from tests.support.scripted import Reply, act

OBSERVED = '[runtime]\nobserver_enabled = true\nobserver_language = "ja"\n'
STEPS = [Reply("Hmm."), *(act("run_command", command=f"echo {n}; sleep 0.2") for n in range(5)), FINISH]


def test_the_observer_comments_and_the_model_never_reads_it(p4, server):
    p4.configure(OBSERVED)
    server.observer_reply = Reply("応答にJSONがありませんでした。")
    turn = p4.run(server.job(*STEPS), "--session", "s")
    until(lambda: any("応答にJSON" in note["text"] for note in p4.events(turn, "observer_note")))
    assert p4.run(server.job(FINISH), "--session", "s")["status"] == "success"
    assert all("応答にJSON" not in r.text for r in server.sent("planner"))
    assert any(re.search("Japanese|日本語", r.text) for r in server.sent("observer"))
    assert server.sent("observer")[0].number == 1


def test_a_slow_or_frozen_observer_delays_nothing(p4, server):
    p4.configure(OBSERVED)
    server.observer_reply = Reply("遅い。", delay=40)
    p4("up")
    assert p4.run(server.job(*STEPS), timeout=10)["status"] == "success"
    until(lambda: server.sent("observer"))
    observer = p4.pids("observer")
    kill(observer, signal.SIGSTOP)
    try:
        assert p4.run(server.job(*STEPS), timeout=10)["status"] == "success"
    finally:
        kill(observer, signal.SIGCONT)


def test_the_dashboard_admits_only_its_own_address(p4, server):
    url = urlsplit(p4.json("dashboard", "--port", 0)["url"])

    def status(target, **headers):
        connection = http.client.HTTPConnection(url.hostname, url.port, timeout=10)
        connection.request("GET", target, headers=headers)
        return connection.getresponse().status

    with_token = f"{url.path}?{url.query}"
    assert url.hostname == "127.0.0.1" and status(with_token) < 400
    assert status("/") in (401, 403)
    assert status(with_token, Host="elsewhere.example") >= 400
    assert len(p4.pids("dashboard")) == 1
