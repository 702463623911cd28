"""How one command bears on a script's status: `exit`, `set`, `[ ]`, and the plain case."""

import re

from tree_sitter import Node

from actors.planner.mechanisms.shell import commands, flow, syntax
from actors.planner.mechanisms.shell.commands import Command
from actors.planner.mechanisms.shell.flow import EITHER, FAIL, PASS, Flow

_STEPS = {True: PASS, False: FAIL, None: EITHER}
_STATUS = r'"?\$\{?(\?|\w+)\}?"?'
_STATUS_TEST = re.compile(rf'(?:\[\[?|test) {_STATUS} (-eq|==?|-ne|!=|-gt) "?0"?(?: \]\]?)?')
_STATUS_EXIT = re.compile(rf"exit(?: {_STATUS})?")


def status_use(source: str) -> Flow | None:
    """The flow of a command that turns on a variable, as `exit $?` and `[ $code -eq 0 ]` do."""
    if use := _STATUS_EXIT.fullmatch(source):
        return flow.Exit(flow.Recall(use[1] or "?"))
    if use := _STATUS_TEST.fullmatch(source):
        recall = flow.Recall(use[1])
        return recall if use[2] in ("-eq", "=", "==") else flow.If(recall, FAIL, PASS)
    return EITHER if source.startswith("test ") and "$" in source else None


def flow_of(command: Command, first_word: str) -> Flow:
    match command.program:
        case "exit":
            code = "".join(command.arguments)
            return flow.Exit(_STEPS[int(code) % 256 == 0] if re.fullmatch(r"\d{1,9}", code) else EITHER)
        case "set":
            return flow.Sequence([*shell_options(command.arguments)[0], PASS])
        case "break" | "continue" | "trap":
            return PASS
    # A wrapper can fail by itself, as `timeout 1 sleep 2` does.
    status = commands.fixed_status(command)
    if status is not None and not first_word.endswith(("timeout", "xargs")):
        return _STEPS[status]
    return flow.Step(is_check=True) if commands.is_check(command, first_word) else EITHER


def shell_options(arguments: list[str]) -> tuple[list[Flow], list[str]]:
    """The settings that `set` or `bash` is given, and the words that follow them."""
    settings: list[Flow] = []
    words = iter(arguments)
    for word in words:
        if not word.startswith(("-", "+")):
            return settings, [word, *words]
        if not word.startswith("--"):
            names = ["errexit"] * ("e" in word) + ([next(words, "")] if "o" in word else [])
            settings += [flow.SetOption(name, on=word[0] == "-") for name in names]
    return settings, []


def bracket_test(node: Node) -> Flow:
    words: list[str] = []
    pending = node.children[-2:0:-1]
    while pending:
        part = pending.pop()
        if part.type.endswith("_expression"):
            pending += reversed(part.children)
        else:
            words.append(syntax.value_of(part, {}) if part.is_named else part.type)
    return _STEPS[commands.truth_of(words)]
