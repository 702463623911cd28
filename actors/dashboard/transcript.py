"""One turn, as one page has been told it. Each byte of the log is read once, and only news is sent."""

from actors.common.frames import prompt_of
from actors.common.report import Report
from actors.common.thinking import split_thinking
from actors.dashboard.board import card, find_turn, reading
from broker import journal, summary
from p4proto.base import Chat
from p4proto.codec import Record
from p4proto.errors import UsageError
from p4proto.events import read_event
from p4proto.paths import Root

BYTES_AT_ONCE = 1 << 20
EARLIER_TURNS = 20
_NOT_FOR_THE_PAGE = frozenset({"v", "turn_id", "prompt", "keep", "task", "seen", "question", "files_state"})
_OF_THE_TASK = {"language", "role", "plain", "apply", "in_place", "confinement", "allow_network", "goal"}


class Transcript:
    def __init__(self, root: Root, turn_id: str, after: int = 0) -> None:
        """The page already has the events up to `seq` number `after`."""
        self._root, self.turn_id, self._after = root, turn_id, after
        self._position = 0
        self._turn: Record = {}
        self._report = Report()
        self._state_is_owed = False
        self._entries_sent = 0
        self._frames_sent: dict[str, Record] = {}

    def news(self) -> Record:
        """Has the next `events`, and with the last of them the turn's `state`. Empty if nothing is new."""
        with reading(self._root) as index:
            turn, span = find_turn(index, self.turn_id)
        was_waiting = self._turn.get("status", "queued") == "queued"
        # An open turn's row can lag its log. After an ended turn, the log may go on for long.
        stop = None if summary.is_open(turn) else span.stop
        events, is_at_end = self._read(turn["session"], max(span.start, self._position), stop)
        news: Record = {"events": events} if events else {}
        if was_waiting and self._state_is_owed:  # until it starts, turns before it may still end
            news["earlier"] = self._earlier()
        if is_at_end and self._state_is_owed:
            news["state"], self._state_is_owed = self._state(), False
        return news if is_at_end else news | {"more": True}

    def _read(self, session: str, start: int, stop: int | None) -> tuple[list[Record], bool]:
        events: list[Record] = []
        for event, batch in journal.read(self._root.events(session), start, stop):
            if batch.start - start > BYTES_AT_ONCE:
                return events, False
            self._position = batch.stop
            if event["turn_id"] == self.turn_id:
                self._fold(event, batch.start)
                if event["seq"] > self._after:
                    events.append(_for_the_page(event))
        return events, True

    def _fold(self, event: Record, offset: int) -> None:
        self._turn = summary.advance(self._turn, event) if self._turn else summary.begin(event, offset)
        self._report.apply(read_event(event))
        self._state_is_owed = True

    def _earlier(self) -> list[Record]:
        turn = self._turn
        with reading(self._root) as index:
            history = index.history(turn["session"], turn["project"], EARLIER_TURNS)
        return [
            card(each) | {"answer": each["answer"]} for each in history if each["created"] < turn["created"]
        ]

    def _state(self) -> Record:
        """Of the parts that grow with the turn, it holds only what has changed."""
        report = self._report
        inner, accounts, figures = report.inner_state(), report.accounts(), report.figures()
        del figures["context_by_step"]  # the page has each request's size in the events
        frames = [frame for frame in inner["frames"] if self._frames_sent.get(frame["frame_id"]) != frame]
        self._frames_sent |= {frame["frame_id"]: frame for frame in frames}
        first_entry, self._entries_sent = self._entries_sent, len(accounts["entries"])
        return {
            "turn": self._turn,
            "task": report.task.model_dump(include=_OF_THE_TASK) if report.task else {},
            "figures": figures,
            "conditions": accounts["conditions"],
            "first_entry": first_entry,
            "entries": accounts["entries"][first_entry:],
            "frames": frames,
            "last_parse_issue": inner["last_parse_issue"],
        }


def _for_the_page(event: Record) -> Record:
    shown = {key: event[key] for key in event.keys() - _NOT_FOR_THE_PAGE}
    if event["type"] == "assistant_message":
        thought, answer = split_thinking(event["content"])
        if thought:
            shown |= {"thinking": event.get("thinking", "") + thought, "answer": answer}
    return shown


def exact_prompt(root: Root, turn_id: str, role: str, number: int) -> list[Chat]:
    with reading(root) as index:
        events = index.events(find_turn(index, turn_id))
    if (prompt := prompt_of(map(read_event, events), role, number)) is None:
        raise UsageError(f"The log has no reply to {role} request {number} of this turn. Choose another.")
    return prompt
