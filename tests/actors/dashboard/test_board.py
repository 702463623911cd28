import math

from actors.dashboard import board
from tests.actors.dashboard.made_up import MadeUpTurn


def ids(cards):
    return [card["turn_id"] for card in cards]


def test_a_long_queue_hides_neither_what_runs_nor_what_has_ended(root, monkeypatch):
    monkeypatch.setattr(board, "PAGE_TURNS", 2)
    MadeUpTurn(root, "ended").end()
    MadeUpTurn(root, "running").start()
    for number in range(5):
        MadeUpTurn(root, f"q{number}")
    shown = board.board(root)
    assert [ids(shown[part]) for part in ("running", "queued", "ended")] == [
        ["running"],
        ["q0", "q1"],
        ["ended"],
    ]
    assert (shown["queue_length"], shown["more"]) == (5, False)


def test_pages_of_a_search_follow_on(root, monkeypatch):
    monkeypatch.setattr(board, "PAGE_TURNS", 2)
    for number in range(6):
        MadeUpTurn(root, f"t{number}", "Read the 潮汐 table").end("blocked" if number % 2 else "success")
    first = board.ended_turns(root, math.inf, "潮汐 BLOCKED")
    second = board.ended_turns(root, first["ended"][-1]["created"], "潮汐 BLOCKED")
    assert [(ids(page["ended"]), page["more"]) for page in (first, second)] == [
        (["t5", "t3"], True),
        (["t1"], False),
    ]
