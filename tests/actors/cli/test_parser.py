import re
import shlex
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

from actors.cli import commands
from actors.cli.commands import COMMANDS, TASK_OPTIONS
from actors.cli.main import main
from actors.cli.parser import parse
from p4proto import base, config
from p4proto.messages.planner import Submit

MANUAL = Path(__file__).parents[3] / "docs" / "commands.md"


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_a_command_has_a_handler_and_help_with_an_example_that_parses(command, capsys):
    module, function = command.handler.split(":")
    assert callable(getattr(import_module(f"actors.cli.{module}"), function))
    with pytest.raises(SystemExit):
        parse([command.name, "--help"])
    assert f"p4 {command.example}" in capsys.readouterr().out
    assert parse(shlex.split(command.example.partition(" >")[0])).command == command.name


def test_the_manual_names_every_command_and_option():
    words = set(re.findall(r"[\w-]+", MANUAL.read_text("utf-8")))
    flags = {flag for command in COMMANDS for flag, _ in command.options if flag.startswith("--")}
    assert {command.name for command in COMMANDS} | flags <= words


def test_what_the_table_repeats_of_p4proto_agrees_with_it():
    assert (get_args(base.Role), config.MAX_WORKERS) == (commands.ROLES, commands.MAX_WORKERS)
    options = {flag[2:].replace("-", "_") for flag, _ in TASK_OPTIONS}
    assert options - set(Submit.model_fields) == {"detach"}


@pytest.mark.parametrize(
    "words", ["--root r --json status", "status --json --root r", "--root=r status --json"]
)
def test_common_options_go_before_or_after_the_command(words):
    arguments = parse(words.split())
    assert (arguments.command, arguments.root, arguments.json) == ("status", "r", True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("rnu x", "Did you mean run?"),
        ("run fix the bug", "in quotes"),
        ("run x --chekc y", "Did you mean --check?"),
        ("run", "TEXT"),
        ("run ' '", "The task is empty"),
        ("run x --check ''", "--check is empty"),
        ("run x --role boss", "coding"),
        ("run x --max-minutes nan", "above 0"),
        ("run x --project /no/such/folder", "/no/such/folder is not a folder"),
        ("chat --detach", "--message"),
        ("up --workers 0", "from 1 to"),
        ("dashboard --port 70000", "65535"),
        ("clean --older-than -1", "days"),
        ("undo ''", "TURN is empty"),
        ("wait abc", "no turn abc"),
        ("report", "No turn has run"),
    ],
)
def test_bad_usage_is_one_message_and_creates_nothing(words, said, tmp_path, capsys):
    assert main(["--root", str(tmp_path / "root"), *shlex.split(words)]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), list(tmp_path.iterdir())) == ("", 1, []) and said in err
