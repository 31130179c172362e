"""Stopping, answering, unfolding and the sidebar do what a person expects."""

import pytest
from playwright.sync_api import expect

from sennit_cli.standins.bedrock import Reply, Stall, tool_use
from tests.cli.console.steps import ask, button, ends

pytestmark = pytest.mark.slow


def test_stop_says_which_tool_it_waits_for(page, tmp_path):
    ask(page, f'/tool wait_for {{"file": "{tmp_path}/go"}}', "shop")
    expect(page.locator(".live b")).to_have_text("wait_for")
    while not (tmp_path / "go.awaited").exists():
        page.wait_for_timeout(20)
    button(page, "Stop").click()
    expect(page.locator("#status")).to_contain_text(
        "Stopping: wait_for may have started, and a tool is never cut"
    )
    (tmp_path / "go").touch()
    expect(page.locator(".run > summary")).to_be_visible()
    expect(page.locator("#status")).to_be_empty()


def test_an_answer_that_is_cut_off_says_what_to_change(page, model):
    model.script.append(Reply("Half of", "max_tokens"))
    ask(page, "Go")
    expect(page.locator(".outcome .problem")).to_contain_text("max_tokens")
    expect(page.locator(".answer")).to_have_text(["Half of"])
    expect(page.locator(".run .chip.completed")).to_have_count(0)


def test_a_filtered_answer_is_not_in_the_colour_of_success(page, model):
    model.script.append(Reply("Half of", "content_filtered"))
    ask(page, "Go")
    ends(page, "stopped")
    expect(page.locator(".outcome .problem")).to_contain_text("content filter stopped the answer")


def test_enter_in_the_reason_denies(page, model):
    model.script.extend([Reply([tool_use("refund", {"order": 8})]), "Then I will not."])
    ask(page, "Refund order 8", "shop")
    page.get_by_label("Your answer").fill("Too late")
    with page.expect_response("**/v1/agents"), page.expect_response("**/v1/runs?session_id=*"):
        pass  # The page looks for news meanwhile, which must not take the focus.
    page.keyboard.press("Enter")
    ends(page, "completed")
    assert "denied this call. They said: Too late" in str(model.requests[-1]["messages"][-1])
    expect(page.get_by_label("Message")).to_have_value("")


def test_what_is_unfolded_during_a_run_stays_so(page, model, go_on):
    reasoning = {"reasoningContent": {"reasoningText": {"text": "Let me look.", "signature": "s"}}}
    model.script.extend(
        [Reply([reasoning, tool_use("look_up", {"text": "tulips"})]), Reply("So.", fault=Stall())]
    )
    ask(page, "Go", "shop")
    page.locator(".live .thought summary").click()
    page.locator(".live .tool summary").click()
    expect(page.locator(".live pre")).to_have_count(2)
    go_on()
    ends(page, "completed")
    expect(page.locator("details.tool pre")).to_contain_text(["tulips", "tulips"])
    expect(page.get_by_text("Let me look.")).to_be_visible()


def test_the_drawer_takes_the_keyboard_and_closes_at_a_tap_outside(page):
    page.set_viewport_size({"width": 360, "height": 740})
    button(page, "Sessions and runs").press("Enter")
    expect(page.get_by_role("link", name="New chat")).to_be_focused()
    page.keyboard.press("Tab")
    expect(button(page, "Sessions")).to_be_focused()
    page.mouse.click(350, 400)
    expect(page.get_by_role("navigation")).to_be_hidden()
    ask(page, "What is 6 * 7?")
    ends(page, "completed")


def test_the_list_keeps_its_length_when_an_entry_is_opened(page, page_stack):
    for number in range(27):
        page.request.post(f"{page_stack.url}/v1/runs", data={"input": f"Filler {number}", "agent": "shop"})
    fillers = page.locator("#list a", has_text="Filler")
    expect(fillers).to_have_count(25)
    button(page, "Show more").click()
    expect(fillers).to_have_count(27)
    fillers.last.click()
    expect(page.locator("#list a[aria-current=page]")).to_contain_text("Filler 0")
    ends(page, "completed")
    expect(fillers).to_have_count(27)


def test_a_run_that_a_limit_stops_keeps_its_text_and_names_the_setting(page, model):
    model.script.append(Reply(["Let me look.", tool_use("look_up", {"text": "a"})]))
    ask(page, "Go", "hasty")
    ends(page, "failed")
    expect(page.locator(".answer")).to_have_text(["Let me look."])
    expect(page.locator(".outcome .problem")).to_contain_text("`turns` in the agent's own limits")
    expect(page.locator(".outcome")).not_to_contain_text("limit_turns")


def test_an_exception_in_a_hook_shows_its_type_and_text(page):
    ask(page, "Go", "hooked")
    expect(page.locator(".outcome .problem")).to_contain_text("KeyError: 'colour'")
