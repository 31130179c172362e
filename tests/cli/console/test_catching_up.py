"""The page follows what happens without it: restarts, edits, schedules and other tabs."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sennit.client import Client
from sennit_cli.console.proxy import start_proxy
from sennit_cli.local import LocalStack
from sennit_cli.local.instance import FunctionError
from tests.cli.console.conftest import PROJECT
from tests.cli.console.steps import ask, button, ends, entry

pytestmark = pytest.mark.slow


class Dev:
    """A stack that can be stopped and started on one port, as `sennit dev` is."""

    def __init__(self, folder):
        self.folder, self.port, self.held = folder, 0, ExitStack()
        self.file = Path(shutil.copy(Path(__file__).with_name("page_agents.py"), folder))
        self.code = self.file.read_text()

    def start(self):
        stack = LocalStack(PROJECT, agents=self.file, secrets={}, data=self.folder / "data", port=self.port)
        self.stack = self.held.enter_context(stack)
        self.port = int(stack.url.rpartition(":")[2])

    def stop(self):
        self.held.close()

    def spoil(self, line):
        self.file.write_text(f"\n{line}\n{self.code}")
        with pytest.raises(FunctionError):
            self.stack.reload()

    def mend(self):
        self.file.write_text(self.code)
        self.stack.reload()


@pytest.fixture(scope="module")
def dev(browser, tmp_path_factory):
    with closing((dev := Dev(tmp_path_factory.mktemp("dev"))).held):
        dev.start()
        yield dev


@pytest.fixture
def tab(browser):
    """Failed requests are expected here, but no exception."""
    errors = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error.stack))
        yield tab
    assert errors == []


def hold_a_run(tab, dev, file):
    tab.goto(dev.stack.url)
    ask(tab, f'/tool wait_for {{"file": "{file}"}}', "shop")
    while not Path(f"{file}.awaited").exists():
        tab.wait_for_timeout(20)


@pytest.mark.parametrize("stop", [False, True])
def test_a_run_is_followed_across_a_restart(tab, dev, tmp_path, stop):
    hold_a_run(tab, dev, tmp_path / "go")
    dev.stop()
    expect(tab.locator("#unreachable")).to_be_visible()
    if stop:
        button(tab, "Stop").click()
    dev.start()
    expect(tab.locator(".run > summary .chip")).to_have_text(["cancelled" if stop else "completed"])
    expect(tab.locator("#unreachable")).to_be_hidden()
    expect(tab.locator("#status")).to_be_empty()


def test_a_run_is_followed_across_a_typo(tab, dev, tmp_path):
    hold_a_run(tab, dev, tmp_path / "go")
    dev.spoil("def (")
    (tmp_path / "go").touch()
    expect(tab.locator("#unreachable")).to_contain_text("SyntaxError")
    dev.mend()
    ends(tab, "completed")
    expect(tab.locator("#unreachable")).to_be_hidden()


@pytest.mark.parametrize(
    ("line", "error"), [("def (", "SyntaxError"), ("import json; json.loads('')", "JSONDecodeError")]
)
def test_a_page_that_was_loaded_on_broken_code_says_where_and_recovers(tab, dev, line, error):
    dev.spoil(line)
    tab.goto(dev.stack.url)
    banner = tab.locator("#unreachable")
    expect(banner).to_be_visible()
    first, *rest = banner.inner_text().splitlines()
    dev.mend()
    assert first.startswith(f"page_agents.py, line 2: {error}: ")
    assert "The api function could not start:" in rest
    ask(tab, "What is 6 * 7?")
    ends(tab, "completed")
    expect(banner).to_be_hidden()


def test_an_idle_page_notices_a_stopped_server_and_a_schedule(tab, dev):
    tab.goto(dev.stack.url)
    expect(tab.locator(".welcome")).to_be_visible()
    dev.stop()
    expect(tab.locator("#unreachable")).to_be_visible()
    dev.start()
    expect(tab.locator("#unreachable")).to_be_hidden()
    dev.stack.fire("morning-briefing")
    expect(entry(tab, "morning-briefing")).to_be_visible()


def test_a_tab_notices_an_answer_a_message_and_a_deletion_in_another(page, tab):
    ask(page, '/tool refund {"order": 3}', "shop")
    ends(page, "interrupted")
    tab.goto(page.url)
    button(tab, "Approve").wait_for()
    button(page, "Approve").click()
    ends(tab, "completed")
    ask(page, "And now?")
    ends(tab, "completed", "completed")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(tab.locator("#conversation")).to_contain_text("has been deleted")


def test_a_stage_opens_only_with_the_link_and_then_in_any_tab(tab, page_stack):
    with Client(page_stack.url) as client, closing(start_proxy(client, "prod", "made-at-launch")) as proxy:
        tab.goto(proxy.url)
        expect(tab.locator("#unreachable")).to_contain_text("Open the whole link")
        tab.goto(f"{proxy.url}/#token=made-at-launch")
        expect(tab.locator(".welcome")).to_be_visible()
        assert tab.url == f"{proxy.url}/"
        other = tab.context.new_page()
        other.goto(proxy.url)
        ask(other, "What is 6 * 7?")
        ends(other, "completed")
        assert tab.context.cookies() == []
