"""The entry point: reads the command line, runs one command, and turns any error into one message."""

import os
import sys
from contextlib import suppress
from importlib import import_module

from actors.cli.call import INTERRUPTED, PIPE_CLOSED, Call
from actors.cli.parser import parse
from actors.cli.screen import Screen
from actors.cli.text import line
from p4proto.errors import P4Error


def main(argv: list[str] | None = None) -> int:
    _fill_closed_streams()
    out, err = Screen(sys.stdout), Screen(sys.stderr)
    try:
        return _run(sys.argv[1:] if argv is None else argv, out, err)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    finally:
        out.settle()
        err.settle()


def _fill_closed_streams() -> None:
    """After `<&-` the runtime's lock would get descriptor 0, and be lost when the runtime gets its stdin."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _run(argv: list[str], out: Screen, err: Screen) -> int:
    try:
        arguments = parse(argv)
        module, function = arguments.handler.split(":")
        handler = getattr(import_module(f"actors.cli.{module}"), function)
        return handler(Call(arguments, out, err)) or 0
    except P4Error as error:
        message, code = str(error), error.exit_code
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message, code = f"{place}{error.strerror or error}.", 1
    err.show(line(("red bold", "p4: "), message))
    if "--json" in argv and not out.has_shown_json:
        with suppress(OSError):  # stdout may be what failed
            out.show_json({"error": message})
    return code


if __name__ == "__main__":
    sys.exit(main())
