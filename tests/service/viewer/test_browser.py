"""`regreen ui` as a person meets it: the real command, in headless Chromium."""

import json
import shutil
import socket
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from regreen import process
from regreen.trace import Decision, Progress, RenderedContext, open_store
from tests.forges.shop import red_run
from tests.forges.standins import GitHub
from tests.service.running import TOKEN, deliver, result_of, serving, variables
from tests.support import regreen
from tests.trace.sample import (
    FAILURE,
    GOAL,
    context_records,
    sample_result,
    sample_run,
    waiting_run,
)

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium")]
expect.set_options(timeout=60_000)

MARKUP = "\"'></pre></title><img id=planted src=x><script>document.title='ran'</script>"
PYTEST_LOG = """\
=================================== FAILURES ===================================
_________________________________ test_total __________________________________

    def test_total():
>       assert total() == 2
E       assert 1 == 2

tests/test_total.py:4: AssertionError
=========================== short test summary info ============================
FAILED tests/test_total.py::test_total - assert 1 == 2
============================== 1 failed in 0.01s ===============================
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test if a page breaks its content policy or asks anything of another host."""
    complaints = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        own = ("http://127.0.0.1:", "file:", "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent.url))
        yield page
        assert complaints == []


@contextmanager
def viewer(folder):
    with process.started([sys.executable, "-m", "regreen", "ui", "--json"], cwd=folder) as server:
        yield json.loads(server.stdout.readline())["url"]


@pytest.fixture
def address(home, tmp_path):
    with viewer(tmp_path) as url:
        yield url


def open_newest_run(page, address):
    page.goto(address)
    page.locator(".history tbody a").first.click()
    page.wait_for_url("**/runs/*")


def assert_four_answers(page):
    answers = {
        "What was the goal?": GOAL,
        "What did it rely on?": FAILURE,
        "What was cut, and why?": "nothing imports it",
        "Which gates passed?": "The failing testspassed",
    }
    for question, answer in answers.items():
        region = page.get_by_role("region", name=question)
        expect(region).to_contain_text(answer)
        expect(region).to_be_in_viewport()


def test_the_keyboard_alone_leads_from_search_to_the_highlighted_raw_lines(address, page):
    sample_run(open_store())
    page.goto(address)
    assert "token" not in page.url
    page.keyboard.type("/9999\n")
    page.wait_for_url("**/?q=9999")

    def tab_to(text):
        for _ in range(40):
            page.keyboard.press("Tab")
            if text in page.evaluate("document.activeElement.closest('a')?.textContent ?? ''"):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {text!r}")

    tab_to(FAILURE)
    assert_four_answers(page)
    tab_to("Open the raw log")
    expect(page.locator("#L702.hit")).to_contain_text(FAILURE)
    expect(page.locator("#L702")).to_be_in_viewport()


def test_steps_appear_live_and_keep_what_the_reader_opened(address, page):
    run = open_store().start("fix", GOAL, None)
    run.add(Progress("propose"), *context_records())
    open_newest_run(page, address)
    page.locator("#sent-1 summary").click()
    run.add(Progress("prove", "running the whole suite"))
    expect(page.get_by_text("running the whole suite")).to_be_visible()
    expect(page.locator("#sent-1 pre")).to_be_visible()
    expect(page.locator("#sent-1 summary")).to_be_focused()
    run.finish(sample_result())
    expect(page.locator("h1")).to_contain_text("fixed")


def test_a_pasted_log_is_explained_and_stored_without_its_secret(address, page):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    page.goto(address)
    page.get_by_label("Why is it red?").fill(f"token: {secret}\n{PYTEST_LOG}")
    page.keyboard.press("Control+Enter")
    expect(page.locator("h1")).to_contain_text("explained")
    expect(page.locator(".line.hit", has_text="E       assert 1 == 2")).to_be_visible()
    stored = regreen("runs", "log", "last").stdout
    assert stored.endswith(PYTEST_LOG) and secret not in stored


def test_a_filter_goes_into_the_address_and_a_run_is_deleted(address, page):
    sample_run(open_store())
    waiting = waiting_run(open_store())
    page.goto(address)
    page.get_by_role("combobox", name="Outcome").select_option("fixed")
    page.wait_for_url("**/?outcome=fixed")
    page.locator(".history tbody a").click()
    page.get_by_text("Delete this run").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("h1")).to_have_text("Runs")
    assert [run.id for run in open_store().list()] == [waiting]


def test_a_log_with_no_known_failure_leads_on(address, page):
    page.goto(address)
    page.get_by_label("Why is it red?").fill("one\ntwo\nthe last line\n")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("No failure was recognised")).to_be_visible()
    expect(page.get_by_text("regreen fix -- COMMAND")).to_be_visible()
    page.get_by_role("link", name="Open the whole log").click()
    expect(page.locator("#L3")).to_contain_text("the last line")


def test_a_live_page_says_when_the_server_has_gone(browser, home, tmp_path):
    open_store().start("fix", GOAL, None)
    with browser.new_page() as page:
        with viewer(tmp_path) as address:
            open_newest_run(page, address)
            expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_signing_out_locks_the_pages(browser, address):
    with browser.new_page() as page:
        page.goto(address)
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("You are not signed in")
        assert page.reload().status == 401


def test_a_file_that_is_no_log_ends_its_run_with_the_reason(address, page):
    page.goto(address)
    picked = {"name": "a.png", "mimeType": "image/png", "buffer": b"\x89PNG" + bytes(999)}
    page.get_by_label("Or pick a log file").set_input_files(picked)
    page.get_by_role("button", name="Find the cause").click()
    expect(page.locator("h1")).to_contain_text("error")
    expect(page.get_by_role("alert")).to_contain_text("a pasted log")


def test_stored_markup_stays_text_on_every_page(address, page):
    sample_run(open_store(), extra=MARKUP)

    def assert_inert():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("#planted, main script").count() == 0
        assert page.get_by_role("link", name="Pull request").count() == 0

    page.goto(address)
    assert_inert()
    open_newest_run(page, address)
    assert_inert()
    page.get_by_text("Open the raw log").click()
    page.wait_for_url("**/raw/**")
    assert_inert()


def test_the_exact_text_is_exact(address, page):
    text = "\n  leading\r\nCRLF\tand &amp; <b> é\n"
    run = open_store().start("fix", GOAL, None)
    run.add(context_records()[0], RenderedContext(1, text, "hash"))
    open_newest_run(page, address)
    assert page.locator("#sent-1 pre").text_content() == text


def test_both_themes_apply_and_a_phone_needs_no_sideways_scrolling(address, page):
    open_store().resume(sample_run(open_store())).add(Decision("long", "x" * 500))
    open_newest_run(page, address)
    reds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        reds.append(int(colour.removeprefix("rgb(").split(",")[0]))
    assert reds[0] > 200 and reds[1] < 50
    page.set_viewport_size({"width": 375, "height": 700})
    for _ in ("the run", "the history"):
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.goto(address)


def test_an_export_stands_alone(page, tmp_path):
    sample_run(open_store(), extra=MARKUP)
    regreen("runs", "export", "last", "-o", tmp_path / "run.html")
    page.goto((tmp_path / "run.html").as_uri())
    assert_four_answers(page)
    expect(page.locator(".line.hit", has_text=FAILURE)).to_be_visible()
    assert page.locator("script, #planted, a:not([href^='#'])").count() == 0
    for link in page.locator("a").all():
        assert page.locator(f"[id='{link.get_attribute('href')[1:]}']").count() == 1


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        answer = regreen("ui", "--port", taken.getsockname()[1])
    assert answer.exit_code == 2 and "is taken" in answer.stderr


def test_a_pasted_url_is_fetched_from_its_forge_and_explained(project, tmp_path, page, monkeypatch):
    with GitHub(tmp_path / "forge") as forge:
        for name, value in forge.env.items():
            monkeypatch.setenv(name, value)
        red = red_run(forge, project)
        with viewer(tmp_path) as address:
            page.goto(address)
            page.get_by_label("Why is it red?").fill(red.url)
            page.get_by_role("button", name="Find the cause").click()
            expect(page.locator("h1")).to_contain_text("explained")
            expect(page.get_by_role("cell", name="shop.py", exact=True)).to_be_visible()
    (run,) = open_store().list()
    assert red.url in run.goal and run.repository


def test_a_reviewer_sees_what_they_approve_and_signs_out(project, tmp_path, browser):
    with GitHub(tmp_path / "forge") as forge, browser.new_context() as context:
        red, page = red_run(forge, project), context.new_page()
        with serving(variables(forge)) as client:
            run = deliver(client, forge, red)
            result_of(client, run)
            page.goto(str(client.base_url.copy_with(username="me", password=TOKEN)))
            page.goto(str(client.base_url.join(f"/runs/{run}")))
            expect(page.locator(".facts")).to_contain_text("on main")
            expect(page.get_by_role("link", name="CI run")).to_have_attribute("href", red.url)
            expect(page.locator(".question")).to_contain_text("pull request against main")
            page.get_by_role("button", name="Approve").click()
            expect(page.get_by_role("link", name="Pull request")).to_be_visible()
            expect(page.get_by_text("A person approved the pull request.")).to_be_visible()
            with page.expect_event("requestfailed"):  # headless, it cannot ask for the login
                page.get_by_role("button", name="Sign out").click()
            later = context.new_page()
            with pytest.raises(Error, match="ERR_INVALID_AUTH_CREDENTIALS"):
                later.goto(str(client.base_url))
