"""The command line's grammar, built from the table of commands."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from actors.cli.commands import COMMANDS, Command
from p4proto import __version__
from p4proto.errors import UsageError

DESCRIPTION = (
    "Give a task to a local model, and get a verified result\nor a plain account of why there is none."
)


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def program() -> str:
    return "p4-agent" if os.path.basename(sys.argv[0]) == "p4-agent" else "p4"


def build(commands: Iterable[Command], completers: Mapping[str, object] = {}) -> ArgumentParser:
    """`completers` says, by metavar, how a shell completes an option's value."""
    name = program()
    parser = _Parser(prog=name, description=DESCRIPTION, epilog=_example(COMMANDS[0]))
    _add_common_options(parser)
    parser.add_argument("--version", action="version", version=f"p4 {__version__}", help="print the version")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", prog=name)
    for command in commands:
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        each = choices.add_parser(
            command.name, help=command.summary, description=description, epilog=_example(command)
        )
        each.set_defaults(command=command.name, handler=command.handler)
        for flag, settings in command.options:
            action = each.add_argument(flag, **settings)
            if completer := completers.get(settings.get("metavar", "")):
                vars(action)["complete"] = completer
        _add_common_options(each)
    return parser


def parse(argv: list[str]) -> Namespace:
    name = _command_name(argv)
    named = [command for command in COMMANDS if command.name == name]
    if name and not named and not name.startswith("-"):
        raise UsageError(f"There is no command {name!r}. {_suggestion(name, [c.name for c in COMMANDS])}")
    parser = build(named or COMMANDS)  # building them all would add milliseconds to every start
    arguments, extra = parser.parse_known_args(argv, Namespace(root=None, json=False, project=None))
    if extra:
        raise UsageError(_explain_extra(extra[0], named))
    if "handler" not in arguments:
        parser.print_help(sys.stderr)
        parser.exit(2)
    return arguments


def _add_common_options(parser: ArgumentParser) -> None:
    """They may come before the command or after it, so neither place may set a default."""
    where = "P4's own state (default: $P4_ROOT, else your state folder)"
    parser.add_argument("--root", metavar="DIR", default=SUPPRESS, help=where)
    parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON on stdout")


def _example(command: Command) -> str:
    return f"example:\n  {program()} {command.example}"


def _command_name(argv: list[str]) -> str:
    words = iter(argv)
    for word in words:
        if word == "--root":
            next(words, None)
        elif word != "--json" and not word.startswith("--root="):
            return word
    return ""


def _explain_extra(word: str, named: list[Command]) -> str:
    if named and not word.startswith("-"):
        example = f"{program()} {named[0].example}"
        return f"{word!r} is one argument too many. Put text with spaces in quotes, as in: {example}"
    flags = [flag for command in named for flag, _ in command.options] + ["--root", "--json"]
    return f"There is no option {word}. {_suggestion(word, flags, *(command.name for command in named))}"


def _suggestion(word: str, known: list[str], *command: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"See `{' '.join([program(), *command])} --help`."
