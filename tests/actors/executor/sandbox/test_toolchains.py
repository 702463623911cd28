"""Real toolchains run as typed, and test the copy."""

import os

import pytest

from tests.support import toolchains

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
