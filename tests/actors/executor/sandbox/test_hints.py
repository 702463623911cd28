import pytest

from actors.executor.sandbox import Layout
from actors.executor.sandbox.hints import explain
from tests.support.sandbox import Box, write


@pytest.fixture
def hint(tmp_path):
    box = Box(tmp_path, "none")
    box.confinement = "bubblewrap"
    box.client |= {"DEBUG": "1", "API_TOKEN": "hush"}
    write(box.project, {".env": ""})

    def hint(output, command="run", **options):
        box.options = {"hide": [".env"], **options}
        return explain(command, output, box.site, Layout(box.root, box.project, box.root / "s", (".venv",)))

    return hint


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("curl: (6) Could not resolve host: example.invalid", "--allow-network"),
        ("npm error code EAI_AGAIN", "--allow-network"),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "--allow-network"),
        ("Cannot connect to the Docker daemon at unix:///var/run/docker.sock.", "--no-sandbox"),
        ("/bin/bash: line 1: /opt/x: Read-only file system", " /opt/x is read-only"),
        ("mkdir: cannot create directory ‘/opt/x’: Read-only file system", " /opt/x is read-only"),
        ("/bin/bash: line 1: ../x: Read-only file system", "that path is read-only"),
        ("OSError: [Errno 30] Read-only file system: '.venv/lib/x'", ".venv is read-only"),
        ("error: could not lock config file .git/config: Read-only file system", "No commit"),
        ("PermissionError: [Errno 13] Permission denied: '.env'", "`hide`"),
        ("Error: API_TOKEN environment variable is required", "--env API_TOKEN"),
    ],
)
def test_the_cause_is_named_in_one_line(hint, output, named):
    assert named in hint(output) and "\n" not in hint(output)


@pytest.mark.parametrize(
    "output",
    [
        "FAILED tests/test_network.py::test_socket - assert 1 == 2",
        "DEBUG starting up",
        "KeyError: 'SOME_KEY'",
        "cat: .env.example: No such file or directory",
        "bash: ./run.sh: Permission denied",
    ],
)
def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(hint, output):
    assert hint(output) == ""


def test_a_stash_is_explained_though_git_may_print_nothing(hint):
    assert "No commit" in hint("", command="git stash && pytest")
    assert hint("No stash entries found.", command="git stash show") == ""
    assert hint("fatal: not a git repository", command="git stash") == ""


def test_what_is_allowed_or_given_is_not_blamed(hint):
    assert hint("Connection refused", allow_network=True) == ""
    assert hint("", command="DEBUG=1; test $DEBUG = 2") == ""
