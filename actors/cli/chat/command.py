"""Starts a conversation in the form that suits where it is held."""

import os
import sys
from contextlib import closing

from actors.cli import ending, following, request
from actors.cli.call import INTERRUPTED, Call
from actors.cli.chat.conversation import Conversation, is_command, is_farewell
from actors.cli.text import line
from p4proto.codec import Record
from p4proto.errors import P4Error


def converse(call: Call) -> int:
    conversation = Conversation(call)
    is_typed = bool(sys.stdin and sys.stdin.isatty())
    if is_typed and call.out.is_terminal and not call.args.json and os.environ.get("TERM") != "dumb":
        from actors.cli.chat.terminal import Terminal

        Terminal(call, conversation).run()
        return 0
    return _line_by_line(call, conversation, is_typed)


def _line_by_line(call: Call, conversation: Conversation, is_typed: bool) -> int:
    """Each line is a message, answered before the next is read. Exits as the last turn did.

    An error or Ctrl-C ends a script, whose next lines may depend on this one, but not a person's chat.
    """
    turns: list[Record] = []
    code = 0
    if is_typed:
        call.err.show(line("Say what to do, or /help."))
    for row in sys.stdin.buffer if sys.stdin else ():
        try:
            if is_farewell(text := request.as_text(row, "A line on stdin").strip()):
                break
            if is_command(text):
                (call.err if call.args.json else call.out).show(*conversation.obey(text))
            elif text:
                turn, code = _take_turn(call, conversation.fields | {"text": text})
                turns.append(turn)
        except P4Error as error:
            if not is_typed:
                raise
            call.err.show(line(("red", "✗ "), str(error)))
        if code == INTERRUPTED and not is_typed:
            break
    call.answer({"session": conversation.fields["session"], "turns": turns}, [])
    return code


def _take_turn(call: Call, fields: Record) -> tuple[Record, int]:
    with closing(call.connect()) as client, request.Submission(call, client) as submission:
        turn = ending.public(following.follow(call, client, submission.send(fields)["turn"]))
    ending.show(call, turn)
    call.err.show(line())
    return turn, ending.exit_code(turn, submission.interrupted)
