from actors.observer.actor import Observer
from actors.planner.remarks import remarks
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.messages.lock import Generated
from p4proto.messages.observer import Happened
from tests.support.table import FINISH, make_task, play, run, say


def test_it_hears_of_issues_results_and_refusals_but_not_of_steps_with_no_output():
    game = play(say(""), say("Hmm."), run("echo x"), FINISH, checks=["has a 1"])
    heard = [each.what for each in remarks(game.state, game.events, None)]
    assert heard == ["parse_issue", "tool_result", *["blocked_finish"] * 3]


def test_a_question_that_was_cut_off_is_asked_again_on_the_latest_prompt():
    sent = []
    link = Link("observer", 1, sent.append, lambda: 0)
    Observer(link)

    def hear(step):
        task, prompt = make_task(language="zh"), [("user", f"up to {step}")]
        happened = Happened(task=task, what="tool_result", excerpt="x", step=step, prompt=prompt)
        link.receive(Envelope("observer", "planner-1", "", False, happened.encode()))

    def answer(question, reply):
        link.receive(Envelope("observer", "lock", question.id, True, Generated(reply=reply).encode()))

    hear(1)
    hear(2)
    assert Message.decode(sent[1].body).observer
    answer(sent[0], say(ending="preempted"))
    prompt, (_, question) = Message.decode(sent[2].body).messages
    assert prompt == ("user", "up to 2") and "step 1" in question and "Chinese" in question
    answer(sent[2], say("<think>Hm.</think>好。"))
    note = Message.decode(sent[3].body).event
    assert (note["type"], note["step"], note["text"]) == ("observer_note", 1, "好。")
