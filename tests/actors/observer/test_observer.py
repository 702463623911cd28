from actors.observer.actor import Observer
from actors.planner.remarks import remarks
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.config import Runtime
from p4proto.messages.lock import Generated
from p4proto.messages.observer import Happened
from tests.support.table import FINISH, make_task, play, run, say

OBSERVED = Runtime(observer_enabled=True)


class Booth:
    """Plays the planner and the lock actor to an observer."""

    def __init__(self):
        self.sent = []
        self.link = Link("observer", 1, self.sent.append, lambda: 0)
        Observer(self.link)

    @property
    def latest(self):
        return Message.decode(self.sent[-1].body)

    def hear(self, step):
        task, prompt = make_task(language="zh"), [("user", f"up to {step}")]
        news = Happened(
            task=task, what="tool_result", excerpt="x", step=step, earlier=step - 1, prompt=prompt
        )
        self.link.receive(Envelope("observer", "planner-1", "", False, news.encode()))

    def answer(self, reply):
        self.link.receive(
            Envelope("observer", "lock", self.sent[-1].id, True, Generated(reply=reply).encode())
        )


def test_it_hears_of_issues_results_and_refusals_but_not_of_steps_with_no_output():
    game = play(say(""), say("Hmm."), run("echo x"), FINISH, checks=["has a 1"], runtime=OBSERVED)
    heard = [(each.earlier, each.what) for each in remarks(game.state, game.events, None)]
    assert heard == list(enumerate(["parse_issue", "tool_result", *["blocked_finish"] * 3]))


def test_a_question_that_was_cut_off_is_asked_again_on_the_latest_prompt():
    booth = Booth()
    booth.hear(1)
    booth.hear(2)
    booth.answer(say(ending="preempted"))
    prompt, (_, question) = booth.latest.messages
    assert prompt == ("user", "up to 2") and "step 1" in question and "Chinese" in question
    booth.answer(say("<think>Hm.</think>好。"))
    note = Message.decode(booth.sent[-2].body).event
    assert (note["type"], note["step"], note["text"]) == ("observer_note", 1, "好。")


def test_only_a_request_that_reached_the_server_uses_up_a_number():
    booth = Booth()
    booth.hear(1)
    booth.answer(say(ending="preempted", attempts=0))
    assert booth.latest.number == 1
    booth.answer(say(ending="preempted", attempts=1))
    assert booth.latest.number == 2


def test_a_successor_numbers_on_from_the_earlier_comments():
    booth = Booth()
    booth.hear(4)
    assert booth.latest.number == 4


def test_it_hears_of_a_plain_reply_and_of_nothing_while_it_is_off():
    on, off = (play(say("Hello."), plain=True, runtime=each) for each in (OBSERVED, Runtime()))
    assert [each.what for each in remarks(on.state, on.events, None)] == ["plain_reply"]
    assert list(remarks(off.state, off.events, None)) == []
