"""Logs of turns that never ran, written as the broker writes them."""

import itertools
from contextlib import closing

from broker import journal
from broker.index import Index, extend
from p4proto.events import (
    AssistantMessage,
    Finished,
    Operation,
    SystemNote,
    ToolCall,
    ToolResult,
    UserMessage,
)
from p4proto.evidence import Stream
from p4proto.task import Endpoint, ModelChoice, Task

MODEL = ModelChoice(name="qwen3-coder", context_tokens=32768)
_times = itertools.count(1_800_000_000)


class MadeUpTurn:
    def __init__(self, root, turn_id, text="Do the work", session=None, project="/nowhere"):
        self.root, self.turn_id, self.session, self.steps = root, turn_id, session or turn_id, 0
        task = Task(
            turn_id=turn_id,
            session=self.session,
            project=str(project),
            text=text,
            server=Endpoint(api="ollama", url="http://127.0.0.1:1"),
            model=MODEL,
            judge_model=MODEL,
            observer_model=MODEL,
        )
        self.add(UserMessage(text=text, task=task), Operation(status="queued"))

    def add(self, *events):
        records = [event.record() | {"turn_id": self.turn_id, "time": next(_times)} for event in events]
        span = journal.append(self.root.events(self.session), records)
        with closing(Index.for_writing(self.root)) as index:
            row = index.get(self.turn_id)
            for record in records:
                row = extend(row, record, span)
            index.put(row)
        return self

    def start(self):
        return self.add(Operation(status="running"), SystemNote(code="opening", prompt=[("system", "Rules")]))

    def run(self, steps=1, output="fine"):
        events = []
        for step in range(self.steps + 1, self.steps + steps + 1):
            events += [
                AssistantMessage(
                    content=f"reply {step}",
                    stream=Stream(prompt_tokens=500 + step % 300 * 80),
                    number=step,
                    step=step,
                    prompt_length=2 * step - 1,
                    prompt=[("assistant", f"reply {step}")],
                ),
                ToolCall(tool_name="run_command", tool_args={"command": f"make part{step}"}, step=step),
                ToolResult(
                    tool_name="run_command",
                    ok=True,
                    output=output,
                    exit_code=0,
                    step=step,
                    prompt=[("user", output)],
                ),
            ]
        self.steps += steps
        return self.add(*events)

    def end(self, status="success", **outcome):
        return self.add(Operation(status=status), Finished(status=status, steps=self.steps, **outcome))
