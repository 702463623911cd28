"""Taking a tool's name and arguments out of a JSON object, in any of the usual layouts."""

from typing import Any

from actors.common.loose_json import read_value
from actors.planner.replies.outcome import SEND_ONE, Call, Unusable, malformed
from p4proto.actions import ACTIONS

_NAME_KEYS = ("tool_name", "toolName", "tool", "function", "action", "name")
_ARGUMENT_KEYS = (
    *("tool_args", "toolArgs", "arguments", "args", "parameters", "params"),
    *("input", "tool_input", "action_input", "tool_arguments"),
)
_WRAPPER_KEYS = ("tool_calls", "tool_call", "function", "function_call", "functionCall", "tool_use", "action")
_OTHER_LAYOUT = "tool_envelope_recovered"
_NO_NAME = Unusable("invalid_tool_envelope", f"Your JSON has no tool_name. {SEND_ONE}")


def calls_in(members: dict[str, Any], recovery: str = "") -> list[Call | Unusable]:
    """`recovery` is what it took to get this object, if anything."""
    name_key = next((key for key in _NAME_KEYS if isinstance(members.get(key), str)), None)
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in members), None)
    if name_key and arguments_key:
        arguments = members[arguments_key]
        is_ours = (name_key, arguments_key, type(arguments)) == ("tool_name", "tool_args", dict)
        return [_call(members[name_key], arguments, recovery or ("" if is_ours else _OTHER_LAYOUT))]

    recovery = recovery or _OTHER_LAYOUT
    for key in _WRAPPER_KEYS:
        wrapped = members.get(key)
        inner = [item for item in (wrapped if type(wrapped) is list else [wrapped]) if type(item) is dict]
        if inner:
            return [call for item in inner for call in calls_in(item, recovery)]
    # Plenty of data has a "name", so with no arguments beside it, it must be one of ours.
    if name_key and (name_key != "name" or members[name_key] in ACTIONS):
        flat = {key: value for key, value in members.items() if key != name_key}
        return [Call(members[name_key], flat, recovery)]
    if len(members) == 1:
        [(name, arguments)] = members.items()
        if name in ACTIONS and type(arguments) is dict:
            return [Call(name, arguments, recovery)]
    return [_NO_NAME if members else Unusable(_NO_NAME.issue, _NO_NAME.detail, empty=True)]


def _call(name: str, arguments: Any, recovery: str) -> Call | Unusable:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        found = read_value(arguments, 0)
        if found.fault or arguments[found.end :].strip():
            return malformed(found.fault or "text follows the arguments")
        arguments = found.value
    if arguments in (None, "", []):
        arguments = {}
    if not isinstance(arguments, dict):
        return Unusable(
            "invalid_tool_envelope", f"tool_args must be an object of named arguments. {SEND_ONE}"
        )
    return Call(name, arguments, recovery)
