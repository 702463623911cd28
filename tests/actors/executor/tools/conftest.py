import dataclasses

import pytest

from actors.executor.tools import Bench, run_file_tool
from p4proto.actions import ACTIONS


class Desk:
    """A project and its private copy. Calls tools, and keeps what they showed as the planner does."""

    def __init__(self, home):
        self.folder, self.project, self.outside = home / "runs/copy", home / "project", home / "outside"
        for folder in (self.folder, self.project, self.outside):
            folder.mkdir(parents=True)
        self.bench = Bench(self.folder, self.project)
        self.seen = None
        self.written = None

    def configure(self, **fields):
        self.bench = dataclasses.replace(self.bench, **fields)

    def put(self, path, content, base=None):
        file = (base or self.folder) / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def get(self, path):
        return (self.folder / path).read_bytes()

    def __call__(self, tool, **arguments):
        effect, self.written = run_file_tool(
            self.bench, ACTIONS[tool].model_construct(**arguments), self.seen
        )
        assert len(effect.output.encode()) <= self.bench.output_bytes
        assert effect.ok or self.written is None
        if self.seen is not None:
            self.seen.update(effect.seen)
        return effect

    def replace(self, content, old, new):
        """The effect of one edit, and the file's bytes after it."""
        self.put("a.txt", content)
        return self("replace_text", path="a.txt", old_text=old, new_text=new), self.get("a.txt")


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
