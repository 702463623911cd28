"""The words that the model reads, but for those of the policies and the tools.

The order serves the server's cache: first what every turn shares, then what a project's turns share, and
the request last. After that a prompt only grows at its end.
"""

import re

from actors.common.clip import clip, clip_middle, some
from actors.common.examples import as_reply
from actors.common.ledger import Ledger
from actors.planner.limits import output_bytes
from actors.planner.mechanisms.protocol import CONTRACT_FIRST, PROTOCOL
from p4proto.actions import ACTIONS, Finish, OpenChildFrame, ReadFile, ReplaceText, prompt_line
from p4proto.base import Chat
from p4proto.codec import Record
from p4proto.evidence import CheckRun, Effect
from p4proto.messages.executor import Opened
from p4proto.task import Task

ENVELOPE = '{"tool_name": ..., "tool_args": {...}}'
PLAIN_SYSTEM = "You are a helpful assistant. Answer briefly, in the user's language."
BASELINE_OUTPUT = 1500  # characters of each failing check


def opening(task: Task, opened: Opened, history: list[Record], needs_contract: bool) -> list[Chat]:
    protocol = [PROTOCOL[task.language], CONTRACT_FIRST[task.language] if needs_contract else ""]
    earlier = "\n".join(f"User: {request}\nYou: {answer}" for request, answer in _exchanges(task, history))
    sections = [
        " ".join(["New project.", *protocol]).strip(),
        opened.instructions and f"AGENTS.md:\n{clip(opened.instructions, task.model.context_tokens)}",
        task.goal and f"Standing goal: {task.goal}",
        earlier and f"Earlier in this session:\n{earlier}",
        opened.carried and f"Your unfinished changes from then are still in: {some(opened.carried)}",
        f"Files: {opened.listing or 'none'}",
    ]
    return [*_preamble(task), ("user", "\n\n".join(section for section in sections if section))]


def request(task: Task, runs: list[CheckRun]) -> list[Chat]:
    """The end of the opening: how the checks start out, and then the task, which is best read last."""
    room = min(BASELINE_OUTPUT, output_bytes(task) // max(1, len(runs)))
    lines = [
        f"Check `{run.command}` must pass. At the start it fails:\n{clip_middle(run.output.strip(), room)}"
        if run.exit_code
        else f"Check `{run.command}` passes at the start, and must still pass."
        for run in runs
    ]
    return [("user", "\n\n".join([*lines, f"Task: {task.text}"]))]


def plain_opening(task: Task, history: list[Record]) -> list[Chat]:
    messages: list[Chat] = [("system", PLAIN_SYSTEM)]
    if task.goal:
        messages.append(("user", f"Standing goal: {task.goal}"))
    for request, answer in _exchanges(task, history):
        messages += [("user", request), ("assistant", answer)]
    return [*messages, ("user", task.text)]


def result(effect: Effect) -> str:
    return f"{'Result' if effect.ok else 'Error'}:\n{effect.output}"


def file_text(path: str, text: str, goal: str = "") -> str:
    """After a file's text a weak model has lost sight of what it was for, so `goal` says it again."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    shown = "\n".join([f"{path}:", fence, text.removesuffix("\n"), fence])
    return f"{shown}\nTask: {clip(goal, 300)}" if goal else shown


def steer(text: str) -> str:
    return f"The user adds: {text}"


def subtask(action: OpenChildFrame) -> str:
    return (
        f"Do only this part of the task: {action.goal}\nKnown so far: {action.context_summary}\n"
        "When it is done, send return_to_parent."
    )


def child_return(summary: str, findings: list[str]) -> str:
    return f"The subtask returned: {summary}" + "".join(f"\n- {finding}" for finding in findings)


def reflection(ledger: Ledger) -> str:
    """Where the turn stands. It is said whenever that changes."""
    checks = ", ".join(f"`{check.command}`" for check in ledger.checks)
    if not ledger.changed_files:
        return f"Done means that this passes: {checks}. Now do the work." if checks else ""
    if not ledger.pending:
        return "The change is verified. If the task is done, send finish."
    return f"When the task is done, send finish, which runs {checks}." if checks else ""


def repair(issue: str, detail: str, plain: bool) -> str:
    if plain:
        return "Your reply held no answer. Answer now."
    if issue == "length_truncated":
        return "Your reply was cut off, so nothing ran. Send one shorter action; write a long file in parts."
    return f"{detail} Reply with one action: {ENVELOPE}".strip()


def _preamble(task: Task) -> list[Chat]:
    """One worked task, as earlier turns: small models follow that far better than a description."""
    lines = (prompt_line(action, task.runtime.tool_content_chunk_bytes) for action in ACTIONS.values())
    system = f"You are a coding agent. Reply with one JSON action: {ENVELOPE}\nActions:\n" + "\n".join(lines)
    goal = "half() in shop.py divides by 3. Fix it."
    edit = ReplaceText(path="shop.py", old_text="return price / 3", new_text="return price / 2")
    return [
        ("system", system),
        ("user", f"Example.\nFiles: shop.py\n\nTask: {goal}"),
        ("assistant", as_reply(ReadFile(path=edit.path))),
        ("user", file_text(edit.path, "def half(price):\n    return price / 3", goal)),
        ("assistant", as_reply(edit)),
        ("user", result(Effect(ok=True, output="Replaced the text at line 2 of shop.py."))),
        ("assistant", as_reply(Finish(final_answer="half() now divides by 2."))),
    ]


def _exchanges(task: Task, history: list[Record]) -> list[tuple[str, str]]:
    """The latest requests and answers that fit in about a fifth of the window, oldest first."""
    room = task.model.context_tokens * 3 // 5
    exchanges: list[tuple[str, str]] = []
    for turn in reversed(history):
        answer = (
            turn["answer"]
            if turn["status"] == "success"
            else f"(not done: {turn['reason']}) {turn['answer']}"
        )
        exchange = clip(turn["request"], room // 3), clip(answer.strip(), room // 3)
        if room < 120:
            break
        room -= sum(len(text.encode(errors="replace")) + 16 for text in exchange)
        exchanges.append(exchange)
    return exchanges[::-1]
