"""P4's reading of ignore files, against git's."""

import itertools
import random

import pytest

from actors.executor.patterns import Patterns
from actors.executor.workspace.ignore import IgnoreRules
from tests.support.executor import git, write

PIECES = [
    *"a b ab .c * * ? / / ** [ab] [!a] [^b] [a-c] [c-a] []] [ [[:digit:]] 1 # ! -".split(),  # noqa: SIM905
    *(" ", r"\ ", r"\#", r"\!", r"\*", "/**/", "[a-]"),
]
FOLDERS, FILES = ["a", "b", "ab"], ["c", "aa", "a.c", "1", "#", "!", "a ", "]", "*", "-"]
PATHS = [
    "/".join((*folders, name))
    for depth in range(3)
    for folders in itertools.product(FOLDERS, repeat=depth)
    for name in FILES
]


def some_line(chance):
    line = "".join(chance.choices(PIECES, k=chance.randint(1, 4)))
    # git takes `a**/b` to cross folders, against its own manual, when no wildcard comes before.
    if any("**" in part and part.strip("*") for part in line.lstrip("!").split("/")):
        return some_line(chance)
    return chance.choice(["", "", "!"]) + line + chance.choice(["\n", "\r\n"])


@pytest.mark.parametrize("seed", range(4))
def test_the_verdict_is_gits(tmp_path, seed):
    chance = random.Random(seed)
    git(tmp_path, "init", "-q", "--template=")
    write(tmp_path, dict.fromkeys(PATHS, ""))
    for _ in range(50):
        texts = {folder: "".join(some_line(chance) for _ in range(6)) for folder in ("", "a/")}
        write(tmp_path, {f"{folder}.gitignore": text for folder, text in texts.items()})
        rules = IgnoreRules({folder.rstrip("/"): [(text, len(folder), "")] for folder, text in texts.items()})
        kept = git(tmp_path, "ls-files", "-z", "--others", "--exclude-standard").stdout.decode().split("\0")
        assert {path for path in PATHS if not rules.ignores(path, False)} == set(kept) & set(PATHS), texts


def test_many_stars_do_not_hang():
    assert Patterns("*a" * 40 + "b").verdict("a" * 250, False) is None
