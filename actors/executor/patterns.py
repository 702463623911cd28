"""The syntax of one ignore file, as `man gitignore` gives it.

git reads ignore files only from the tree that it is asked about. A turn's rules must stay as they were at its
start, and are consulted at every step, so P4 matches them itself. The tests compare it with git.
"""

import itertools
import re
from functools import lru_cache

_TOKEN = re.compile(r"\\.|\*+|\[[!^]?+(?:\[:\w+:\]|\\.|.)(?:\[:\w+:\]|\\.|[^]])*+\]|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-(?:\\(.)|(.)))?", re.DOTALL)
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_NEVER = "(?!)"


class Patterns:
    def __init__(self, text: str) -> None:
        lines = (_trim(line) for line in text.removeprefix("\ufeff").split("\n") if line[:1] != "#")
        # The last line that matches decides. Neighbours of the same sign are tried as one expression.
        self._runs = [
            (not negated, _compile([line[1:] if negated else line for line in run]))
            for negated, run in itertools.groupby(filter(None, lines), key=lambda line: line[0] == "!")
        ][::-1]

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether this path, relative to the file's folder, is ignored; None if no line speaks of it."""
        subject = f"{path}/" if is_folder else path
        name = subject[path.rfind("/") + 1 :]
        for ignored, (names, paths) in self._runs:
            if names.fullmatch(name) or paths.fullmatch(subject):
                return ignored
        return None


@lru_cache(maxsize=256)
def patterns_in(text: str) -> Patterns:
    return Patterns(text)


def _trim(line: str) -> str:
    line = line.removesuffix("\r")
    bare = line.rstrip(" ")
    escaped = (len(bare) - len(bare.rstrip("\\"))) % 2
    return line[: len(bare) + escaped]


def _compile(lines: list[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One expression for the lines that match a name at any depth, and one for those that match a path."""
    names, paths = [_NEVER], [_NEVER]
    for line in lines:
        glob = line.removesuffix("/")
        expression = _path(glob.removeprefix("/")) + ("/?" if glob == line else "/")
        (paths if "/" in glob else names).append(expression)
    return re.compile("|".join(names), re.DOTALL), re.compile("|".join(paths), re.DOTALL)


def _path(glob: str) -> str:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(glob):  # a slash in brackets divides nothing
        if token in ("/", r"\/"):
            parts.append([])
        else:
            parts[-1].append(token)
    *folders, last = parts
    inner = "".join("(?:[^/]+/)*" if _is_deep(each) else f"{_name(each)}/" for each in folders)
    return inner + ("[^/].*(?<!/)" if _is_deep(last) else _name(last))


def _is_deep(tokens: list[str]) -> bool:
    return len(tokens) == 1 and tokens[0].startswith("**")


def _name(tokens: list[str]) -> str:
    pieces = [""]
    for token in tokens:
        if token[0] == "*":
            pieces.append("")
        else:
            pieces[-1] += _character(token)
    first, *rest = pieces
    # Taking the earliest match between two stars, for good, loses nothing and rules out endless backtracking.
    middle = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1])
    return (first or "(?=[^/])") + middle + (f"[^/]*{rest[-1]}" if rest else "")


def _character(token: str) -> str:
    if token in ("[", "\\"):  # left open, which git takes to match nothing
        return _NEVER
    if token[0] != "[":
        return "[^/]" if token == "?" else re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for kind, low, escaped, plain in _MEMBER.findall(token[1 + negated : -1]):
        high = max(low, escaped or plain)
        members += _CLASSES.get(kind, "") if kind else f"{re.escape(low)}-{re.escape(high)}"
    return f"(?!/)[{'^' * negated}{members}]" if members else _NEVER
