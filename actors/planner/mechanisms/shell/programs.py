"""What is known about programs. A program that is not here neither writes nor verifies."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _phrases(table: dict[str, str]) -> frozenset[tuple[str, ...]]:
    """{"go": "vet, mod tidy"} stands for `go vet` and `go mod tidy`, and an empty phrase for `go` alone."""
    return frozenset(
        (program, *phrase.split())
        for programs, phrases in table.items()
        for program in programs.split()
        for phrase in phrases.split(",")
    )


SHELLS = _set("bash sh dash zsh ksh")
INTERPRETERS = SHELLS | _set("python node ruby perl php tsx ts-node")
NEVER_FAIL = _set(": true echo printf pwd whoami hostname clear")
NEVER_FAIL_BARE = _set("ls date env id uname wait")

# These run the command that follows their own options.
WRAPPERS = _phrases(
    {
        "env nice nohup time timeout sudo command builtin exec stdbuf xargs xvfb-run npx uvx bunx": "",
        "uv poetry pipenv pdm hatch rye pixi conda pipx coverage": "run",
        "npm pnpm yarn bundle": "exec",
        "pnpm yarn": "dlx",
    }
)

# Options whose value is the next word, which is therefore no operand.
VALUED_OPTIONS = {
    program: _set(options)
    for programs, options in {
        "env": "-u -C --unset --chdir",
        "nice": "-n",
        "timeout": "-s -k --signal --kill-after",
        "sudo": "-u -g",
        "xargs": "-I -n -P -d -L -a -s",
        "npx": "-p --package",
        "uv uvx": "--with --python -p --project --directory --group --extra --package --from --env-file",
        "conda": "-n -p",
        "coverage": "--source --rcfile --include --omit",
        "python": "-W -X",
        "git": "-C -c --git-dir --work-tree",
        "make gmake": "-C -f -I --directory",
        "npm pnpm yarn": "--prefix --workspace --filter --cwd -C",
        "go": "-C",
        "mvn mvnw": "-f -pl -P",
        "sed": "-e -f --expression --file",
        "perl": "-e -E",
        "touch": "-d -r -t",
        "truncate": "-s -r",
        "mkdir install": "-m -o -g",
    }.items()
    for program in programs.split()
}

# Which operands a program writes.
WRITES_ALL = _set("rm rmdir unlink shred touch tee truncate sponge mv")
WRITES_ALL_BUT_FIRST = _set("chmod chown chgrp")
WRITES_LAST = _set("cp ln install rsync")
WRITES_AFTER_OPTION = {
    "sort": _set("-o --output"),
    "curl": _set("-o --output"),
    "wget": _set("-O --output-document"),
}

# These change files that the command does not spell out...
CHANGERS = _phrases(
    {
        "patch black isort rustfmt autoflake pyupgrade": "",
        "pip": "install, uninstall",
        "uv": "add, remove, sync, lock, init, venv, pip install, pip uninstall",
        "poetry pdm pipenv": "add, remove, install, update, lock",
        "npm pnpm yarn bun": "install, i, ci, add, remove, uninstall, update, init",
        "cargo": "add, remove, fmt, fix, init, new, update",
        "go": "get, fmt, generate, mod tidy, mod init",
        "bundle composer": "install, add, require, update",
        "ruff deno dotnet mix": "format, fmt",
        "git": "apply, clean",
    }
)
# ...as these do, given one of the options...
CHANGING_OPTIONS = {
    program: _set(options)
    for programs, options in {
        "ruff eslint stylelint golangci-lint cargo": "--fix",
        "prettier biome gofmt goimports shfmt": "--write -w",
        "clang-format autopep8 yapf": "-i --in-place",
        "rubocop": "-a -A --autocorrect",
    }.items()
    for program in programs.split()
}
# ...unless they are asked only to look.
CHECK_OPTIONS = _set("--check --check-only")
LOOK_OPTIONS = CHECK_OPTIONS | _set("--dry-run --diff --stat --numstat")
FORMATTERS = _phrases({"black isort rustfmt prettier": "", "ruff cargo deno mix": "format, fmt"})

GIT_WRITERS = _set(
    "add am checkout cherry-pick commit fetch gc init merge mv pull rebase reset restore revert rm stash "
    "switch update-index update-ref"
)
GIT_WRITERS_GIVEN_OPERANDS = {"branch": 1, "tag": 1, "config": 2, "remote": 2, "worktree": 2}
GIT_LISTING = _set("list show get get-url -l --list --get --get-all --contains --merged --points-at")

CHECKERS = _phrases(
    {
        "pytest py.test unittest doctest nose2 tox nox py_compile compileall": "",
        "mypy pyright basedpyright flake8 pylint pyflakes pycodestyle bandit lint-imports": "",
        "jest vitest mocha ava tsc vue-tsc eslint stylelint oxlint": "",
        "rspec rubocop phpunit phpstan bats shellcheck yamllint markdownlint sphinx-build": "",
        "ctest gcc g++ cc c++ clang clang++ rustc javac staticcheck": "",
        "ruff ty pyrefly biome": "check, lint, ci",
        "cargo": "test, t, build, b, check, c, clippy, nextest",
        "go": "test, vet, build",
        "golangci-lint pre-commit cypress": "run",
        "deno": "test, check, lint",
        "dotnet swift zig bazel stack cabal sbt mix flutter dart meson": "test, build, compile, analyze",
        "playwright manage.py rails hatch": "test",
        "vite next mkdocs uv poetry": "build",
    }
)
CHECKING_OPTIONS = {
    "node": _set("--test --check"),
    "cmake": _set("--build"),
    "php": _set("-l"),
    "ruby": _set("-c"),
    "isort": _set("-c"),
}
# These run tasks that a project names; a task is a check if a part of its name is one of CHECK_WORDS.
TASK_RUNNERS = _set("make gmake ninja just task rake npm pnpm yarn bun composer mvn mvnw gradle gradlew")
BUILD_BY_DEFAULT = _set("make gmake ninja")
CHECK_WORDS = _set("test tests spec check checks lint build compile verify typecheck tsc mypy vet ci all")
SCRIPT_CHECK_WORDS = CHECK_WORDS - {"all"} | {"runtests"}

INFO_OPTIONS = _set("--help --version")
# With one of these, a check runs nothing, or passes whatever it finds.
DISARMING_OPTIONS = _set(
    "-h -V --collect-only --co --fixtures --markers --setup-plan --exit-zero --list --listTests --list-tests "
    "-list --dry-run --just-print --ignore-errors --init --showConfig --print-config --show-files"
)
DISARMING_OPTIONS_OF = {"make": _set("-n -i -v"), "tsc": _set("-v"), "tox": _set("-l"), "ctest": _set("-N")}
