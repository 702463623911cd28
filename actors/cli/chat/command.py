"""Starts a conversation in the form that suits where it is held."""

import sys
from contextlib import closing

from actors.cli import ending, following, request
from actors.cli.call import Call
from actors.cli.chat.conversation import Conversation, is_command, is_farewell
from actors.cli.text import line
from p4proto.codec import Record


def converse(call: Call) -> int:
    conversation = Conversation(call)
    if sys.stdin and sys.stdin.isatty() and call.out.is_terminal and not call.args.json:
        from actors.cli.chat.terminal import Terminal

        Terminal(call, conversation).run()
        return 0
    return _line_by_line(call, conversation)


def _line_by_line(call: Call, conversation: Conversation) -> int:
    """For a script: each line is a message, answered before the next is read. Exits as the last turn did."""
    turns: list[Record] = []
    interrupted = False
    for row in sys.stdin.buffer if sys.stdin else ():
        text = request.as_text(row, "A line on stdin").strip()
        if is_farewell(text):
            break
        if is_command(text):
            (call.err if call.args.json else call.out).show(*conversation.obey(text))
        elif text:
            with closing(call.connect()) as client:
                accepted, interrupted = request.submit(call, client, conversation.fields | {"text": text})
                watched = following.Watch(accepted["turn"])
                interrupted |= following.follow_or_cancel(call, client, watched)
            ending.show(call, watched.turn)
            call.err.show(line())
            turns.append(ending.public(watched.turn))
            if interrupted:
                break
    call.answer({"session": conversation.fields["session"], "turns": turns}, [])
    return ending.exit_code(turns[-1], interrupted) if turns else 0
