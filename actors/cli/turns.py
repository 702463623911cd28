"""The commands that start, follow, steer and stop turns."""

from typing import TYPE_CHECKING

from actors.cli import request
from actors.cli.call import Call
from actors.cli.text import line
from broker.summary import is_open
from p4proto.codec import Record
from p4proto.errors import RefusedError, UsageError

if TYPE_CHECKING:
    from broker.client import Client


def run(call: Call) -> int:
    return _start(call, call.args.text, call.args.detach)


def chat(call: Call) -> int:
    if call.args.message is not None:
        return _start(call, call.args.message, detach=True, session="main", plain=call.args.plain)
    if call.args.detach:
        raise UsageError('A conversation cannot be detached. Queue a turn with `p4 chat --message "TEXT"`.')
    from actors.cli.chat.command import converse

    return converse(call)


def _start(call: Call, text: str, detach: bool, **defaults: object) -> int:
    fields = defaults | request.task_fields(call)
    fields["text"] = request.filled(request.read_text(text), "The task")
    client = call.connect()
    with request.Submission(call, client) as submission:
        accepted = submission.send(fields)
        from actors.cli import ending, following  # only now, so that they load while the planner works

        turn = accepted["turn"]
        if not detach or submission.interrupted:
            return ending.conclude(call, following.follow(call, client, turn), submission.interrupted)
    call.err.show(*(line(("yellow", "! "), notice) for notice in accepted["notices"]))
    call.answer(ending.public(turn), [line(turn["turn_id"])])
    call.err.show(line(("dim", f"Queued. Follow it with: {call.command('wait', turn['turn_id'])}")))
    return 0


def wait(call: Call) -> int:
    from actors.cli import ending

    turn = call.find_turn().turn
    return ending.conclude(call, _await(call, call.connect(), turn) if is_open(turn) else turn)


def run_loop(call: Call) -> None:
    """Follows turns one after another, oldest first, so that their lines do not mix."""
    from actors.cli import ending

    client = None
    ended: list[Record] = []
    while batch := call.index().open_turns():
        client = client or call.connect()
        for turn in batch:
            if ended and turn["turn_id"] == ended[-1]["turn_id"]:
                continue  # the index is a moment behind the log
            ended.append(ending.public(_await(call, client, turn)))
            ending.show(call, ended[-1])
            call.err.show(line())
    call.answer({"turns": ended}, [])
    call.err.show(line(("dim", "The queue is empty.")))


def _await(call: Call, client: "Client", turn: Record) -> Record:
    from actors.cli.following import follow

    try:
        return follow(call, client, turn)
    except KeyboardInterrupt:
        call.err.show(line(f"The turn goes on. Stop it with: {call.command('cancel', turn['turn_id'])}"))
        raise


def steer(call: Call) -> None:
    text = request.filled(request.read_text(call.args.text), "The instruction")
    turn = call.find_turn().turn
    if not is_open(turn):
        again = call.command("run", "TEXT", "--session", turn["session"])
        raise RefusedError(f"Turn {turn['turn_id']} has ended. Go on with: {again}")
    call.connect().steer(turn["turn_id"], text)
    told = line(f"Turn {turn['turn_id']} will see that before its next step.")
    call.answer({"turn_id": turn["turn_id"], "text": text}, [told])


def cancel(call: Call) -> None:
    turn = call.find_turn().turn
    if is_open(turn):
        client = call.connect()
        client.cancel(turn["turn_id"])
    from actors.cli import ending, following, words

    if is_open(turn):
        turn = following.await_end(client, turn)
    state = "is cancelled" if turn["reason"] == "cancelled" else f"had ended: {words.badge(turn)[1]}"
    state = "is being cancelled" if is_open(turn) else state
    call.answer(ending.public(turn), [line(f"Turn {turn['turn_id']} {state}.")])
