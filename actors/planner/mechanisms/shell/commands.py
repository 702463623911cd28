"""What one simple command does, judged from its words alone."""

import operator
import posixpath
import re
from typing import NamedTuple

from actors.planner.mechanisms.shell import programs
from actors.planner.mechanisms.shell.syntax import UNKNOWN

_VERSIONED = re.compile(r"(python|pip|pytest)[\d.]+")
_ASSIGNMENT = re.compile(r"\w+=")
_IN_PLACE = re.compile(r"-[0a-hj-zE]{0,3}i.*|--in-place.*")
_HARMLESS_PYTHON = re.compile(
    r"""pass|print\(('[^'\\]*'|"[^"\\]*"|\d*|True|False)\)|(sys\.)?exit\(0?\)|assert True|import sys|"""
)
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class Command(NamedTuple):
    program: str
    arguments: list[str]
    operands: list[str]  # the arguments that are neither options nor their values
    options: set[str]  # without any `=value`

    def is_one_of(self, phrases: frozenset[tuple[str, ...]]) -> bool:
        return any((self.program, *self.operands[:count]) in phrases for count in range(3))

    def after(self, *options: str) -> str | None:
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        return next((value for option, value in pairs if option in options), None)


def command_of(words: list[str], wrappers_left: int = 8) -> Command:
    """The command that really runs, without `env`, `uv run`, `python -m` and the like."""
    program = words[0].rpartition("/")[2]
    if versioned := _VERSIONED.fullmatch(program):
        program = versioned[1]
    arguments = words[1:]
    places = _operand_places(program, arguments)
    operands = [arguments[place] for place in places]
    options = {word.partition("=")[0] for word in arguments if word.startswith("-")}
    for place in places[_words_before_wrapped(program, arguments, places) :]:
        if wrappers_left and not _ASSIGNMENT.match(arguments[place]):
            return command_of(
                arguments[place:] + ([UNKNOWN] if program == "xargs" else []), wrappers_left - 1
            )
    return Command(program, arguments, operands, options)


def _operand_places(program: str, arguments: list[str]) -> list[int]:
    valued = programs.VALUED_OPTIONS.get(program, ())
    return [
        place
        for place, word in enumerate(arguments)
        if not word.startswith("-") and not (place and arguments[place - 1] in valued)
    ]


def _words_before_wrapped(program: str, arguments: list[str], places: list[int]) -> int:
    """How many operands are the program's own: all of them, unless it runs another command."""
    if not places:
        return 0
    first, own_options = arguments[places[0]], arguments[: places[0]]
    if (program, first) in programs.WRAPPERS or program == "timeout":
        return 1
    if program == "python":
        wraps = "-m" in own_options or first.endswith("manage.py")
    elif program in ("yarn", "pnpm"):
        wraps = (first,) in programs.CHECKERS
    else:
        wraps = (program,) in programs.WRAPPERS and not (
            program == "command" and {"-v", "-V"} & {*own_options}
        )
    return 0 if wraps else len(places)


def files_written(command: Command) -> list[str]:
    """With UNKNOWN for files that the command does not spell out."""
    program, arguments, operands, options = command
    if options & programs.INFO_OPTIONS or "--dry-run" in options:
        return []
    if program in programs.WRITES_ALL | programs.WRITES_LAST:
        return _copied_or_changed(command)
    if program in programs.WRITES_ALL_BUT_FIRST:
        return operands[1:] or operands  # the mode may look like an option: `chmod -x f`
    if program in ("sed", "perl"):
        return _edited_in_place(command)
    if program == "dd":
        return [word[3:] for word in arguments if word.startswith("of=")]
    if program in programs.WRITES_AFTER_OPTION:
        target = command.after(*programs.WRITES_AFTER_OPTION[program])
        return [target] if target and target != "-" else []
    if program in ("tar", "unzip"):
        return [command.after("-C", "-d") or "."] if _extracts(command) else []
    if program == "find" and "-delete" in options:
        return [found_by(command)]
    changes = command.is_one_of(programs.CHANGERS) or options & programs.CHANGING_OPTIONS.get(program, set())
    looking = programs.LOOK_OPTIONS | programs.CHECKING_OPTIONS.get(program, set())
    is_rehearsal = options & looking or (program == "git" and has_letter(options, "n"))
    return [UNKNOWN] if (changes and not is_rehearsal) or writes_git(command) else []


def found_by(find: Command) -> str:
    """A path that stands for whatever this `find` finds."""
    start = find.arguments[0] if find.arguments[:1] == find.operands[:1] != [] else "."
    return posixpath.join(start, UNKNOWN)


def _copied_or_changed(command: Command) -> list[str]:
    program, _, operands, options = command
    if program not in programs.WRITES_LAST and program != "mv":
        return operands
    if len(operands) < 2 or (program == "rsync" and has_letter(options, "n")):
        return []
    target = command.after("-t") or operands[-1]
    sources = [operand for operand in operands if operand != target]
    is_folder = target.endswith("/") or "-t" in options
    written = [posixpath.join(target, posixpath.basename(s)) for s in sources] if is_folder else [target]
    return written + sources if program == "mv" else written


def _edited_in_place(command: Command) -> list[str]:
    switch = next(filter(_IN_PLACE.fullmatch, command.arguments), None)
    if switch is None:
        return []
    operands = [operand for operand in command.operands if operand]  # macOS: `sed -i ''`
    files = operands if command.options & programs.VALUED_OPTIONS[command.program] else operands[1:]
    backup = "".join(re.findall(r"\..*|~", switch))
    return files + [file + backup for file in files]


def _extracts(command: Command) -> bool:
    if command.program == "unzip":
        return bool(command.operands) and not command.options & {"-l", "-t", "-p", "-v", "-Z"}
    mode = {"-" + word.removeprefix("-") for word in command.arguments[:1]}
    return ("--extract" in command.options or has_letter(mode, "x")) and not has_letter(
        mode | command.options, "O"
    )


def has_letter(options: set[str], letter: str) -> bool:
    return any(letter in option for option in options if not option.startswith("--"))


def writes_git(command: Command) -> bool:
    if command.program != "git" or not command.operands or command.options & {"--dry-run", "--help", "-h"}:
        return False
    action, *rest = command.operands
    lists = programs.GIT_LISTING & {*rest[:1], *command.options}
    if action in programs.GIT_WRITERS:
        return not (action == "stash" and lists)
    return not lists and len(rest) >= programs.GIT_WRITERS_GIVEN_OPERANDS.get(action, len(rest) + 1)


def is_check(command: Command, path: str) -> bool:
    """Whether it tests, builds, lints or type-checks. `path` is the command's first word."""
    program, _, operands, options = command
    disarming = programs.DISARMING_OPTIONS_OF.get(program, frozenset())
    if options and options & (programs.INFO_OPTIONS | programs.DISARMING_OPTIONS | disarming):
        return False
    if command.is_one_of(programs.CHECKERS) or options & programs.CHECKING_OPTIONS.get(program, set()):
        return True
    if program in programs.TASK_RUNNERS:
        tasks = [task for task in operands if task != "run" and not _ASSIGNMENT.match(task)]
        if not tasks or command.is_one_of(programs.CHANGERS):
            return not tasks and program in programs.BUILD_BY_DEFAULT
        chosen = tasks[:1] if program in ("npm", "pnpm", "yarn", "bun") else tasks
        return any(_is_named_with(programs.CHECK_WORDS, task) for task in chosen)
    if program in programs.INTERPRETERS:
        runs_a_file = operands and not options & {"-c", "-e"}
        return bool(runs_a_file) and _is_named_with(
            programs.SCRIPT_CHECK_WORDS, posixpath.basename(operands[0])
        )
    if command.is_one_of(programs.FORMATTERS):
        return bool(options & programs.CHECK_OPTIONS)
    is_project_script = "/" in path and not path.startswith(("/bin/", "/usr/")) and path.endswith(program)
    return is_project_script and _is_named_with(programs.SCRIPT_CHECK_WORDS, program)


def _is_named_with(words: frozenset[str], name: str) -> bool:
    return not words.isdisjoint(re.split(r"[-_.:]", name.lower()))


def fixed_status(command: Command) -> bool | None:
    """True if it always passes, False if it always fails."""
    program, arguments, _, _ = command
    if program in programs.NEVER_FAIL or (program in programs.NEVER_FAIL_BARE and not arguments):
        return True
    if program == "false":
        return False
    if program == "test":
        return truth_of(arguments)
    if program == "python" and len(arguments) == 2 and arguments[0] == "-c":
        return all(_HARMLESS_PYTHON.fullmatch(part.strip()) for part in arguments[1].split(";")) or None
    return None


def truth_of(test: list[str]) -> bool | None:
    """The outcome of `test`, `[ ]` or `[[ ]]`, if it compares constants."""
    if any(mark in word for word in test for mark in (UNKNOWN, "*", "?", "[", "(")):
        return None
    match test:
        case ["!", *rest] if 0 < len(rest) <= 3:
            truth = truth_of(rest)
            return None if truth is None else not truth
        case [word] | ["-n", word]:
            return word != ""
        case ["-z", word]:
            return word == ""
        case ["-d" | "-e", "." | "/"]:
            return True
        case [left, "=" | "==" | "!=" as sign, right]:
            return (left == right) == (sign != "!=")
        case [left, sign, right] if sign in _COMPARISONS and re.fullmatch(
            r"\d{1,18} \d{1,18}", f"{left} {right}"
        ):
            return bool(_COMPARISONS[sign](int(left), int(right)))
    return None
