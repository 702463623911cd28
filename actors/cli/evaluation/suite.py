"""A folder of tasks, one TOML file each."""

import hashlib
import os
import re
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from p4proto.errors import UsageError
from p4proto.text import UndecodableError, decode, unix_lines

PACKAGED = Path(__file__).with_name("tasks")
MAX_FILE_BYTES = 4 << 20
MAX_SCRIPT_CHARACTERS = 25_000  # quoted and encoded, it must fit in one argument of a command


def _inside(name: str) -> str:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
        raise ValueError("a file's name must be a path inside the project")
    return name


FileName = Annotated[str, AfterValidator(_inside)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Script = Annotated[Text, Field(max_length=MAX_SCRIPT_CHARACTERS)]
Change = str | list[tuple[str, str]]  # a file's whole text, or pairs of old and new text


class Spec(BaseModel):
    """The keys of a task's file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    request: Text
    check: Script
    test: Script | None = None
    python_test: Script | None = None
    start: Text | None = None
    files: dict[FileName, str] = {}
    solution: dict[FileName, Change] = {}


@dataclass(frozen=True)
class Exercise:
    """One task. A Task, elsewhere, is a turn as it was accepted."""

    file: Path
    spec: Spec

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def start(self) -> Path | None:
        return (self.file.parent / os.path.expanduser(self.spec.start)).resolve() if self.spec.start else None

    def digest(self) -> str:
        """Changes with anything that could change a result."""
        digest = hashlib.sha256(self.spec.model_dump_json(exclude={"solution"}).encode())
        for folder, inner, names in os.walk(self.start) if self.start else ():
            inner[:] = sorted(set(inner) - self._left_out(folder, inner))
            for name in sorted(names):
                status = os.lstat(os.path.join(folder, name))
                digest.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()[:16]

    def lay_out(self, project: Path, solved: bool = False) -> None:
        """Makes the project as the model finds it, or as the reference solution leaves it."""
        if self.start:
            shutil.copytree(self.start, project, symlinks=True, ignore=self._left_out)
        project.mkdir(exist_ok=True)
        for name, change in (*self.spec.files.items(), *(self.spec.solution.items() if solved else ())):
            file = project / name
            if not file.resolve().is_relative_to(project.resolve()):
                raise UsageError(f"{self.file}: {name} is a link out of the project. Name another file.")
            text = change if isinstance(change, str) else self._edited(file, change)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
            if text.startswith("#!"):
                file.chmod(0o755)

    def _left_out(self, folder: str, names: list[str]) -> set[str]:
        """History and the tasks themselves would give the answer away."""
        tasks = self.file.parent
        return {name for name in names if name in (".git", "__pycache__") or Path(folder, name) == tasks}

    def _edited(self, file: Path, edits: list[tuple[str, str]]) -> str:
        text = decode(file.read_bytes()).text if file.is_file() else ""
        for old, new in edits:
            if old not in text:
                raise UsageError(f"{self.file}: the solution replaces {old!r}, which {file.name} lacks.")
            text = text.replace(old, new)
        return text


def load(folder: Path) -> list[Exercise]:
    """In the order of their names, which is taken for that of their difficulty."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give --tasks a folder with one .toml file a task.")
    files = [file for file in folder.resolve().glob("*.[tT][oO][mM][lL]") if not file.name.startswith(".")]
    if not files:
        raise UsageError(f"{folder} has no .toml file. docs/evaluation.md shows how to write a task.")
    return [_read(file) for file in sorted(files, key=_natural_order)]


def select(exercises: list[Exercise], names: Sequence[str], easiest: int | None) -> list[Exercise]:
    """A name may be given whole, or as its number or its words alone."""
    for name in names:
        if not any(name in _names_of(each) for each in exercises):
            known = ", ".join(each.name for each in exercises)
            raise UsageError(f"There is no task {name!r}. The tasks are: {known}.")
    return [each for each in exercises if not names or _names_of(each).intersection(names)][:easiest]


def _names_of(exercise: Exercise) -> set[str]:
    number, _, words = exercise.name.partition("-")
    short = {number, number.lstrip("0"), words} - {""} if number.isdecimal() else set()
    return {exercise.name, exercise.file.name} | short


def _natural_order(file: Path) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), file.stem)


def _read(file: Path) -> Exercise:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{file} is over {MAX_FILE_BYTES >> 20} MB. Put its files in a `start` folder.")
    try:
        spec = Spec.model_validate(tomllib.loads(unix_lines(decode(file.read_bytes()).text)))
    except (tomllib.TOMLDecodeError, UndecodableError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from error
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc'][:2]))}: {each['msg']}" for each in error.errors())
        advice = f"A task's keys are {', '.join(Spec.model_fields)}; a file's name goes in quotes."
        raise UsageError(f"{file}: {faults}. {advice}") from error
    exercise = Exercise(file, spec)
    if (spec.test is None) == (spec.python_test is None):
        raise UsageError(f"{file} needs one hidden test. Give it either `test` or `python_test`.")
    if exercise.start and (exercise.start == file.parent or not exercise.start.is_dir()):
        raise UsageError(f"{file}: `start` must name a folder, and not the one that holds the tasks.")
    return exercise
