"""What a turn is doing at this moment, folded from its events and its live messages."""

import json
import re

from actors.cli.narration import subject
from actors.cli.text import Line, line, tail, visible, width
from actors.cli.words import duration
from actors.common.clip import one_line
from p4proto.codec import Record

WAITING_FOR_MODEL = "Waiting for the model"
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TOOL = re.compile(r'"tool_name"\s*:\s*"(\w+)"')
_PUNCTUATION = re.compile(r'[,{]\s*"\w*("\s*:|"?$)|\\[nt]|[{}"\\]')
_ANSWER = re.compile(r'"final_answer"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)')


class Activity:
    def __init__(self, now: float) -> None:
        self.cause, self.since = "Waiting in the queue", now
        self._plain = False
        self._request: tuple[str, int] | None = None
        self._logged: set[tuple[str, int]] = set()  # the log can be read ahead of these requests' pieces
        self._stream = {"content": "", "thinking": ""}
        self._answer = ""  # what the model has said in finishing, while P4 checks it

    def see(self, event: Record) -> None:
        now = event["time"]
        match event:
            case {"type": "user_message", "task": task}:
                self._plain = task["plain"]
            case {"type": "operation", "status": "running"}:
                self._become("Starting", now)
            case {"type": "assistant_message"}:
                self._logged.add((event["role"], event["number"]))
                self._answer = event["content"] if self._plain else self._answer
                self._stream = dict.fromkeys(self._stream, "")
            case {"type": "tool_call", "tool_name": "finish"}:
                self._answer = event["tool_args"].get("final_answer", "")
            case {"type": "tool_call", "tool_name": "run_command"}:
                self._become(f"Running {subject(event)}", now)
            case {"type": "activity_update", "activity": "opened" | "judging" | "closing", "text": text}:
                self._become(text or WAITING_FOR_MODEL, now)
            case {"prompt": _}:  # whatever adds to the prompt is followed by a request
                self._answer = ""
                self._become(WAITING_FOR_MODEL, now)

    def hear(self, message: Record, now: float) -> None:
        if message["kind"] != "Live" or (message["role"], message["number"]) in self._logged:
            return
        channel, text, request = message["channel"], message["text"], (message["role"], message["number"])
        if request != self._request or channel == "waiting":  # after a wait, a stream starts over
            self._request, self._stream = request, dict.fromkeys(self._stream, "")
        if channel == "waiting":
            self._become(text[:1].upper() + text[1:] if text else WAITING_FOR_MODEL, now)
            return
        self._stream[channel] += text
        doing = "Thinking" if channel == "thinking" else "Writing"
        self._become("Judging" if message["role"] == "judge" else doing, now)

    def reply(self) -> str:
        """The words for the user so far: a plain reply, or the text of a final answer."""
        content = "" if self.cause == "Judging" else self._stream["content"]
        if self._plain:
            from actors.common.thinking import split_thinking

            return split_thinking(content or self._answer)[1].strip()
        found = _ANSWER.search(content)
        if not found:
            return self._answer
        return re.sub("[\ud800-\udbff]$", "", json.loads(f'"{found[1]}"', strict=False))

    def status(self, now: float, columns: int, unicode: bool = True, with_reply: bool = True) -> Line:
        """One row: the cause, for how long, and the end of what is being streamed."""
        frames = _SPINNER if unicode else "|/-\\"
        spinner, elapsed = frames[int(now * 10) % len(frames)], duration(now - self.since)
        cause = visible(one_line(self.cause, max(columns - 16, 8)))
        room = columns - width(cause) - len(elapsed) - 7
        glimpse = tail(visible(" ".join(self._glimpse(with_reply)[-2 * columns :].split())), room)
        spans = cause, ("dim", f" {elapsed}"), ("dim italic", f"  {glimpse}" if glimpse else "")
        return line(("cyan", f"{spinner} "), *spans, overflow="clip")

    def _glimpse(self, with_reply: bool) -> str:
        if self.cause != "Writing":
            return self._stream["thinking"] if self.cause == "Thinking" else ""
        if reply := self.reply():
            return reply if with_reply else ""
        content = self._stream["content"]
        if tool := _TOOL.search(content):  # the words of the call, without its JSON
            values = content[tool.end() :][-2000:]
            return f"{tool[1]} " + _PUNCTUATION.sub(" ", values)
        return "" if content.lstrip().startswith("{") else content

    def _become(self, cause: str, now: float) -> None:
        if cause != self.cause:
            self.cause, self.since = cause, now
