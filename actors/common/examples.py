"""Actions written out for the model to copy. They are built from the real classes, so they stay valid."""

import json

from p4proto.actions import Action, Condition, ListFiles, TaskContract


def as_reply(action: Action) -> str:
    return json.dumps({"tool_name": action.name, "tool_args": action.arguments()}, ensure_ascii=False)


LIST_EXAMPLE = as_reply(ListFiles(path="."))
CONTRACT_EXAMPLE = as_reply(
    TaskContract(
        intent="<your change>",
        done_when=[Condition(condition="<what will be true>", check="<shell command that fails until then>")],
    )
)
