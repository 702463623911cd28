"""Real toolchains run as typed, and test the copy."""

import os

import pytest

from tests.support import toolchains
from tests.support.sandbox import git, write

SLOW = ("editable_pytest", "uv_pytest", "npm_workspace", "vitest", "cargo", "go")
KINDS = ["make", *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW)]


def prepare(box, kind):
    sample = getattr(toolchains, kind)(box.project)
    box.client = {**os.environ, **sample.environment, "PATH": box.client["PATH"]}
    box.client.pop("VIRTUAL_ENV", None)
    box.borrowed = sample.borrowed
    return sample


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_follows_the_copy(box, kind):
    sample = prepare(box, kind)
    before = contents(box.project)
    box.ok(sample.check)
    box.ok(f"sed -i s/42/4/ {sample.source}")
    assert box.fails(sample.check, scratch="checks") == ""
    assert contents(box.project) == before


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_runs_under_landlock(landlocked, kind):
    landlocked.ok(prepare(landlocked, kind).check)


def test_a_build_lasts_and_can_be_cleaned(box):
    prepare(box, "make")
    box.ok("sed -i s/42/41/ tide.c; make build/tide")
    box.fails("build/tide")
    box.ok("make clean; test ! -e build")


def test_settings_that_may_hold_a_token_are_read_as_blank(box):
    names = [".yarnrc.yml", ".m2/settings.xml", "dotfiles/npmrc"]
    write(box.home, dict.fromkeys(names, "hush"))
    (box.home / ".npmrc").symlink_to("dotfiles/npmrc")
    assert box.ok(f"cd; cat {' '.join(names)} .npmrc") == "{}\n<settings/>\n"
    assert "hush" not in box("grep -Rhs . ~/.m2").output


def enter_package(box, files):
    """Makes the project one package of a monorepo, and returns the top of that."""
    top = box.project
    write(top, {"packages/tide/README": "", **files})
    git(top, "init", "-q")
    box.project = top / "packages/tide"
    return top


def test_a_package_writes_to_the_node_modules_above_it(box):
    top = enter_package(box, {"node_modules/vite/index.js": "vite\n"})
    before = contents(top)
    box.ok("cd ../../node_modules; grep vite vite/index.js && mkdir .vite-temp && touch .vite-temp/config")
    box.fails("test -e ../../node_modules/.vite-temp", scratch="checks")
    assert contents(top) == before


@pytest.mark.parametrize("manifest, setting", [("[tool.uv.workspace]\n", "1"), ("[project]\n", "")])
def test_uv_leaves_the_environment_of_its_workspace_as_it_is(box, manifest, setting):
    enter_package(box, {"pyproject.toml": manifest, ".venv/pyvenv.cfg": ""})
    assert box.ok("echo $UV_NO_SYNC").strip() == setting


@pytest.mark.parametrize("built", [{}, {"target/debug/tide": "old"}], ids=["fresh", "built"])
def test_a_crate_of_a_workspace_is_built_afresh(box, built):
    top = enter_package(box, {"Cargo.toml": "[workspace]\n", **built})
    before = contents(top)
    box.ok("test ! -e ../../target/debug/tide")
    box.ok("debug=${CARGO_TARGET_DIR:-../../target}/debug; mkdir -p $debug && echo new > $debug/tide")
    assert contents(top) == before
