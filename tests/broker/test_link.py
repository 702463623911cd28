from broker.link import MAX_PEER_DEATHS, RESEND_SECONDS, Link
from p4proto.codec import Envelope
from p4proto.errors import UsageError, error_named
from p4proto.messages.runtime import Done, Failure, PeerUp, Stay


class Pair:
    def __init__(self):
        self.now, self.wire, self.answers = 0, [], []
        self.links = {name: Link(name, 1, self.wire.append, lambda: self.now) for name in "ab"}
        self.asker, self.server = self.links.values()

    def ask(self):
        self.asker.ask("b", Stay(), self.answers.append)

    def deliver(self):
        while self.wire:
            envelope = self.wire.pop(0)
            self.links[envelope.to].receive(envelope)

    def wait(self):
        self.now += RESEND_SECONDS
        self.asker.run_due()


def test_a_request_is_served_once_however_often_it_and_its_answer_are_lost():
    pair, served = Pair(), []
    pair.server.serve(Stay, lambda _, respond: served.append(respond))
    pair.ask()
    pair.wire.clear()
    for _ in range(2):
        pair.wait()
        pair.deliver()
    served[0](Done())
    pair.wire.clear()
    pair.wait()
    pair.deliver()
    assert (len(served), pair.answers) == (1, [Done()])


def test_an_error_in_a_handler_is_the_answer():
    def refuse(*_):
        raise UsageError("Not so.")

    pair = Pair()
    pair.server.serve(Stay, refuse)
    pair.ask()
    pair.deliver()
    failure = pair.answers[0]
    assert isinstance(error_named(failure.error, failure.text), UsageError) and failure.text == "Not so."


def test_a_request_is_repeated_for_each_successor_until_it_has_outlived_too_many():
    pair = Pair()
    pair.ask()
    for pid in range(MAX_PEER_DEATHS):
        assert not pair.answers
        pair.asker.receive(Envelope("a", "broker", "", False, PeerUp(name="b", pid=pid).encode()))
    assert len(pair.wire) == MAX_PEER_DEATHS and isinstance(pair.answers[0], Failure)
