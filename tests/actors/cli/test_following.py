from types import SimpleNamespace

from actors.cli import following
from actors.cli.text import render


def test_only_a_wait_that_is_long_and_still_going_on_gets_a_line(monkeypatch):
    clock = SimpleNamespace(time=lambda: 100)
    monkeypatch.setattr(following, "time", clock)
    monkeypatch.setattr(following.summary, "advance", lambda turn, event: turn)

    def run(command, time):
        return {
            "type": "tool_call",
            "time": time,
            "tool_name": "run_command",
            "tool_args": {"command": command},
        }

    def follow(turn):
        yield from (run("long ago", 0), run("brief", 97), {"kind": "Tick"}, run("slow", 100))
        clock.time = lambda: 110
        yield from [{"kind": "Tick"}] * 2

    updates = following.Watch({}).updates(SimpleNamespace(follow=follow), with_waits=True)
    rows = [row for lines in updates for each in lines for row in render(each)]
    assert [row for row in rows if row.startswith("…")] == ["… Running slow"]
