"""Every command and option, as data. A command's module is imported only when it runs."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, NamedTuple

ROLES = ("reasoning", "fast", "coding", "terminal")
SHELLS = ("bash", "zsh", "fish", "tcsh")
MAX_WORKERS = 256  # like ROLES, it repeats p4proto, whose models are too slow to import here

Option = tuple[str, dict[str, Any]]


class Command(NamedTuple):
    name: str
    handler: str  # "module:function" under actors.cli. It takes a Call and returns an exit code, or None.
    summary: str
    example: str
    options: tuple[Option, ...] = ()


def option(name: str, help: str, metavar: str | None = None, **settings: Any) -> Option:
    """Takes argparse's settings. With no `metavar` it is a switch."""
    return name, {"help": help, **({"metavar": metavar} if metavar else {"action": "store_true"}), **settings}


def number(kind: type, wanted: str, fits: Callable[[float], bool]) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not fits(value):
            raise ArgumentTypeError(f"{text!r} is not {wanted}")
        return value

    return read


_MINUTES = number(float, "a number above 0", lambda value: 0 < value < math.inf)
_DAYS = number(float, "a number of days", lambda value: 0 <= value < math.inf)
_PORT = number(int, "a port from 0 to 65535", lambda value: 0 <= value <= 65535)
_WHOLE = number(int, "a whole number from 1 to a million", lambda value: 1 <= value <= 10**6)
_COUNT = number(int, f"a whole number from 1 to {MAX_WORKERS}", lambda value: 1 <= value <= MAX_WORKERS)

PROJECT = option("--project", "the folder to work on (default: the current one)", "DIR")
WORKERS = option("--workers", "how many turns may run side by side", "N", type=_COUNT)
TURN = option("turn", "a turn's id or the start of it (default: this project's latest)", "TURN", nargs="?")
ONE_TURN = (TURN, PROJECT)
TASK_OPTIONS = (
    option("--check", "a command that must exit 0 at the end; repeatable", "CMD", action="append"),
    option("--expect", "a file that must exist at the end; repeatable", "PATH", action="append"),
    PROJECT,
    option("--session", "go on with this conversation, or start it", "NAME"),
    option("--model", "use this model and no other", "M"),
    option("--role", f"{', '.join(ROLES)} (default: picked from the request)", "R", choices=ROLES),
    option("--detach", "queue the turn and return"),
    option("--no-apply", "keep even verified changes out of the project until `p4 apply`"),
    option("--in-place", "work in the project itself, not in a private copy"),
    option("--allow-network", "let commands reach the network, this machine's included"),
    option("--allow-test-changes", "accept work whose checks pass only with changed tests"),
    option("--no-sandbox", "run commands with no confinement"),
    option("--env", "pass this variable on to commands; repeatable", "NAME", action="append"),
    option("--max-minutes", "stop the turn after this long", "N", type=_MINUTES),
)

COMMANDS = (
    Command(
        "run",
        "turns:run",
        "take a task to a checked result",
        'run "Make the failing test pass" --check "pytest -q"',
        (option("text", "the task; - reads it from stdin", "TEXT"), *TASK_OPTIONS),
    ),
    Command(
        "chat",
        "turns:chat",
        "hold a conversation",
        'chat --check "pytest -q"',
        (
            option("--message", "queue this on session main and return; - reads it from stdin", "TEXT"),
            option("--plain", "only answer: no tools, copy or judge"),
            *TASK_OPTIONS,
        ),
    ),
    Command("wait", "turns:wait", "follow a turn to its end and report it", "wait 3fa9", ONE_TURN),
    Command("run-loop", "turns:run_loop", "follow the queue until it is empty", "run-loop"),
    Command(
        "steer",
        "turns:steer",
        "give a running turn an instruction",
        'steer 3fa9 "Leave the public API as it is"',
        (
            option("turn", "a turn's id or the start of it", "TURN"),
            option("text", "the instruction; - reads it from stdin", "TEXT"),
        ),
    ),
    Command("cancel", "turns:cancel", "stop a turn and its commands", "cancel 3fa9", ONE_TURN),
    Command("diff", "changes:diff", "print a turn's changes", "diff 3fa9 > work.patch", ONE_TURN),
    Command("apply", "changes:apply", "bring a turn's changes into the project", "apply 3fa9", ONE_TURN),
    Command("undo", "changes:undo", "take a turn's changes out of the project", "undo", ONE_TURN),
    Command(
        "status",
        "status:status",
        "show the runtime and recent turns, or one turn",
        "status 3fa9",
        (option("turn", "a turn's id or the start of it", "TURN", nargs="?"),),
    ),
    Command(
        "logs",
        "logs:logs",
        "print a turn's events",
        "logs 3fa9 --follow",
        (*ONE_TURN, option("--follow", "go on printing until the turn ends")),
    ),
    Command("report", "report:report", "show a turn's time, tokens and evidence", "report 3fa9", ONE_TURN),
    Command(
        "dashboard",
        "dashboard:dashboard",
        "start the dashboard and print its address",
        "dashboard --port 0",
        (
            option("--host", "the address to listen on (default: 127.0.0.1)", "H"),
            option("--port", "the port (default: 8899; 0 picks a free one)", "P", type=_PORT),
            PROJECT,
        ),
    ),
    Command(
        "set-goal",
        "settings:set_goal",
        "give this project's later turns a standing goal",
        'set-goal --text "Keep Python 3.9 support"',
        (option("--text", "the goal; empty text clears it, - reads stdin", "TEXT", required=True), PROJECT),
    ),
    Command("up", "service:up", "start the runtime to stay", "up --workers 4", (WORKERS,)),
    Command("down", "service:down", "stop the runtime; open turns resume at its next start", "down"),
    Command("worker", "service:worker", "run the runtime in the foreground", "worker", (WORKERS,)),
    Command(
        "clean",
        "clean:clean",
        "delete old sessions, but not open turns or unapplied work",
        "clean --older-than 7",
        (option("--older-than", "the age to delete from (default: 30)", "DAYS", type=_DAYS, default=30.0),),
    ),
    Command(
        "bootstrap",
        "settings:bootstrap",
        "make the root and a commented config.toml",
        "bootstrap",
        (option("--force", "reset the config, keeping a copy of the old one"),),
    ),
    Command("ollama-status", "models:status", "show the server and each role's model", "ollama-status"),
    Command("doctor", "doctor:doctor", "check every prerequisite and give each fix", "doctor", (PROJECT,)),
    Command(
        "eval",
        "evaluation.command:run",
        "find out which of your models can do the work",
        "eval qwen3-coder devstral --easiest 10",
        (
            option("models", "a model to try", "MODEL", nargs="+"),
            option("--tasks", "a folder of your own tasks (default: the packaged ones)", "DIR"),
            option("--easiest", "only the first N tasks", "N", type=_WHOLE),
            option("--only", "only this task, by name or number; repeatable", "NAME", action="append"),
            option("--max-steps", "steps allowed for a task (default: 40)", "N", type=_WHOLE, default=40),
            option(
                "--max-minutes", "time allowed for a task (default: 10)", "N", type=_MINUTES, default=10.0
            ),
            option("--fresh", "run again what already has a result"),
        ),
    ),
    Command(
        "completion",
        "settings:completion",
        "print a shell's completion script",
        "completion bash > ~/.local/share/bash-completion/completions/p4",
        (option("shell", ", ".join(SHELLS), "SHELL", choices=SHELLS),),
    ),
    Command("version", "settings:version", "print the version", "version"),
)
