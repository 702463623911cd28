"""The small commands that need no runtime."""

import time
from pathlib import Path

from actors.cli import parser
from actors.cli.call import Call
from actors.cli.commands import COMMANDS
from actors.cli.request import read_text
from actors.cli.text import line
from p4proto import __version__

TEMPLATE = Path(__file__).with_name("config.toml")


def version(call: Call) -> None:
    call.answer({"version": __version__}, [line(f"p4 {__version__}")])


def set_goal(call: Call) -> None:
    from actors.common.goals import write_goal

    goal = read_text(call.args.text).strip()
    write_goal(call.root, call.project, goal)
    told = f"Later turns in {call.project} " + ("will be given this goal." if goal else "have no goal.")
    call.answer({"project": call.project, "goal": goal}, [line(told)])


def bootstrap(call: Call) -> None:
    call.root.create()
    config, fresh, backup = call.root.config, TEMPLATE.read_bytes(), None
    if call.args.force and config.exists() and config.read_bytes() != fresh:
        backup = _unused(config.with_name(f"config.toml.{time.strftime('%Y%m%d-%H%M%S')}"))
        config.rename(backup)
    written = call.args.force or not config.exists()
    if written:
        config.write_bytes(fresh)
    lines = [f"Wrote {config}" if written else f"Kept {config}; --force resets it."]
    lines += [f"The old one is now {backup}"] if backup else []
    result = {"root": str(call.root.path), "config": str(config), "written": written}
    call.answer(result | {"backup": backup and str(backup)}, (line(each, overflow="leave") for each in lines))


def _unused(stem: Path) -> Path:
    while Path(f"{stem}.bak").exists():
        stem = Path(f"{stem}+")
    return Path(f"{stem}.bak")


def completion(call: Call) -> None:
    import shtab

    grammar = parser.build(COMMANDS, {"DIR": shtab.DIRECTORY, "PATH": shtab.FILE})
    script = shtab.complete(grammar, call.args.shell)
    call.answer({"shell": call.args.shell, "script": script}, [line(script, overflow="leave")])
