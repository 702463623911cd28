"""A frame's working memory. P4 keeps it from tool results, so it costs no model request."""

from actors.common.calls import describe
from actors.common.clip import one_line
from p4proto.events import ChildReturn, Memory, ToolCall, ToolResult

KEPT_OBSERVATIONS = 8
KEPT_OTHERS = 4


def after_call(memory: Memory, call: ToolCall, result: ToolResult) -> Memory:
    name = describe(call)
    question = f"Why does {name} fail?"
    questions = [each for each in memory.unresolved_questions if each != question]
    avoid = [each for each in memory.avoid_repeating if each != name]
    if not result.ok:
        # A command that fails has told the model something. A call that is refused has not.
        (questions if result.exit_code else avoid).append(question if result.exit_code else name)
    return Memory(
        observations=_with(memory.observations, f"{name}: {_gist(call, result)}"),
        current_focus=str(call.tool_args.get("path") or memory.current_focus or name),
        unresolved_questions=questions[-KEPT_OTHERS:],
        avoid_repeating=avoid[-KEPT_OTHERS:],
    )


def after_child(memory: Memory, child: ChildReturn) -> Memory:
    learnt = one_line("; ".join([child.summary, *child.findings]), 400)
    return memory.model_copy(update={"observations": _with(memory.observations, f"subtask: {learnt}")})


def recite(memory: Memory) -> str:
    parts = {
        "Observed": memory.observations,
        "Focus": [memory.current_focus] if memory.current_focus else [],
        "Open questions": memory.unresolved_questions,
        "Do not repeat": memory.avoid_repeating,
    }
    return "\n".join(
        f"{title}:" + "".join(f"\n- {line}" for line in lines) for title, lines in parts.items() if lines
    )


def _gist(call: ToolCall, result: ToolResult) -> str:
    if result.ok and call.tool_name == "read_file":
        return "read"
    if result.exit_code is not None:
        last_line = result.output.rstrip().rpartition("\n")[2]
        return one_line(
            last_line if "\n" not in result.output.rstrip() else f"exit {result.exit_code}, {last_line}", 100
        )
    return one_line(result.output, 100)


def _with(lines: list[str], line: str) -> list[str]:
    return [*(each for each in lines if each != line), line][-KEPT_OBSERVATIONS:]
