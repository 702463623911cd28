import pytest

from actors.dashboard import transcript as module
from actors.dashboard.transcript import Transcript, exact_prompt
from p4proto.errors import UsageError
from p4proto.events import AssistantMessage, ObserverNote
from p4proto.evidence import Stream
from tests.actors.dashboard.made_up import MadeUpTurn


def types(news):
    return [event["type"] for event in news["events"]]


def test_a_step_sends_only_itself_and_reads_nothing_again(root):
    turn, transcript = MadeUpTurn(root, "a").start().run(3), Transcript(root, "a")
    assert len(transcript.news()["state"]["entries"]) == 3
    assert transcript.news() == {}
    size = root.events("a").stat().st_size
    turn.run()
    with root.events("a").open("r+b") as log:
        log.write(b"x" * size)
    news = transcript.news()
    assert types(news) == ["assistant_message", "tool_call", "tool_result"]
    assert (news["state"]["first_entry"], len(news["state"]["entries"])) == (3, 1)


def test_no_prompt_goes_to_the_page_until_it_is_asked_for(root):
    MadeUpTurn(root, "a").start().run(2)
    assert "Rules" not in str(Transcript(root, "a").news())
    assert exact_prompt(root, "a", "planner", 2) == [
        ("system", "Rules"),
        ("assistant", "reply 1"),
        ("user", "fine"),
    ]
    with pytest.raises(UsageError, match="request 3"):
        exact_prompt(root, "a", "planner", 3)


def test_a_page_that_reconnects_gets_the_events_that_it_missed_and_the_whole_state(root):
    turn = MadeUpTurn(root, "a").start().run(2)
    last = Transcript(root, "a").news()["events"][-1]["seq"]
    turn.end()
    news = Transcript(root, "a", after=last).news()
    assert types(news) == ["operation", "finish"]
    assert (news["state"]["turn"]["status"], len(news["state"]["entries"])) == ("success", 2)


def test_a_long_log_comes_in_parts_with_the_state_last(root, monkeypatch):
    monkeypatch.setattr(module, "BYTES_AT_ONCE", 1000)
    turn, transcript = MadeUpTurn(root, "a").start(), Transcript(root, "a")
    for _ in range(5):
        turn.run()
    parts = [transcript.news()]
    while parts[-1].get("more"):
        parts.append(transcript.news())
    assert len(parts) > 2 and ["state" in part for part in parts] == [False] * (len(parts) - 1) + [True]
    assert [event["seq"] for part in parts for event in part["events"]] == list(range(1, 20))


def test_turns_that_share_a_log_stay_apart(root):
    first = MadeUpTurn(root, "a", session="s").start()
    second = MadeUpTurn(root, "b", session="s")
    of_first, of_second = Transcript(root, "a"), Transcript(root, "b")
    assert of_second.news()["earlier"] == []
    first.run().end(answer="Done.")
    assert types(of_first.news()).count("user_message") == 1
    second.start().run()
    first.add(ObserverNote(text="Late.", step=1))
    assert types(of_first.news()) == ["observer_note"]
    assert [turn["answer"] for turn in of_second.news()["earlier"]] == ["Done."]


def test_thinking_inside_a_reply_is_set_apart_and_the_raw_reply_kept(root):
    raw = "<think>Hmm.</think>Yes."
    MadeUpTurn(root, "a").start().add(AssistantMessage(content=raw, stream=Stream(), number=1))
    reply = Transcript(root, "a").news()["events"][-1]
    assert (reply["thinking"], reply["answer"], reply["content"]) == ("Hmm.", "Yes.", raw)
