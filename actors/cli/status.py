"""`p4 status`: the runtime and the recent turns. It starts nothing and writes nothing."""

import time
from collections.abc import Iterator

from actors.cli.call import Call
from actors.cli.ending import public
from actors.cli.text import Line, line, pad, width
from actors.cli.words import badge, duration
from actors.common.clip import one_line
from actors.common.plural import count
from broker import presence
from broker.summary import is_open
from p4proto.codec import Record

RECENT_TURNS = 50
SHOWN_TURNS = 15


def status(call: Call) -> None:
    if call.args.turn is not None:
        from actors.cli.report import turn_status

        return turn_status(call)
    index, roster = call.index(), presence.running(call.root)
    by_id = {turn["turn_id"]: turn for turn in (*index.open_turns(), *index.recent(RECENT_TURNS))}
    turns = sorted(map(public, by_id.values()), key=lambda turn: -turn["created"])
    state = {"running": bool(roster), "turns": turns, "actors": roster["actors"] if roster else []}
    return call.answer(state, _overview(call, roster, turns))


def runtime_lines(roster: Record) -> Iterator[Line]:
    about = f" · {count(roster['workers'], 'worker')} · pid {roster['actors'][0]['pid']}"
    yield line(("green", "● "), f"P4 {roster['version']} is running", ("dim", about))
    restarted = [
        f"{each['name']} {count(each['restarts'], 'time')}" for each in roster["actors"] if each["restarts"]
    ]
    if restarted:
        yield line("  ", ("yellow", f"Restarted: {', '.join(restarted)}"))


def _overview(call: Call, roster: Record | None, turns: list[Record]) -> Iterator[Line]:
    if roster:
        yield from runtime_lines(roster)
    elif any(map(is_open, turns)):
        yield line(("yellow", "○ "), f"P4 is stopped. Resume its open turns with: {call.command('run-loop')}")
    else:
        yield line(("dim", "○ "), "P4 is not running. It starts when it is needed.")
    shown = [turn for number, turn in enumerate(turns) if number < SHOWN_TURNS or is_open(turn)]
    if not shown:
        yield line("  ", f"No turn yet. Start one with: {call.command('run', 'TASK', '--check', 'CMD')}")
        return
    yield line()
    is_narrow = (call.out.columns or 200) < 72
    badges = [badge(turn | {"reason": None} if is_narrow else turn) for turn in shown]
    folders = [one_line(turn["project"].rpartition("/")[2], 16) for turn in shown]
    badge_width, folder_width = max(width(text) for _, text in badges), max(map(width, folders))
    for turn, (style, text), folder in zip(shown, badges, folders, strict=True):
        age = duration(time.time() - turn["created"]).split()[0]
        where = "" if is_narrow else f"{age:>3} ago  {pad(folder, folder_width)}  "
        spans = (style, pad(text, badge_width + 2)), ("dim", where), one_line(turn["request"], 100)
        yield line(f"{turn['turn_id']}  ", *spans, overflow="clip")
