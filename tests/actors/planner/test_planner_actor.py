from actors.planner.actor import Turn
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.messages.executor import Close, Closed
from p4proto.messages.runtime import Assignment, Done, Failure, Mail
from p4proto.task import Ticket
from tests.support.table import Game, Table, run


def test_a_cancel_stops_the_command_while_the_log_cannot_be_written():
    game = Game(Table([run("fill the disk")])).until("acting")
    events = [event.record() for event in game.events]
    given = Assignment(ticket=Ticket(task=game.task), events=events, mail=[], history=[])
    sent, clock = [], [0]
    link = Link("planner-1", 1, sent.append, lambda: clock[0])

    def answer(to, message):
        question = next(each for each in reversed(sent) if each.to == to and each.id)
        link.receive(Envelope(link.name, to, question.id, True, message.encode()))

    turn = Turn(link, given, "token", lambda: 0, on_over=lambda: None)
    turn.resume([])
    turn.handle(Mail(id="cancel", verb="cancel"))
    answer("broker", Failure(error="DiskFullError", text="The disk is full."))
    last = Message.decode([each for each in sent if each.to == "executor-1"][-1].body)
    assert isinstance(last, Close) and not last.land

    clock[0] += 1
    link.run_due()
    answer("broker", Done())
    answer("executor-1", Closed())
    assert turn.state.phase == "ended"
