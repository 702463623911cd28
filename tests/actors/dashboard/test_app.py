"""The web application, called in memory. Nothing here needs a runtime."""

import asyncio
import re

import httpx
import pytest

from actors.common.goals import read_goal
from actors.dashboard.app import MAX_BODY_BYTES, STATIC, make_app
from actors.dashboard.settings import Settings
from tests.actors.dashboard.made_up import MadeUpTurn

TOKEN = "s3cret-Token_0"
API = f"/{TOKEN}/api"
TURN_ROUTES = ["prompt", "diff", "steer", "cancel", "apply", "undo"]
ROUTES = [
    "static/js/main.js",
    *(f"api/{name}" for name in ("feed", "glance", "runtime", "projects", "goal", "turns")),
    *(f"api/turns/abc/{name}" for name in TURN_ROUTES),
]


@pytest.fixture
def call(root, tmp_path):
    def call(method, path, listen_on="127.0.0.1", reached_at="127.0.0.1", **options):
        project = str(tmp_path)
        settings = Settings(
            host=listen_on, port=8899, token=TOKEN, project=project, environments={project: {}}
        )
        client = httpx.AsyncClient(transport=httpx.ASGITransport(make_app(root, settings)), trust_env=False)
        return asyncio.run(client.request(method, f"http://{reached_at}:8899{path}", **options))

    return call


@pytest.mark.parametrize("prefix", ["", "/wrong", f"/{TOKEN[:-1]}", f"/{TOKEN}x", "/鍵"])
def test_every_route_needs_the_token(call, prefix):
    paths = [f"/?token={prefix[1:]}", *(f"{prefix}/{route}" for route in ROUTES)]
    assert {call(method, path).status_code for path in paths for method in ("GET", "POST")} == {401}


def test_the_page_loads_only_its_own_files_and_sets_no_cookie(call):
    page = call("GET", f"/?token={TOKEN}")
    links = re.findall(r'(?:href|src)="(.*?)"', page.text)
    assert links and {call("GET", link).status_code for link in links} == {200}
    assert "set-cookie" not in page.headers
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_no_script_turns_text_into_markup():
    sources = "".join(file.read_text("utf-8") for file in STATIC.rglob("*.js"))
    assert sources and not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", sources)


def test_nothing_outside_the_static_folder_is_served(call):
    assert call("GET", f"/{TOKEN}/static/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("listen_on", "reached_at", "host", "status"),
    [
        ("127.0.0.1", "127.0.0.1", "LOCALHOST:8899", 200),
        ("127.0.0.1", "127.0.0.1", "elsewhere.example:8899", 403),
        ("127.0.0.1", "127.0.0.1", "127.0.0.1.elsewhere.example:8899", 403),
        ("127.0.0.1", "127.0.0.1", "127.0.0.1:9000", 403),
        ("127.0.0.1", "127.0.0.1", "", 403),
        ("::1", "[::1]", "[::1]:8899", 200),
        ("0.0.0.0", "192.0.2.7", "192.0.2.7:8899", 200),
        ("0.0.0.0", "192.0.2.7", "elsewhere.example:8899", 403),
    ],
)
def test_the_host_must_be_its_own(call, listen_on, reached_at, host, status):
    assert (
        call("GET", f"/?token={TOKEN}", listen_on, reached_at, headers={"Host": host}).status_code == status
    )


@pytest.mark.parametrize("origin", ["http://127.0.0.1:3000", "http://elsewhere.example", "null"])
def test_another_origin_is_refused_even_with_the_token(call, root, tmp_path, origin):
    goal = {"project": str(tmp_path), "text": "Be brief"}
    assert call("POST", f"{API}/goal", json=goal, headers={"Origin": origin}).status_code == 403
    assert read_goal(root, str(tmp_path)) == ""
    assert call("POST", f"{API}/goal", json=goal, headers={"Origin": "http://127.0.0.1:8899"}).is_success
    assert read_goal(root, str(tmp_path)) == "Be brief"


def test_a_link_cannot_act(call):
    assert {call("GET", f"{API}/turns/abc/{verb}").status_code for verb in TURN_ROUTES[2:]} == {405}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"[1]", "JSON object"),
        (b"\xff{", "JSON object"),
        (b"[" * 100_000, "JSON object"),
        (b" " * (MAX_BODY_BYTES + 1), "over 1 MB"),
        (b'{"project": "/"}', "text"),
        (b'{"project": "/", "text": "x", "no_sandbox": true}', "no_sandbox"),
        (b'{"project": "/", "text": "x", "max_minutes": 0}', "max_minutes"),
        (b'{"project": "/", "text": "x"}', "not a project that P4 knows"),
    ],
    ids=range(8),
)
def test_a_bad_task_is_refused_with_its_cause(call, body, complaint):
    answer = call("POST", f"{API}/turns", content=body)
    assert answer.status_code == 400 and complaint in answer.json()["error"]


def test_it_knows_its_own_project_those_with_turns_and_those_configured(call, root, tmp_path):
    for name in ("used", "潮汐"):
        (tmp_path / name).mkdir()
    MadeUpTurn(root, "a", project=tmp_path / "used")
    MadeUpTurn(root, "b", project=tmp_path / "deleted")
    root.config.write_text(
        f'[projects."{tmp_path}/潮汐"]\ncheck = ["make test"]\n[projects."~nobody-here"]', "utf-8"
    )
    projects = call("GET", f"{API}/projects").json()["projects"]
    assert [(each["path"], each["checks"]) for each in projects] == [
        (str(tmp_path), []),
        (f"{tmp_path}/used", []),
        (f"{tmp_path}/潮汐", ["make test"]),
    ]


def test_an_open_turn_is_not_applied_and_an_unknown_one_is_named(call, root):
    MadeUpTurn(root, "abc").start()
    assert "still running" in call("POST", f"{API}/turns/abc/apply").json()["error"]
    assert "no turn xyz" in call("GET", f"{API}/glance?turn_id=xyz").json()["error"]
