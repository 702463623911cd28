"""Where a turn's files are."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path  # P4's root: hidden, even when it lies inside the project
    folder: Path  # the private copy, shown at the project's path; the project itself when in place
    scratch: Path  # under the root, for all else that commands write; the caller deletes it
    borrowed: tuple[str, ...] = ()  # dependency folders and nested `.git`s, shown from the project
