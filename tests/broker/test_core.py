import errno

import pytest

from broker import journal, presence
from broker.core import CLAIMS_BEFORE_ABANDONING, CLAIMS_BEFORE_CLOSING, Broker
from broker.index import Index
from broker.link import BROKER, Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.errors import UsageError
from p4proto.events import Finished, Operation, SystemNote
from p4proto.messages.runtime import Annotate, Append, Claim, Done, Enqueue, Forget, Mail, Post
from p4proto.paths import Root
from p4proto.task import Private, Ticket
from tests.support.table import make_task


class Desk:
    """Talks to a broker, and can replace it."""

    def __init__(self, folder):
        self.root, self.time = Root(folder), 0
        self.root.create()
        self.restart()

    def restart(self):
        self.sent = []
        self.link = Link(BROKER, 1, self.sent.append, lambda: self.time)
        self.broker = Broker(self.link, self.root, ["p1", "p2"], lambda: self.time)

    def ask(self, message):
        self.time += 1
        id = str(self.time)
        self.link.receive(Envelope(BROKER, "me", id, False, message.encode()))
        return next((Message.decode(each.body) for each in self.sent if each.id == id), None)

    def submit(self, turn_id, **task):
        ticket = Ticket(task=make_task(turn_id=turn_id, **task), private=Private(api_key="hush-4471"))
        return self.ask(Enqueue(ticket=ticket))

    def claim(self, planner, token="k"):
        assignment = self.ask(Claim(planner=planner, token=token))
        return assignment and assignment.ticket.task.turn_id

    def append(self, turn_id, event, token="k", after=2):
        events = [event.record() | {"turn_id": turn_id}]
        return self.ask(Append(turn_id=turn_id, token=token, after=after, events=events))

    def finish(self, turn_id):
        self.append(turn_id, Finished(status="success"))

    def turn(self, turn_id):
        return Index.for_reading(self.root).find(turn_id, "").turn


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_sessions_turns_run_in_order_and_others_beside_them(desk):
    for turn_id, session in [("a1", "a"), ("a2", "a"), ("b1", "b")]:
        desk.submit(turn_id, session=session)
    assert (desk.claim("p1"), desk.claim("p2")) == ("a1", "b1")
    desk.finish("a1")
    assert desk.claim("p1") == "a2"


def test_a_turn_in_place_has_its_project_to_itself_and_is_not_overtaken(desk):
    for turn_id in ("first", "alone", "last"):
        desk.submit(turn_id, session=turn_id, in_place=turn_id == "alone")
    assert (desk.claim("p1"), desk.claim("p2")) == ("first", None)
    desk.finish("first")
    assert desk.broker.queue.taken_by("p2").turn_id == "alone" and desk.claim("p1") is None


def test_a_replaced_planner_cannot_write(desk):
    desk.submit("t")
    desk.claim("p1", token="old")
    desk.claim("p1", token="new")
    assert desk.append("t", Operation(status="running"), token="old").error == "RefusedError"
    assert desk.append("t", Operation(status="running"), token="new") == Done()


def test_secrets_are_on_disk_only_while_the_turn_is_open(desk):
    def holders():
        return [f for f in desk.root.path.rglob("*") if f.is_file() and b"hush-4471" in f.read_bytes()]

    desk.submit("t")
    assert [(file.parent.name, file.stat().st_mode & 0o777) for file in holders()] == [("queue", 0o600)]
    desk.ask(Post(turn_id="t", mail=Mail(id="c", verb="cancel")))
    assert holders() == [] and desk.turn("t")["reason"] == "cancelled"


def test_a_turn_that_keeps_killing_planners_fails_and_the_queue_goes_on(desk):
    desk.submit("poison")
    desk.submit("next")
    for _ in range(CLAIMS_BEFORE_CLOSING):
        assert desk.ask(Claim(planner="p1", token="k")).mail == []
    for _ in range(CLAIMS_BEFORE_ABANDONING - CLAIMS_BEFORE_CLOSING):
        assert [mail.verb for mail in desk.ask(Claim(planner="p1", token="k")).mail] == ["crash"]
    assert desk.claim("p1") == "next" and desk.turn("poison")["reason"] == "crashed"


def test_a_full_disk_refuses_new_turns_and_holds_up_open_ones(desk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    desk.submit("t")
    desk.claim("p1")
    with monkeypatch.context() as patch:
        patch.setattr(journal, "append", full)
        assert "No space left" in desk.submit("refused").text
        assert desk.append("t", Finished(status="success")).error == "DiskFullError"
    desk.finish("t")
    assert desk.turn("t")["status"] == "success" and not len(desk.broker.queue)


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 99])
def test_the_index_is_a_cache(desk, damage):
    desk.submit("t")
    desk.claim("p1")
    desk.finish("t")
    desk.ask(Annotate(turn_id="t", event=SystemNote(code="applied").record()))
    before = desk.turn("t")
    desk.broker.store.index.close()
    desk.root.index.unlink() if damage is None else desk.root.index.write_bytes(damage)
    assert before["applied"] and desk.turn("t") == before
    desk.restart()
    assert desk.broker.store.turn("t") == before


def test_a_turn_is_found_by_a_unique_prefix_or_as_its_projects_latest(desk):
    for turn_id, project in [("ab1", "/x"), ("ab2", "/x"), ("cd3", "/y")]:
        desk.submit(turn_id, project=project)
    index = Index.for_reading(desk.root)
    assert [index.find(prefix, "/x").turn["turn_id"] for prefix in ("c", None)] == ["cd3", "ab2"]
    for prefix, cause in [("ab", "any of"), ("%", "no turn"), (None, "No turn has run")]:
        with pytest.raises(UsageError, match=cause):
            index.find(prefix, "/z")


def test_forgetting_spares_open_turns(desk):
    desk.submit("old", session="old")
    desk.submit("open", session="open")
    desk.claim("p1")
    desk.finish("old")
    desk.ask(Forget(sessions=["old", "open", "..", ""]))
    assert [folder.name for folder in desk.root.sessions.iterdir()] == ["open"]
    assert desk.broker.store.turn("old") is None


def test_a_ticket_that_could_not_be_stored_leaves_the_runtime_idle(desk, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(journal.os, "fsync", full)
    assert "No space left" in desk.submit("refused").text and presence.is_idle(desk.root)


def test_a_broker_that_cannot_make_its_index_works_without_it(desk):
    desk.root.index = desk.root.state / "missing" / "index.sqlite"
    desk.restart()
    desk.submit("t")
    desk.claim("p1")
    desk.finish("t")
    assert desk.turn("t")["status"] == desk.broker.store.turn("t")["status"] == "success"
