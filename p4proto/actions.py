"""What the model can do. Each class is the one source of an action's validation, schema and prompt line.

A docstring here is prompt text, paid for in every turn: keep it short. The word CHUNK stands for the
chunk budget.
"""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import Field

from p4proto.base import Model

Filled = Annotated[str, Field(min_length=1)]


class Action(Model):
    name: ClassVar[str]

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Tool(Action):
    """An action that the executor carries out."""


class Look(Tool):
    """A tool that changes nothing, and so may safely run twice."""


class Edit(Tool):
    """A tool that changes one file."""

    path: Filled


class ReadFile(Look):
    name = "read_file"
    path: Filled
    start_line: int | None = None
    end_line: int | None = None


class ListFiles(Look):
    name = "list_files"
    path: str | None = None


class SearchCode(Look):
    name = "search_code"
    query: Filled
    path: str | None = None


class ReplaceText(Edit):
    """old_text must match once"""

    name = "replace_text"
    old_text: str
    new_text: str


class WriteFile(Edit):
    """at most CHUNK bytes; append the rest"""

    name = "write_file"
    content: str


class AppendFile(Edit):
    name = "append_file"
    content: str


class RunCommand(Tool):
    """bash"""

    name = "run_command"
    command: Filled
    timeout_seconds: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None


class Condition(Model):
    condition: str
    check: Filled


class TaskContract(Action):
    """each check is a command that exits 0 only when done"""

    name = "task_contract"
    intent: str
    done_when: Annotated[list[Condition], Field(min_length=1)]
    scope: str | list[str] | None = None


class OpenChildFrame(Action):
    """do a subtask in a fresh context"""

    name = "open_child_frame"
    goal: Filled
    context_summary: str


class ReturnToParent(Action):
    """end the subtask"""

    name = "return_to_parent"
    summary: str
    findings: list[str]


class Finish(Action):
    name = "finish"
    final_answer: Filled


class GiveUp(Action):
    name = "give_up"
    reason: Filled


ACTIONS: dict[str, type[Action]] = {
    action.name: action
    for action in (
        ReadFile,
        ListFiles,
        SearchCode,
        ReplaceText,
        WriteFile,
        AppendFile,
        RunCommand,
        TaskContract,
        OpenChildFrame,
        ReturnToParent,
        Finish,
        GiveUp,
    )
}


def signature(action: type[Action]) -> str:
    """Such as `read_file(path, start_line?, end_line?)`."""
    shapes: dict[object, str] = {
        list[Condition]: f": [{{{', '.join(Condition.model_fields)}}}]",
        list[str]: ": [text]",
    }
    names = (
        name + shapes.get(field.annotation, "") + ("" if field.is_required() else "?")
        for name, field in action.model_fields.items()
    )
    return f"{action.name}({', '.join(names)})"


def prompt_line(action: type[Action], chunk_bytes: int) -> str:
    hint = (action.__doc__ or "").replace("CHUNK", str(chunk_bytes))
    return f"{signature(action)}: {hint}" if hint else signature(action)


def reply_schema(actions: Iterable[type[Action]]) -> dict[str, Any]:
    """A JSON schema for one of these actions, in the subset that every server's grammar handles."""

    def envelope(action: type[Action]) -> dict[str, Any]:
        schema = action.model_json_schema()
        arguments = _simplified(schema, schema.get("$defs", {}))
        return object_schema({"tool_name": {"const": action.name}, "tool_args": arguments})

    return {"anyOf": [envelope(action) for action in actions]}


def object_schema(properties: dict[str, Any], required: list[str] | None = None) -> dict[str, Any]:
    names = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def _simplified(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Keeps shapes, types and "not empty". Patterns and upper bounds break some servers' grammars."""
    if "$ref" in schema:
        return _simplified(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _simplified(schema["anyOf"][0], definitions)
    if schema["type"] == "object":
        fields = {name: _simplified(field, definitions) for name, field in schema["properties"].items()}
        return object_schema(fields, schema.get("required", []))
    if schema["type"] == "array":
        return {"type": "array", "items": _simplified(schema["items"], definitions)}
    return {key: schema[key] for key in ("type", "minLength") if key in schema}
