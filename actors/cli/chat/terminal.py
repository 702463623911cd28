"""The conversation at a terminal: a prompt that is always there, under whatever the turn is doing."""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style

from actors.cli import markdown
from actors.cli.call import Call
from actors.cli.chat.conversation import SLASH_COMMANDS, Conversation, is_farewell
from actors.cli.chat.desk import Desk
from actors.cli.text import Line, line
from p4proto import __version__

FRAME_SECONDS = 0.1
ECHOED_LINES = 12
_PROMPT = ("cyan bold", "› ")
_MENU = {
    "completion-menu": "bg:default fg:default",
    "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
    "completion-menu.completion.current": "bg:default fg:ansicyan bold noreverse",
    "completion-menu.meta.completion.current": "bg:default fg:ansicyan",
    "scrollbar.background": "bg:default",
    "scrollbar.button": "bg:default",
}


class Terminal:
    def __init__(self, call: Call, conversation: Conversation) -> None:
        self._call, self._conversation, self._screen = call, conversation, call.out
        self._unprinted: deque[list[Line]] = deque()
        call.root.create()
        history = call.root.state / "chat-history"
        history.touch(mode=0o600)
        self._session: PromptSession[None] = PromptSession(
            self._above_cursor,
            multiline=True,
            prompt_continuation="  ",
            placeholder=self._placeholder,
            history=FileHistory(history),
            completer=WordCompleter(list(SLASH_COMMANDS), meta_dict=SLASH_COMMANDS, sentence=True),
            complete_while_typing=Condition(self._is_typing_command),
            reserve_space_for_menu=len(SLASH_COMMANDS) + 1,
            style=Style.from_dict(_MENU),
            key_bindings=self._keys(),
            erase_when_done=True,
        )
        self._app = self._session.app
        # Nothing here needs the cursor's position, and not every terminal answers when asked for it.
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
        self._desk = Desk(call, conversation, self._show)
        self._app.after_render += self._keep_moving
        self._frame_due = False

    def run(self) -> None:
        project = self._conversation.fields["project"].replace(f"{Path.home()}/", "~/", 1)
        self._screen.show(line(("bold", f"P4 {__version__} "), ("dim", project)))
        with suppress(EOFError):
            self._session.prompt(pre_run=self._print)
        self._desk.close()
        self._screen.show(*self._take_unprinted(), *self._farewell())

    def _farewell(self) -> list[Line]:
        if watched := self._desk.watched:
            words = f"The turn goes on. Follow it with: {self._call.command('wait', watched.turn['turn_id'])}"
        elif self._conversation.turns():
            session = self._conversation.fields["session"]
            words = f"Go on with: {self._call.command('chat', '--session', session)}"
        else:
            return []
        return [line(), line(("dim", words), overflow="leave")]

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        keys.add("enter", filter=~is_searching)(self._on_enter)
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        keys.add("c-c", filter=~is_searching)(self._on_interrupt)
        keys.add("<sigint>")(self._on_interrupt)
        return keys

    def _on_enter(self, event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif is_farewell(text := buffer.text.strip()):
            event.app.exit()
        elif text:
            buffer.reset(append_to_history=True)
            rows = text.split("\n")
            rest = f"\n… {len(rows) - ECHOED_LINES} more lines" if len(rows) > ECHOED_LINES else ""
            self._show([line(), line(_PROMPT, ("bold", "\n".join(rows[:ECHOED_LINES])), ("dim", rest))])
            self._desk.take(text)

    def _on_interrupt(self, event: KeyPressEvent) -> None:
        if self._desk.is_busy:
            self._desk.stop_turn()
        elif event.current_buffer.text:
            event.current_buffer.reset()
        else:
            self._show([line(("dim", "No turn is running. Ctrl-D leaves."))])

    def _is_typing_command(self) -> bool:
        text = self._session.default_buffer.text
        return bool(text) and any(name.startswith(text) for name in SLASH_COMMANDS)

    def _show(self, lines: list[Line]) -> None:
        """Called from any thread. Only the prompt's own thread writes to the screen."""
        self._unprinted.append(lines)
        if loop := self._app.loop:
            with suppress(RuntimeError):  # it has just closed, and `run` prints the rest
                loop.call_soon_threadsafe(self._print)

    def _print(self) -> None:
        if self._app.is_done:
            return
        if lines := self._take_unprinted():
            self._app.renderer.erase()
            self._screen.show(*lines)
        self._app.invalidate()

    def _take_unprinted(self) -> list[Line]:
        return [each for _ in range(len(self._unprinted)) for each in self._unprinted.popleft()]

    def _keep_moving(self, _: object) -> None:
        """Redraws for the spinner and the clock, but only while there is a turn: an idle chat sleeps."""

        def redraw() -> None:
            self._frame_due = False
            self._app.invalidate()

        if self._desk.watched and self._app.loop and not self._frame_due:
            self._frame_due = True
            self._app.loop.call_later(FRAME_SECONDS, redraw)

    def _above_cursor(self) -> ANSI:
        """The reply so far, the live line and the prompt. A reply is printed for good once accepted."""
        rows, screen = [""], self._screen
        if watched := self._desk.watched:
            size = self._app.output.get_size()
            room = max(size.rows - 8, 1)
            if reply := watched.activity.reply().rstrip():
                lines = [each._replace(overflow="wrap") for each in markdown.styled(reply)]
                rows += [*screen.rows(*lines[-room:])[-room:], ""]
            status = watched.activity.status(time.time(), size.columns, screen.unicode, with_reply=False)
            rows += [*screen.rows(status), ""]
        return ANSI("\n".join(rows + screen.rows(line(_PROMPT))))

    def _placeholder(self) -> ANSI:
        words = "Type to steer, or Ctrl-C to stop" if self._desk.watched else "Say what to do, or /help"
        return ANSI(self._screen.rows(line(("dim", words)))[0])
