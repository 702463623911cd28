"""The observer's process. It asks for one comment at a time, whenever nobody else wants the server."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field

from actors.common.thinking import split_thinking
from actors.observer.commentary import request
from broker.link import BROKER, Link
from p4proto.base import Chat, Message
from p4proto.events import ObserverNote
from p4proto.messages.lock import Generated
from p4proto.messages.observer import Happened
from p4proto.messages.runtime import Annotate

# Comments are a courtesy. Past these limits the oldest that are owed are dropped.
MAX_TURNS = 16
MAX_OWED = 50  # for each turn


@dataclass
class _Watched:
    prompt: list[Chat] = field(default_factory=list)  # only the latest is kept
    owed: deque[Happened] = field(default_factory=lambda: deque(maxlen=MAX_OWED))
    requests: int = 0  # that reached the server


class Observer:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._turns: OrderedDict[str, _Watched] = OrderedDict()
        self._asking = False
        link.listen(Happened, self._hear)

    def _hear(self, happened: Happened) -> None:
        # A predecessor may have commented on the turn's earlier happenings.
        turn = self._turns.setdefault(happened.task.turn_id, _Watched(requests=happened.earlier))
        turn.prompt = happened.prompt
        turn.owed.append(happened.model_copy(update={"prompt": []}))
        self._turns.move_to_end(happened.task.turn_id)
        if len(self._turns) > MAX_TURNS:
            self._turns.popitem(last=False)
        self._ask_next()

    def _ask_next(self) -> None:
        """The latest turn first: its prompt is the one that the server has cached."""
        turn = next((turn for turn in reversed(self._turns.values()) if turn.owed), None)
        if turn and not self._asking:
            happened = turn.owed.popleft()
            self._asking = True
            generate = request(happened, turn.prompt, turn.requests + 1)
            self._link.ask("lock", generate, lambda answer: self._on_answer(turn, happened, answer))

    def _on_answer(self, turn: _Watched, happened: Happened, answer: Message) -> None:
        self._asking = False
        if isinstance(answer, Generated):
            turn.requests += answer.reply.stream.attempts > 0
            if answer.reply.stream.ending == "preempted":
                turn.owed.appendleft(happened)
            elif text := split_thinking(answer.reply.content)[1].strip():
                note = ObserverNote(text=text, step=happened.step, frame_id=happened.frame_id)
                self._link.ask(BROKER, Annotate(turn_id=happened.task.turn_id, event=note.record()))
        if not turn.owed:
            turn.prompt = []
        self._ask_next()
