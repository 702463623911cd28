"""Small projects for real toolchains. Each passes its tests, until the 42 in `source` is changed."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.sandbox import write


class Sample(NamedTuple):
    check: str
    source: str
    borrowed: tuple[str, ...] = ()  # its dependency folders
    environment: dict[str, str] = {}  # what its user's shell would have set


def _need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")


def _set_up(project, *command):
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _write_python(project):
    write(
        project,
        {
            ".gitignore": ".venv/\n",
            "pyproject.toml": '[project]\nname = "tide"\nversion = "1"\nrequires-python = ">=3.9"\n'
            '[dependency-groups]\ndev = ["pytest"]\n'
            '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n',
            "src/tide/__init__.py": "ANSWER = 42\n",
            "tests/test_tide.py": "import tide\n\n\ndef test_answer():\n    assert tide.ANSWER == 6 * 7\n",
        },
    )


def editable_pytest(project):
    """Downloads pytest and hatchling."""
    _write_python(project)
    _set_up(project, sys.executable, "-m", "venv", ".venv")
    _set_up(project, ".venv/bin/pip", "install", "-q", "--no-compile", "-e", ".", "pytest")
    return Sample(".venv/bin/pytest -q", "src/tide/__init__.py", (".venv",))


def uv_pytest(project):
    """Downloads pytest and hatchling."""
    _need("uv")
    _write_python(project)
    _set_up(project, "uv", "sync", "--python", os.path.realpath(sys.executable))
    return Sample("uv run pytest -q", "src/tide/__init__.py", (".venv",))


def npm_workspace(project):
    """The code under test is reached through a link in node_modules, as in any monorepo."""
    _need("npm")
    write(
        project,
        {
            ".gitignore": "node_modules/\n",
            "package.json": '{"name": "top", "workspaces": ["tide"], "scripts": {"test": "node test.js"}}',
            "tide/package.json": '{"name": "@sea/tide", "version": "1.0.0"}',
            "tide/index.js": "exports.answer = 42;\n",
            "test.js": 'require("assert").equal(require("@sea/tide").answer, 6 * 7);\n',
        },
    )
    _set_up(project, "npm", "install", "--offline", "--no-audit", "--no-fund")
    return Sample("npm test", "tide/index.js", ("node_modules",))


def vitest(project):
    """Downloads vitest."""
    _need("npm")
    write(
        project,
        {
            ".gitignore": "node_modules/\n",
            "package.json": '{"name": "tide", "type": "module", "scripts": {"test": "vitest"}}',
            "vitest.config.ts": 'import { defineConfig } from "vitest/config";\n'
            "export default defineConfig({});\n",
            "tide.ts": "export const answer = 42;\n",
            "tide.test.ts": 'import { expect, test } from "vitest";\nimport { answer } from "./tide";\n'
            'test("answer", () => expect(answer).toBe(6 * 7));\n',
        },
    )
    _set_up(project, "npm", "install", "--no-audit", "--no-fund", "--save-dev", "vitest@3", "vite@6")
    _set_up(project, "npm", "test", "--", "--run")  # leaves its caches, as a project in use has them
    return Sample("npm test", "tide.ts", ("node_modules",))


def cargo(project):
    """Its dependency is in Cargo's home, which is beside the project."""
    _need("cargo")
    home = project.parent / "cargo-home"
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    write(
        home,
        {"moon-1.0.0/Cargo.toml": package.format("moon"), "moon-1.0.0/src/lib.rs": "pub const N: u8 = 7;"},
    )
    archive = Path(shutil.make_archive(home / "crates/moon", "gztar", home, "moon-1.0.0"))
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    archive.rename(home / "crates/moon-1.0.0.crate")
    entry = {"name": "moon", "vers": "1.0.0", "deps": [], "features": {}, "cksum": digest}
    settings = f'source.crates-io.replace-with = "here"\nsource.here.local-registry = "{home}/crates"\n'
    write(home, {"crates/index/mo/on/moon": json.dumps(entry), "config.toml": settings})
    write(
        project,
        {
            ".gitignore": "target/\n",
            "Cargo.toml": package.format("tide") + '[dependencies]\nmoon = "1"\n',
            "src/lib.rs": "pub const ANSWER: u8 = 42;\n#[test]\nfn answer() {\n"
            "    assert_eq!(ANSWER, 6 * moon::N);\n}\n",
        },
    )
    _set_up(project, "env", f"CARGO_HOME={home}", "cargo", "test")
    return Sample("cargo test", "src/lib.rs", environment={"CARGO_HOME": str(home)})


def make(project):
    _need("make", "cc")
    write(
        project,
        {
            ".gitignore": "build/\n",
            "Makefile": "test: build/tide\n\tbuild/tide\nbuild/tide: tide.c\n\tmkdir -p build\n"
            "\tcc -o $@ $<\nclean:\n\trm -r build\n",
            "tide.c": "int main(void) { return 42 != 6 * 7; }\n",
        },
    )
    _set_up(project, "make", "test")
    return Sample("make test", "tide.c")


def go(project):
    _need("go")
    write(
        project,
        {
            "go.mod": "module tide\n\ngo 1.19\n",
            "tide.go": "package tide\n\nconst Answer = 42\n",
            "tide_test.go": 'package tide\n\nimport "testing"\n\nfunc TestAnswer(t *testing.T) {\n'
            "\tif Answer != 6*7 {\n\t\tt.Fail()\n\t}\n}\n",
        },
    )
    return Sample("go test ./...", "tide.go")
