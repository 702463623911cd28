"""Making an action of a call. What has one reading is translated; what might mean something else is not."""

import functools
import re
import shlex
from typing import Any

from pydantic import ValidationError

from actors.common.loose_json import read_value
from actors.planner.replies import aliases
from actors.planner.replies.aliases import folded
from actors.planner.replies.outcome import Call, Parsed, Unusable, malformed
from p4proto.actions import (
    ACTIONS,
    Action,
    AppendFile,
    Condition,
    Edit,
    ReadFile,
    ReplaceText,
    RunCommand,
    WriteFile,
    signature,
)
from p4proto.base import Model

Arguments = dict[str, Any]

# Some agents count `timeout` in seconds and some in milliseconds. No one means this many seconds.
_SURELY_MILLISECONDS = 5000
_MAX_LINE_DIGITS = 18  # more would not fit a message
_SURROGATE = re.compile("[\ud800-\udfff]")
_DIFF_MARKER = re.compile(r"^(?:[-<]{3,9} (SEARCH)|={3,9}|[+>]{3,9} (REPLACE)) *(?:\r?\n|\Z)", re.MULTILINE)
_CODE_FIELDS = ("query", "content", "old_text", "new_text", "command", "check")
_EXPECTED = {"string": "one string", "int": "a whole number", "float": "a number", "list": "a list"}


def to_action(call: Call) -> Parsed | Unusable:
    kind, given = _kind_of(call)
    if kind is None:
        detail = f"There is no action {_brief(call.name)}. Send one of: {', '.join(ACTIONS)}."
        return Unusable("schema_validation_failed", detail)
    try:
        arguments, extras = _sorted_out(kind, given)
        if extras:
            kind = _absorb(kind, arguments, extras)
        action = kind.model_validate(_all_coerced(arguments))
    except RecursionError:
        return malformed("it is nested too deeply")
    except ValueError as error:
        fault = _in_words(error) if isinstance(error, ValidationError) else error
        detail = f"{kind.name} {fault}. Send {signature(kind)}."
        return Unusable("schema_validation_failed", detail, empty=all(map(_is_blank, given.values())))
    renamed = call.name != kind.name or any(key not in given for key in arguments)
    return Parsed(action, call.recovery or ("tool_alias_recovered" if renamed else ""))


def _kind_of(call: Call) -> tuple[type[Action] | None, Arguments]:
    if call.name in ACTIONS:
        return ACTIONS[call.name], call.arguments
    # As in `functions.bash`, and gpt-oss's `bash<|channel|>commentary`.
    name, given = folded(call.name.partition("<|")[0].rpartition(".")[2]), dict(call.arguments)
    if name in aliases.EDITORS:
        return ACTIONS.get(aliases.EDITOR_COMMANDS.get(str(given.pop("command", "")), "")), given
    return ACTIONS.get(aliases.TOOLS.get(name, "")), given


@functools.cache
def _fields_of(kind: type[Model]) -> tuple[dict[str, bool], dict[str, str]]:
    """Whether each field is required, and the field that each alias stands for."""
    required = {name: field.is_required() for name, field in kind.model_fields.items()}
    return required, aliases.argument_names(list(required))


def _sorted_out(kind: type[Model], given: Arguments) -> tuple[Arguments, dict[str, tuple[str, Any]]]:
    """The arguments under P4's names, and the others by folded name, each with its own name and value."""
    required, fields = _fields_of(kind)
    arguments: Arguments = {}
    extras = {}
    for key, value in given.items():
        field = key if key in required else fields.get(folded(key))
        # Beside the real argument, a `summary` or a `message` is the model's remark and no rival.
        if field is None or (field != key and field in given and folded(key) in aliases.REMARKS):
            extras[folded(key)] = key, value
        elif value is None or (not required[field] and value in ("", "null", "None")):
            continue
        elif arguments.setdefault(field, value) != value:
            raise ValueError(f"got two different values for {field}")
    return arguments, extras


def _absorb(kind: type[Action], arguments: Arguments, extras: dict[str, tuple[str, Any]]) -> type[Action]:
    """Works other agents' options into `arguments`, and refuses any that it would be wrong to ignore."""
    for name, (key, value) in extras.items():
        text = str(value).strip().lower()
        if text in ("", "none", "null", "false", "[]", "{}") or text in aliases.DEFAULTS.get(name, ()):
            continue
        if kind is ReadFile:
            _absorb_range(arguments, name, re.findall(r"-?\d{1,9}", text))
        elif kind is WriteFile and (name, text) in (("append", "true"), ("mode", "a"), ("mode", "append")):
            kind = AppendFile
        elif kind is ReplaceText and name == "edits" and not arguments.keys() - {"path"}:
            edits = _as_list(value)
            if len(edits) != 1 or type(edits[0]) is not dict or "edits" in map(folded, edits[0]):
                raise ValueError("makes one edit at a time")
            edit, options = _sorted_out(kind, edits[0])
            arguments.update(edit)
            _absorb(kind, arguments, options)
        elif kind is ReplaceText and name == "diff" and not arguments.keys() - {"path"}:
            arguments["old_text"], arguments["new_text"] = _sides_of(str(value))
        elif kind is RunCommand and name in ("timeout", "timeoutms"):
            if re.fullmatch(r"\d{1,12}(\.\d+)?", text) and (number := float(text)):
                in_milliseconds = name == "timeoutms" or number >= _SURELY_MILLISECONDS
                arguments.setdefault("timeout_seconds", number / 1000 if in_milliseconds else number)
        elif kind is RunCommand and name in aliases.WORKING_FOLDER and isinstance(value, str):
            command = _coerced("command", arguments.get("command"))
            if value not in (".", "./") and command and isinstance(command, str):
                arguments["command"] = f"cd {shlex.quote(value)} || exit; {command}"
        elif issubclass(kind, Edit | RunCommand) and name not in aliases.REMARKS:
            raise ValueError(f"has no argument {_brief(key)}")
    return kind


def _sides_of(diff: str) -> tuple[str, str]:
    """The two texts of one SEARCH/REPLACE block, as Cline's models write it."""
    match _DIFF_MARKER.split(diff.strip()):
        case ["", "SEARCH", None, old, None, None, new, None, "REPLACE", ""]:
            return old, new
    raise ValueError("makes one edit at a time")


def _absorb_range(arguments: Arguments, name: str, numbers: list[str]) -> None:
    if name in ("viewrange", "linerange", "lines") and len(numbers) == 2:
        arguments.setdefault("start_line", numbers[0])
        if numbers[1] != "-1":  # which means the last line; the hyphen of "3-9" is no sign
            arguments.setdefault("end_line", numbers[1].lstrip("-"))
    elif name == "limit" and len(numbers) == 1 and str(first := arguments.get("start_line", 1)).isdecimal():
        arguments.setdefault("end_line", max(int(first), 1) + int(numbers[0]) - 1)


def _all_coerced(arguments: Arguments) -> Arguments:
    return {field: _coerced(field, value) for field, value in arguments.items()}


def _coerced(field: str, value: Any) -> Any:
    """The value in the shape that the field has. Pydantic itself reads numbers from strings."""
    if field == "done_when":
        return [_condition(item) if type(item) is dict else item for item in _as_list(value)]
    if field == "findings":
        return _as_list(value)
    if field in ("start_line", "end_line") and len(str(value)) > _MAX_LINE_DIGITS:
        raise ValueError(f"needs {field} to be a line number")
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError(f"has half of a \\u escape pair in {field}")
        # JSON reads the `\b` of a regular expression as a backspace, which no one means in code.
        return value.replace("\b", r"\b") if field in _CODE_FIELDS else value
    if field == "command" and type(value) is list and all(type(word) is str for word in value):
        return _command_line(value)
    if type(value) is int and field not in ("start_line", "end_line", "timeout_seconds"):
        return str(value)
    return value


def _condition(given: Arguments) -> Arguments:
    return _all_coerced(_sorted_out(Condition, given)[0])


def _command_line(words: list[str]) -> str | list[str]:
    match words:
        case ["bash" | "sh", "-c" | "-lc", script] | [script]:
            return script
        case [program, *_] if " " not in program and not {"&&", "||", "|", ";", ">"} & set(words):
            return shlex.join(words)
    return words  # perhaps a list of commands


def _as_list(value: Any) -> list[Any]:
    """Tag markups carry a list as its JSON text, and models send a lone item bare."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        found = read_value(value, 0)
        if not found.fault and not value[found.end :].strip():
            value = found.value
    return value if type(value) is list else [] if _is_blank(value) else [value]


def _is_blank(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _in_words(error: ValidationError) -> str:
    faults = error.errors(include_url=False, include_context=False, include_input=False)
    missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
    if missing:
        return f"needs {' and '.join(dict.fromkeys(missing))}"
    problem, (field, *inside) = faults[0]["type"], faults[0]["loc"]
    if problem.endswith("too_short"):
        return f"needs {inside[-1] if inside else field}, which was empty"
    if field == "done_when":
        return "needs each item of done_when to be an object with condition and check, both strings"
    if field == "findings":
        return "needs findings to be a list of strings"
    return f"needs {field} to be {_EXPECTED.get(problem.partition('_')[0], 'a number above 0')}"


def _brief(name: str) -> str:
    """A name of the model's, short and plain enough to say back to it."""
    return '"' + re.sub(r"[^\w .-]", "?", name[:40]) + '"'
