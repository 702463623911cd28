"""The dashboard in a real browser, over a real runtime and a scripted model."""

import re
import shutil
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from p4proto.paths import Root
from tests.actors.dashboard.made_up import MadeUpTurn
from tests.support.driver import FINISH, Nap, kill, until
from tests.support.scripted import Handler, Reply, act

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
EDIT = [act("read_file", path="tide.py"), act("write_file", path="tide.py", content="height = 2\n"), FINISH]
CHECK = "grep -q 2 tide.py"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def errors():
    """What the page has complained of. A test takes out those that it expects."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def visit(browser, p4, errors):
    with browser.new_context(viewport={"width": 1400, "height": 900}, reduced_motion="reduce") as context:

        def visit(place=""):
            url, page = p4.json("dashboard", "--port", 0)["url"], context.new_page()
            own = url.partition("?")[0]
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("dialog", lambda dialog: (errors.append("a script ran"), dialog.dismiss()))
            page.on("request", lambda request: request.url.startswith(own) or errors.append(request.url))
            page.goto(f"{url}#/{place}")
            return page

        yield visit


@pytest.fixture
def go_on(monkeypatch):
    """The server holds back the second half of a reply that has thinking, until this is set."""
    go_on, send = threading.Event(), Handler.send

    def send_slowly(handler, status, body, *details, **options):
        if not isinstance(body, str) or '"thinking"' not in body:
            return send(handler, status, body, *details, **options)
        lines = body.encode().splitlines(keepends=True)
        head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % sum(map(len, lines))
        handler.wfile.write(head + b"".join(lines[:2]))
        go_on.wait(60)
        return handler.wfile.write(b"".join(lines[2:]))

    monkeypatch.setattr(Handler, "send", send_slowly)
    yield go_on
    go_on.set()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_tab(page, name):
    page.get_by_role("navigation", name="Panels").get_by_role("link", name=name).click()


def expect_status(page, status):
    expect(page.locator(".badge")).to_have_text(status)
    expect(page).to_have_title(re.compile(status))


def test_start_a_task_watch_it_stream_read_the_diff_undo_and_apply(p4, server, visit, go_on):
    p4.write("tide.py", "height = 1\n")
    page = visit()
    expect(page.get_by_label("Project").first).to_have_value(str(p4.project))
    page.get_by_label("Standing goal").fill("Keep it metric")
    button(page, "Save goal").click()
    expect(page.get_by_text("Goal saved.")).to_be_visible()
    page.get_by_role("textbox", name="Request").fill(
        server.job(replace(EDIT[0], thinking="まず読む"), *EDIT[1:])
    )
    page.get_by_label("Checks").fill(f"{CHECK}\n\n")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".streamed.thinking")).to_have_text("まず読む")
    expect(page.locator(".streamed.content")).to_have_text(EDIT[0].content[: len(EDIT[0].content) // 2])
    expect_status(page, "running")
    page.get_by_role("link", name="Runtime").click()
    expect(page.locator(".place")).to_contain_text("The planner holds qwen3-coder")
    page.go_back()
    expect(page.locator(".streamed.thinking")).to_have_text("まず読む")
    go_on.set()

    expect_status(page, "success")
    expect(page.locator(".outcome")).to_contain_text("Verified by your checks")
    expect(page.locator(".condition")).to_contain_text("decisive")
    expect(page.locator(".streamed.content")).to_be_hidden()
    assert "Keep it metric" in server.sent("planner")[0].text

    page.get_by_title("The prompt of step 2").click()
    sent = [message["content"] for message in server.sent("planner")[1].body["messages"]]
    expect(page.locator(".messages details")).to_have_count(len(sent))
    assert page.locator(".messages pre").all_text_contents() == sent[-2:]

    open_tab(page, "changes")
    expect(page.locator(".diff .removed")).to_contain_text("height = 1")
    expect(page.locator(".diff .added .is-number")).to_have_text("2")
    for action, opposite, content in (("Undo", "Apply", "height = 1\n"), ("Apply", "Undo", "height = 2\n")):
        expect(button(page, action)).not_to_have_attribute("aria-busy", "true")
        button(page, action).click()
        expect(button(page, opposite)).to_be_visible()
        assert p4.read("tide.py") == content


def test_steer_survive_a_restart_and_cancel(p4, server, visit, errors):
    first, second = Nap(), Nap()
    turn = p4.start(server.job(*(act("run_command", command=nap.command) for nap in (first, second))))
    page = visit(f"turn/{turn}")
    expect(page.locator(".is-call")).to_contain_text(first.command)
    page.get_by_label("Message").fill("Use metres")
    page.keyboard.press("Enter")
    expect(page.locator(".is-steer")).to_contain_text("Use metres")
    assert errors == []

    kill(p4.pids("dashboard"))
    until(first.pids)
    first.end()
    expect(page.locator(".is-call")).to_contain_text([first.command, second.command])
    expect(page.locator(".row")).to_have_count(len(set(page.locator(".row").all_text_contents())))
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
    assert "Use metres" in server.sent("planner")[-1].text
    errors[:] = [
        error for error in errors if "net::ERR_" not in error
    ]  # the browser's word on the broken stream

    button(page, "Cancel").click()
    expect_status(page, "failed")
    until(lambda: not second.pids())
    rows = page.locator(".row").all_text_contents()
    page.reload()
    expect(page.locator(".row")).to_have_text(rows)
    page.keyboard.press("r")
    expect(page.locator(".actor", has_text="dashboard")).to_contain_text("1 restart")


def test_markup_from_a_model_is_text_everywhere_and_comments_are_in_place(p4, server, visit):
    p4.configure("[runtime]\nobserver_enabled = true\n")
    server.observer_reply = Reply(f"所見 {MARKUP}")
    steps = [
        Reply(MARKUP, thinking=MARKUP),
        act("open_child_frame", goal=MARKUP, context_summary=""),
        act("write_file", path="<b>.md", content=f"{MARKUP}\u202e\n"),
        act("return_to_parent", summary=MARKUP, findings=[MARKUP]),
        act("finish", final_answer=MARKUP),
    ]
    page = visit(f"turn/{p4.run(server.job(*steps, text=MARKUP))['turn_id']}")
    expect(page.locator(".is-issue + .is-comment")).to_contain_text(f"所見 {MARKUP}")
    expect(page.locator(".is-call + .is-comment")).to_be_visible()
    expect(page.locator(".outcome")).to_contain_text(MARKUP)
    page.locator(".is-issue summary").click()
    expect(page.locator(".is-issue pre")).to_have_text(MARKUP)
    expect(page.locator(".is-issue")).to_contain_text("Stream ended")
    page.locator(".issue summary").click()
    shown = {"1": MARKUP, "2": f"{MARKUP}<U+202E>", "3": "write_file <b>.md", "4": MARKUP, "5": MARKUP}
    for key, text in shown.items():
        page.keyboard.press(key)
        expect(page.locator(f'[data-key="{key}"]')).to_have_attribute("aria-current", "page")
        expect(page.locator(".panel")).to_contain_text(text)
        assert page.locator("body :is(script, img, b)").count() == 0


def test_chat_in_a_narrow_window_and_learn_of_the_end_in_another_tab(p4, server, visit, go_on, errors):
    page = visit()
    page.set_viewport_size({"width": 380, "height": 700})
    expect(page.get_by_label("Project").first).to_have_value(str(p4.project))
    page.get_by_text("Chat", exact=True).click()
    page.get_by_role("textbox", name="Request").fill(server.job(Reply("大潮です。")))
    button(page, "Start").click()
    expect(page.locator(".is-answer")).to_contain_text("大潮です。")
    expect_status(page, "success")

    button(page, "Send").click()
    expect(page.locator(".problem")).to_contain_text("empty")
    assert "400" in errors.pop()
    page.get_by_label("Message").fill(server.job(Reply("Twice a month.", thinking="Moon.")))
    page.get_by_label("Message").dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.keyboard.type("?")
    page.keyboard.press("Enter")
    expect(page.locator(".before")).to_contain_text("大潮です。")
    expect(page.locator(".is-request")).to_contain_text("(job 2)?")
    expect_status(page, "running")
    assert page.evaluate(
        "[...document.querySelectorAll('html, main, .flow')].every((e) => e.scrollWidth <= 380)"
    )

    page.evaluate(
        "Object.defineProperty(document, 'hidden', {value: true});"
        "document.dispatchEvent(new Event('visibilitychange'))"
    )
    go_on.set()
    expect(page).to_have_title(re.compile("success"))


def test_a_follow_up_keeps_the_model(p4, server, visit):
    server.models.append("other:7b")
    page = visit(f"turn/{p4.run(server.job(FINISH), '--model', 'other:7b')['turn_id']}")
    expect_status(page, "success")
    page.get_by_label("Message").fill(server.job(FINISH))
    page.keyboard.press("Enter")
    expect(page.locator(".is-request")).to_contain_text("(job 2)")
    assert p4.json("wait")["model"] == "other:7b"


def test_a_long_turn_and_a_long_history_are_shown_a_page_at_a_time(p4, visit):
    root = Root(p4.root)
    root.create()
    MadeUpTurn(root, "long", "The long one").start().run(2000).end()
    for number in range(55):
        MadeUpTurn(root, f"short{number}").end()
    page = visit("turn/long/ledger")
    expect(page.locator(".is-call.row").last).to_contain_text("make part2000")
    assert page.locator(".row").count() < 400
    page.locator(".entry", has_text="part1801").click()
    expect(page.locator(".row", has_text="part1801")).to_be_in_viewport()
    button(page, "Jump to the end").click()
    expect(page.locator(".outcome")).to_be_in_viewport()

    expect(page.locator(".turn-link")).to_have_count(50)
    button(page, "Show older").click()
    expect(page.locator(".turn-link")).to_have_count(56)
    page.keyboard.type("/long one")
    expect(page.locator(".turn-link")).to_contain_text(["The long one"])
    expect(page.locator(".turn-link")).to_have_count(1)
