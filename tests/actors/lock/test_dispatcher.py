"""The line, the lease and the connections, together."""

import fcntl
import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from actors.lock.job import Job
from actors.lock.lease import lease_path
from p4proto.messages.lock import ShowLine
from p4proto.messages.runtime import Release
from p4proto.task import Endpoint
from tests.actors.lock.harness import Bench, held, ollama_stream, recorded


def turns(stub):
    return [seen.headers["X-P4-Turn"] for seen in stub.chats]


def is_free(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def test_the_lease_is_held_only_during_a_request(lock, stub):
    stub.replies = [page := held()]
    answer = lock.send(lock.request())
    assert not is_free(lock.lock_path)
    assert json.loads(Path(lock.lock_path).read_text())["pid"] == os.getpid()
    page.gate.set()
    lock.until(answer)
    assert is_free(lock.lock_path)


def test_the_lease_is_free_between_retries(lock, stub):
    stub.replies = [recorded("error-503-queue"), ollama_stream("ok")]
    first = lock.send(lock.request("a"))
    assert lock.generate(turn_id="b").content == "ok"
    assert is_free(lock.lock_path) and not first()


def test_a_dead_holders_lease_frees_itself_and_a_strangers_file_is_not_written(lock, stub):
    Path(lock.lock_path).write_text("mine")
    hold = (
        "import fcntl, sys; f = open(sys.argv[1]); fcntl.flock(f, fcntl.LOCK_EX); print(flush=True); input()"
    )
    command = [sys.executable, "-c", hold, lock.lock_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        answer = lock.send(lock.request())
        lock.advance(3)
        assert lock.said("waiting") == ["another P4 root is using the model"] and not stub.chats
        holder.kill()
    assert lock.until(answer, tick=0.02).reply.stream.lock_seconds >= 3
    assert Path(lock.lock_path).read_text() == "mine"


def test_one_server_has_one_lease_under_any_of_its_loopback_names():
    hosts = ["localhost:1", "127.0.0.1:1", "[::1]:1", "localhost:2", "box:1"]
    paths = [lease_path(Endpoint(api="ollama", url=f"http://{host}")) for host in hosts]
    assert len(set(paths[:3])) == 1 and len(set(paths)) == 3


def test_a_conversation_stays_first_until_it_pauses_or_is_released(lock, stub):
    lock.generate(turn_id="a")
    second, third = lock.send(lock.request("b")), lock.send(lock.request("c"))
    lock.generate(turn_id="a", role="judge")
    assert [place.turn_id for place in lock.ask(ShowLine()).waiting] == ["b", "c"]
    lock.ask(Release(turn_id="a"))
    lock.until(second)
    lock.until(third, tick=0.1)
    assert turns(stub) == ["a", "a", "b", "c"]


def test_a_silent_wait_is_explained_once_for_each_cause(lock, stub):
    stub.replies = [held()]
    lock.send(lock.request("a"))
    lock.send(lock.request("b"))
    lock.advance(0.1)
    assert not lock.live
    lock.advance(1)
    lock.send(lock.request("c", "observer"))
    lock.advance(1)
    assert [(live.turn_id, live.text) for live in lock.live] == [
        ("a", "the server is loading smol or reading the prompt"),
        ("b", "in line behind another turn"),
    ]


def test_release_hangs_up_on_a_reused_connection_before_its_headers(lock, stub):
    stub.replies = [ollama_stream("ok"), held(), ollama_stream("ok")]
    lock.generate()
    running, waiting = lock.send(lock.request()), lock.send(lock.request(role="judge"))
    comment = lock.send(lock.request(role="observer"))
    lock.until(lambda: len(stub.chats) == 2)
    lock.ask(Release(turn_id="a"))
    assert running().reply.stream.ending == waiting().reply.stream.ending == "preempted"
    assert stub.chats[1].hung_up.wait(10)
    assert lock.until(comment).reply.content == "ok" and len(stub.chats) == 3


def test_release_ends_the_retries(lock, stub):
    stub.replies = [recorded("error-503-queue")]
    answer = lock.send(lock.request())
    lock.until(lambda: lock.ask(ShowLine()).waiting)
    lock.ask(Release(turn_id="a"))
    lock.advance(60)
    assert answer().reply.stream.ending == "preempted" and not lock.ask(ShowLine()).holding


def test_the_observer_is_cut_off_by_this_root_or_another(lock, other_root, stub):
    for wanting in (lock, other_root):
        stub.replies, before = [held(), ollama_stream("ok")], len(stub.chats)
        comment = lock.send(lock.request(role="observer"))
        lock.until(lambda before=before: len(stub.chats) > before, tick=0.1)
        answer = wanting.send(wanting.request("b"))
        assert lock.until(answer, tick=0.02, beside=other_root).reply.content == "ok"
        assert comment().reply.stream.ending == "preempted" and stub.chats[before].hung_up.wait(10)


def test_another_root_waits_out_a_conversation_but_not_for_ever(tmp_path, stub, monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "time", lambda: now)
    first, second = (Bench(tmp_path, stub.url, clock=time.time) for _ in range(2))
    first.generate(turn_id="a")
    asked = {first: first.send(first.request("a")), second: second.send(second.request("b"))}
    while now < 18:
        now += 0.05
        for root, turn in ((first, "a"), (second, "b")):
            root.until(lambda root=root: not root.ask(ShowLine()).holding)
            if asked[root]():
                asked[root] = root.send(root.request(turn))
    order = "".join(turns(stub))
    assert order.count("ab") + order.count("ba") in (2, 3) and order.count("b") > len(order) / 4


def test_slots_bound_the_requests_of_all_roots_together(lock, other_root, stub):
    stub.replies = [page := held()]
    roots = [lock] * 3 + [other_root] * 5
    answers = [root.send(root.request(f"t{n}", slots=4)) for n, root in enumerate(roots)]
    assert [len(root.ask(ShowLine()).holding) for root in (lock, other_root)] == [3, 1]
    page.gate.set()
    lock.until(lambda: all(answer() for answer in answers), tick=0.02, beside=other_root)


def test_finished_turns_leave_nothing_behind(lock, stub):
    for number in range(50):
        lock.generate(turn_id=f"gone{number}", tick=1)
    lock.advance(60)
    gc.collect()
    jobs = [each for each in gc.get_objects() if type(each) is Job]
    assert len([job for job in jobs if job.request.turn_id.startswith("gone")]) <= 1


def test_a_turns_next_request_drops_the_comment_that_waits_on_its_older_prompt(lock, stub):
    stub.replies = [page := held(), ollama_stream("next")]
    lock.send(lock.request("other"))
    comment = lock.send(lock.request("a", "observer"))
    step = lock.send(lock.request("a"))
    assert comment()
    page.gate.set()
    lock.until(step, tick=0.1)
    assert turns(stub) == ["other", "a"]
