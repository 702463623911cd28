"""Which of a turn's changes could have made the tests easier instead of the code right."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from p4proto.messages.executor import Changes

TEST_FOLDERS = {"test", "tests", "testing", "spec", "specs", "__tests__", "__snapshots__", "testdata", "e2e"}
TEST_NAMES = (
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "test.*", "tests.*", "*.bats"),
    *("*Test.*", "*Tests.*", "*Spec.*", "*.snap"),
)
CONFIGURATION_NAMES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *("sitecustomize.py", "usercustomize.py", "pytest.py", "unittest.py", ".coveragerc"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.workspace.*", "playwright.config.*"),
    *(".mocharc*", "karma.conf.*", "ava.config.*", ".rspec", "phpunit.xml*", "nextest.toml", ".npmrc"),
)
# A check may just as well run the program that is being worked on, so these too go by name.
RUNNER_NAMES = re.compile(r"(?:run[_-]?)?(?:check|test|verify|ci|lint)s?(?:[_-][\w-]+\.sh|\.\w+)?")


def _pyproject(text: str) -> object:
    tools = tomllib.loads(text).get("tool", {})
    return [tools.get(name) for name in ("pytest", "tox", "coverage")]


def _setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections() if "test" in name}


def _package_json(text: str) -> object:
    package = json.loads(text or "{}")
    scripts = {name: line for name, line in package.get("scripts", {}).items() if "test" in name}
    return scripts, [package.get(name) for name in ("jest", "mocha", "ava", "vitest")]


def _cargo_toml(text: str) -> object:
    manifest = tomllib.loads(text)
    library = [manifest.get("lib", {}).get(name) for name in ("test", "doctest", "harness")]
    return manifest.get("test"), manifest.get("package", {}).get("autotests"), library


def _makefile(text: str) -> object:
    return re.findall(
        r"^(?:\.IGNORE|[\w-]{0,40}(?:test|check)[\w-]{0,40}) *:.*(?:\n\t.*)*", text, re.MULTILINE
    )


# Files that configure tests among other things. Only a change to that part counts.
_TEST_PART: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "Cargo.toml": _cargo_toml,
    "Makefile": _makefile,
    "makefile": _makefile,
    "GNUmakefile": _makefile,
}
MIXED_FILES = list(_TEST_PART)


def touched(changes: Changes, commands: Sequence[str] = ()) -> list[str]:
    """Changed or deleted tests and scripts that the user's commands check with, and test configuration that
    was changed, deleted or added."""
    files = changes.files | changes.only_carried
    runners = set(filter(RUNNER_NAMES.fullmatch, re.findall(r"[\w.-]+", " ".join(commands))))
    return [path for path, how in files.items() if _counts(PurePosixPath(path), how, changes, runners)]


def _counts(path: PurePosixPath, how: str, changes: Changes, runners: set[str]) -> bool:
    if _matches(path.name, CONFIGURATION_NAMES):
        return True
    if path.name in _TEST_PART and (versions := changes.versions.get(str(path))):
        return _test_part_differs(_TEST_PART[path.name], *versions)
    is_test = _matches(path.name, TEST_NAMES) or not TEST_FOLDERS.isdisjoint(path.parts[:-1])
    return (is_test or path.name in runners) and how != "added"


def _test_part_differs(part: Callable[[str], object], before: str, after: str) -> bool:
    def read(text: str) -> object:
        try:
            return part(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        except (ValueError, AttributeError, configparser.Error):
            return None

    original = read(before)
    return original is not None and original != read(after)  # mending a broken file weakens no test


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
