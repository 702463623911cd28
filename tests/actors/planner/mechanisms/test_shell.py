import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.planner.mechanisms.shell import Analysis, analyse, syntax

LINES = (Path(__file__).parents[3] / "cases" / "shell.jsonl").read_text("utf-8").splitlines()


def table(yes, no):
    return pytest.mark.parametrize(
        ("command", "expected"), [(c, True) for c in yes] + [(c, False) for c in no]
    )


@pytest.mark.parametrize("case", [json.loads(line) for line in LINES], ids=lambda case: case["id"])
def test_case(case):
    analysis = analyse(case["command"])
    assert (analysis.writes, analysis.verifies) == (case["writes"], case["verifies"])


@table(
    yes=[
        *("grep -q a f", "test -s f", "cat f", "echo x | grep y", "x || exit 1", "if x; then exit 1; fi"),
        *("x && echo ok", "x | true", "set -e; x; true", "[ $(cat f) = 1 ]", "x=$(y)", "false", "echo < f"),
        *("x; code=$?; echo; exit $code", "for f in *; do x || exit 1; done", "if (", "exec x; true"),
        *(
            "python -c 'import a'",
            ": ${A:?}",
            "f() { exit 1; }; f; true",
            "[[ ab == a* ]] && x",
            "x & wait $!",
        ),
        *("f() { x || return 1; true; }; f", "A=1; read A; [ $A = 1 ]", "A=1; x && A=2; test $A = 1"),
    ],
    no=[
        *("true", ":", "echo ok", "exit 0", "x || true", "x || echo no", "x; echo done", "x &", "test 1 = 1"),
        *("", " \n", "# x", "[ 1 -eq 1 ]", "[[ -n a ]]", "! false", "/bin/true", "true || x", "exit 0; x"),
        *("x && echo a || echo b", "if x; then echo a; else echo b; fi", "bash -c 'x | true'", "(x || :)"),
        *('echo "$(x)"', "echo ok > /dev/null", "python3 -c 'print(\"ok\")'", "export A=$(x)", "x || exit 0"),
    ],
)
def test_can_fail(command, expected):
    assert analyse(command).can_fail is expected


@table(
    yes=[
        *("pytest || exit 1", "pytest; exit $?", "pytest; c=$?; echo; exit $c", "ruff check; pytest", "make"),
        *(
            "if ! pytest; then exit 1; fi",
            "pytest || { echo no; exit 1; }",
            "npm run test:unit",
            "out=$(pytest)",
        ),
        *(
            "pytest; [ $? -eq 0 ]",
            "black --check .",
            "isort -c .",
            "python tests/test_a.py",
            "./run_tests.sh",
            "bash -n a.sh",
        ),
        *("timeout -k 1 60 uv run --with x python3.12 -m pytest", "bash -euo pipefail -c 'pytest | tail'"),
        *(
            "cat > t.py <<E && pytest\nx\nE",
            "for d in a b; do pytest $d || exit 1; done",
            "f() { pytest; }; f",
        ),
        *("./node_modules/.bin/prettier --check .", "source .venv/bin/activate && pytest", "pytest -n 2"),
    ],
    no=[
        *("bash -c 'pytest | tail'", "set +o pipefail; pytest | tail", "set -e; pytest && echo a; echo b"),
        *("for d in a b; do pytest $d; done", "if pytest; then echo a; fi", "f() { pytest; }", "make clean"),
        *("make -n test", "npm install test", "trap 'exit 0' EXIT; pytest", "! pytest | tail", "test -f a"),
        *("pytest; c=$?; c=0; exit $c", "python app.py test", "pytest || ls a", "pytest (", "exit 0; pytest"),
    ],
)
def test_verifies(command, expected):
    assert analyse(command).verifies is expected


@table(
    yes=[
        *("ls | xargs rm", "for f in *.py; do sed -i s/a/b/ $f; done", "perl -pi -e s/a/b/ f", "mkdir a"),
        *("echo 'rm a' | sh", "cat <<E | bash\nrm a\nE", "eval 'rm a'", "ruff check --fix", "black .", "> f"),
        *("(cd /tmp); touch a", "echo > /tmp/../etc/a", "mv a /tmp/a", "tar xzf a.tgz", "dd if=a of=b"),
        *("case a in a) rm b;; esac", "rm 2>/dev/null a", "sort -o a a", "ls >& f", "chmod +x a", "\\rm a"),
        "cat > a <<'E'\n" + "é = 1\n" * 3000 + "E",
    ],
    no=[
        *("echo > /tmp/a", "echo > /dev/stderr", "cd /tmp && touch a", "cp a /tmp/", "ls | tee", "ls 2>&1"),
        *(
            't=$(mktemp); ls > "$t"; rm $t',
            "ls | tee >(wc)",
            "ruff format --check",
            "isort -c src",
            "git stash list",
            "ls >&-",
        ),
        *("git clean -n", "git branch -a", "f() { rm a; }", "tar tf a.tar", "rm --help", "(( a > 1 ))"),
        *(
            "find /tmp -delete",
            "perl -Mstrict -e 1 f",
            "curl -o - x",
            "sed -n /i/p f",
            "git config user.name",
        ),
    ],
)
def test_writes(command, expected):
    assert analyse(command).writes is expected


@table(
    yes=["git commit -m list", "git -c a=b add .", "x && git stash", "git tag v1", "bash -c 'git reset'"],
    no=["git log", "echo git commit", "git -C /tmp/a commit", "git commit --dry-run"],
)
def test_git_commands_that_write(command, expected):
    assert analyse(command).writes is analyse(command).writes_git is expected


@table(
    yes=["echo a >> README.md", "sed -i s/a/b/ a.rst b.mdx", "mkdir -p d && cp a.md d/", 'f=a.md; rm "$f"'],
    no=["cat a.md", "touch a.md b.py", "mv a.py a.md", "sed -i.bak s/a/b/ a.md", "rm $f", "mkdir a.md"],
)
def test_only_docs(command, expected):
    assert analyse(command).only_docs is expected


@pytest.mark.parametrize(
    "tail",
    ["a" * syntax.MAX_BYTES, "a|" * 20_000, "( " * 2000 + "a" + " )" * 2000],
    ids=["size", "pipes", "depth"],
)
def test_past_a_limit_nothing_is_proved(tail):
    assert analyse(f"rm a; {tail}") == Analysis()


def test_past_the_time_limit_nothing_is_proved(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_CPU_SECONDS", -1)
    assert analyse("rm a; " * 500) == analyse("true") == Analysis()


SCRAPS = [
    *"();|&<>'\"`$\\{}[]!=#\n\0\ud800",
    "if",
    "then",
    "fi",
    "case a in",
    "esac",
    "<<E",
    "<<<",
    "f()",
    "rm",
    "sh",
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(SCRAPS), max_size=10), st.sampled_from(["", " "]))
def test_any_text_gets_a_consistent_answer(scraps, gap):
    analysis = analyse(gap.join(scraps))
    assert not analysis.verifies and (analysis.writes or not analysis.only_docs)


FORMS = [
    "{} && {}",
    "{} || {}",
    "{}; {}",
    "( {} ) | {{ {}; }}",
    "! ( {} ) >/dev/null; {}",
    "if {}; then {}; fi",
]
SCRIPTS = st.recursive(
    st.sampled_from(["pytest", "other", "true", "false", "exit 0", "exit 1", "exit", "set -e"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
).filter(lambda script: script.count("pytest") <= 1)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(SCRIPTS)
def test_what_is_proved_holds_in_bash(script):
    analysis = analyse(script)
    for other in (0, 1):
        stand_ins = f"pytest() {{ echo ran >&2; return 1; }}; other() {{ return {other}; }}"
        run = subprocess.run(["bash", "-o", "pipefail", "-c", f"{stand_ins}; {script}"], capture_output=True)
        assert analysis.can_fail or run.returncode == 0
        assert not (analysis.verifies and run.stderr == b"ran\n" and run.returncode == 0)
