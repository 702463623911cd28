import json

from hypothesis import given
from hypothesis import strategies as st

from actors.cli.activity import Activity
from actors.cli.text import render, width


def hear(activity, text, channel="content", role="planner", now=0):
    activity.hear({"kind": "Live", "channel": channel, "text": text, "role": role, "number": 1}, now)


def shown(activity, now=0, columns=100):
    (row,) = render(activity.status(now, columns), columns)
    return row[2:]


@given(st.text(max_size=20), st.booleans())
def test_a_final_answer_streams_as_its_text(answer, ensure_ascii):
    activity = Activity(0)
    envelope = {"tool_name": "finish", "tool_args": {"final_answer": answer}}
    for character in json.dumps(envelope, ensure_ascii=ensure_ascii):
        hear(activity, character)
        assert answer.startswith(activity.reply()) and width(shown(activity, columns=30)) <= 28
    assert activity.reply() == answer


def test_a_call_streams_as_words():
    hear(
        activity := Activity(0),
        '{"tool_name": "write_file", "tool_args": {"path": "a.py", "content": "x = 1\\ny',
    )
    assert (shown(activity), activity.reply()) == ("Writing 0s  write_file a.py x = 1 y", "")


def test_a_plain_reply_streams_without_its_thinking():
    activity = Activity(0)
    activity.see({"type": "user_message", "time": 0, "task": {"plain": True}})
    hear(activity, "<think>They greet me.</think>Hel")
    assert activity.reply() == "Hel"


def test_a_wait_names_its_cause_and_length_and_drops_the_broken_stream():
    hear(activity := Activity(0), '{"final_answer": "Hal')
    hear(activity, "the server failed", "waiting", now=5)
    assert (shown(activity, now=70), activity.reply()) == ("The server failed 1m 05s", "")


def test_late_pieces_of_a_logged_reply_do_not_hide_its_command():
    activity = Activity(0)
    activity.see({"type": "assistant_message", "time": 0, "role": "planner", "number": 1})
    activity.see(
        {"type": "tool_call", "time": 0, "tool_name": "run_command", "tool_args": {"command": "make"}}
    )
    hear(activity, '"make"}}')
    assert shown(activity) == "Running make 0s"


def test_the_answer_stays_while_it_is_judged_and_goes_if_refused():
    activity = Activity(0)
    activity.see(
        {"type": "tool_call", "time": 0, "tool_name": "finish", "tool_args": {"final_answer": "Done"}}
    )
    hear(activity, '{"verdict": "ng"', role="judge")
    assert (shown(activity), activity.reply()) == ("Judging 0s", "Done")
    activity.see({"type": "system_note", "time": 1, "prompt": [("user", "Not yet.")]})
    assert activity.reply() == ""
