"""The folders in a home that tools write to, and which of them a turn has a use for.

Each mount slows every command, so a toolchain's folder is lent only once there is a sign of the toolchain.
"""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from actors.executor.sandbox.lending import Shape

_MOST_NAMES = 200  # looked at in each folder


class Cache(NamedTuple):
    usual: str  # its place in the home folder
    variable: str  # moves it
    sign: str  # a pattern for a word of a command or a file's name; "" if any command may want it
    shape: Shape
    downloads: str = ""  # also left out when the network is allowed, so that there is somewhere to put them

    def shape_for(self, allow_network: bool) -> Shape:
        return (
            Shape(f"{self.shape.fresh} {self.downloads}", self.shape.opened) if allow_network else self.shape
        )


_REBUILT_OFFLINE = (
    "go-build golangci-lint staticcheck gopls uv pip pip-tools pdm black ruff mypy pylint matplotlib "
    "fontconfig ccache sccache zig yarn pnpm typescript composer mise bazel mesa_shader_cache*"
)
CACHES = (
    Cache(".cache", "XDG_CACHE_HOME", "", Shape(_REBUILT_OFFLINE, opened="*")),
    Cache(".npm", "npm_config_cache", r"np[mx]|package\.json", Shape("_logs _cacache _update*"), "_npx"),
    Cache(".cargo", "CARGO_HOME", "[Cc]argo", Shape("registry/src .*-cache*", "registry"), "registry git"),
    Cache("go", "GOPATH", "go", Shape(), "pkg"),
    Cache(".m2", "", r"mvnw?|m2|pom\.xml", Shape(), "repository"),
    Cache(".gradle", "GRADLE_USER_HOME", "gradlew?", Shape("daemon native .tmp"), "caches wrapper"),
)


def caches_named_in(text: str) -> set[Cache]:
    return {cache for cache in CACHES if not cache.sign or re.search(rf"\b(?:{cache.sign})\b", text)}


def caches_for_project(folder: Path) -> set[Cache]:
    """Goes by the names in the project and in its direct subfolders."""
    top = _names(folder)
    return caches_named_in(" ".join([*top, *(name for each in top for name in _names(folder / each))]))


def _names(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.name for entry in islice(entries, _MOST_NAMES)]
    return []
