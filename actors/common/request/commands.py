"""The commands that a request says to run, and whether they have been."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from actors.common.request.sentences import (
    CODE,
    EARLIER_ITEMS,
    FENCED,
    IMPERATIVE,
    ITEM,
    JA_PLEASE,
    MORE_ITEMS,
    ZH_IMPERATIVE,
    at_both_ends,
    context_of,
    is_ordered,
    pattern,
)

_RUN_BEFORE = pattern(
    rf"{IMPERATIVE}(?:re-?run|run|execute):? "
    r"(?:the (?:command|script):? |(?:the |all )*tests (?:with|using|via) )?"
    rf"{EARLIER_ITEMS}$"
    rf"|{ZH_IMPERATIVE}(?:运行|運行|执行|執行|跑)(?:一下|一遍)?(?:命令)?[:：]?\s*(?:{ITEM}\s*[、和]\s*)*$"
)
_RUN_AFTER = pattern(rf"{MORE_ITEMS}\s*(?:コマンド)?を\s*(?:再?実行{JA_PLEASE}|走らせて(?![いもる]))")
_REPORT_AFTER = pattern(
    r"\s*(?:命令)?(?:时|時|的|会|會|就|[，,]?(?:报错|失败|出错|出现|提示|没有?反应)"
    r"|(?:之|以)?后.{0,6}(?:报错|失败|出错|崩溃|出现))"
    r"|,? and (?:it|you|I)\b"
)
# How to use the project, or words for a document.
_USAGE_BEFORE = pattern(r"^\W*to (?:start|launch|serve|use)\b|\b(?:says?|reads?):")
_COMMAND = re.compile(r"(?:\w+=\S* )*(?:[a-z][a-z0-9+.-]*|[\w.-]*/[\w./-]+)(?: .*)?")
_PLACEHOLDER = re.compile(r"<\w[^<>]*>|\.\.\.(?<!/\.\.\.)|…")
# One word alone may as well be a function, a file or a test, unless it is one of these.
_PROGRAMS = re.compile(
    "ls|pwd|date|whoami|env|make|pytest|tox|nox|mypy|pyright|ruff|flake8|pylint|black|tsc|eslint|jest|vitest|"
    "mocha|rspec|ctest|df|du|ps|uname|tree"
)

_TOKEN = re.compile(r"""#[^\n]*|[();|&\n]|(?:'[^']*'?|"(?:[^"\\]|\\.)*"?|\\.|[^\s'"\\();|&<>])+""", re.DOTALL)
_MAX_WRAPPING = 12  # words
_OPERATORS = frozenset("();|&\n")
_RUNS_ANOTHER = re.compile(
    r"(?:\w+=.*|-.*|\d+[smh]?|env|time|timeout|nice|command|exec|sudo|then|do|if|!|\{|uv|poetry|run|npx|python[\d.]*)"
)


def commands_to_run(text: str) -> list[str]:
    """The backticked commands that the request says to run."""
    commands = []
    for match in at_both_ends(list(CODE.finditer(FENCED.sub("\n", text)))):
        command = match[1].strip().removeprefix("$ ")
        is_whole = " " in command or _PROGRAMS.fullmatch(command) or command.startswith("./")
        if not is_whole or not _COMMAND.fullmatch(command) or _PLACEHOLDER.search(command):
            continue
        context = context_of(match)
        is_told_of = _USAGE_BEFORE.search(context.before) or _REPORT_AFTER.match(context.after)
        if is_ordered(context, _RUN_BEFORE, _RUN_AFTER) and not is_told_of:
            commands.append(command)
    return list(dict.fromkeys(commands))


def has_run(required: str, ran: Iterable[str]) -> bool:
    """Whether each command in `required` was run as a command, perhaps wrapped or with more arguments."""
    ran = list(ran)
    if required.strip() in map(str.strip, ran):
        return True
    done = [variant for line in ran for words in _commands_in(line) for variant in _unwrapped(words)]
    wanted = [words for words in _commands_in(required) if words[0] != "cd"]
    return bool(wanted) and all(any(_covers(words, command) for words in done) for command in wanted)


def _commands_in(line: str) -> Iterator[list[str]]:
    """The words of each simple command. Here-documents and comments are text, not commands."""
    line = re.sub(
        r"(?<!<)<<-? ?['\"]?(\w{1,64})['\"]?([^\n]*)(?:.*?\n\s{0,9}\1$|.*)", r"\2", line, flags=re.S | re.M
    )
    words: list[str] = []
    for token in _TOKEN.findall(line.replace("\\\n", "") + "\n"):
        if token in _OPERATORS:
            if words:
                yield words
            words = []
        elif not token.startswith("#"):
            words.append(re.sub(r"""["'\\]""", "", token))


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The command, and each that it runs in turn: `uv run python -m pytest` is also `pytest`."""
    for place, word in enumerate(words[:_MAX_WRAPPING]):
        yield words[place:]
        program = word.rpartition("/")[2]
        if program in ("bash", "sh") and words[place + 1 : place + 2] in (["-c"], ["-lc"]):
            yield from _commands_in(" ".join(words[place + 2 :]))
        if word == "-v" or not (_RUNS_ANOTHER.fullmatch(program) or "=" in word or program in ("bash", "sh")):
            return


def _covers(words: list[str], command: list[str]) -> bool:
    """The same program, with the command's arguments in order among its own."""
    if _program(words[0]) != _program(command[0]) or {"--help", "--version"} & {*words} - {*command}:
        return False
    arguments = map(posixpath.normpath, words[1:])
    return all(posixpath.normpath(word) in arguments for word in command[1:])


def _program(word: str) -> str:
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", word.rpartition("/")[2])
