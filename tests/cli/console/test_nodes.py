"""A graph's tool calls and questions belong to their nodes."""

import pytest
from playwright.sync_api import expect

from sennit_cli.standins.bedrock import Reply, Stall, tool_use
from tests.cli.console.steps import ask, ends

pytestmark = pytest.mark.slow


def node(page, name):
    return page.get_by_role("region", name=f"Node {name}")


def test_calls_stay_under_their_node_during_the_run_after_it_and_when_its_events_are_gone(page, model, go_on):
    def check(first, second):
        expect(page.locator(".step h3")).to_have_text(["first_place", "second_place", "briefing"])
        for name, place in (("first_place", first), ("second_place", second)):
            expect(node(page, name).locator("b")).to_have_text(["geocode", "get_forecast", "get_alerts"])
            expect(node(page, name).locator(".preview").first).to_contain_text(place)

    def hold_the_writer(request):
        return None if "toolConfig" in request else Reply("Pack a coat.", fault=Stall())

    model.script.extend([hold_the_writer] * 7)
    ask(page, "A trip to Seattle and London", "trip")
    expect(node(page, "briefing")).to_contain_text("Pack a coat.")
    check("Seattle", "London")
    go_on()
    ends(page, "completed")
    check("Seattle", "London")
    expect(page.locator(".answer")).to_have_text(["Pack a coat."])
    page.reload()
    check("Seattle", "London")
    page.route("**/events", lambda route: route.fulfill(body=""))
    page.reload()
    check("", "")


def test_each_card_names_its_node(page, model):
    def refund(request):
        return Reply([tool_use("refund", {"order": 1, "note": f"for {request['system'][0]['text']}"})])

    model.script.extend([refund, refund, "Done.", "Done."])
    ask(page, "Refund", "clerks")
    ends(page, "interrupted")
    page.reload()
    for name in ("left", "right"):
        card = page.get_by_role("group", name=f"Allow refund? asked by {name}", exact=True)
        expect(card).to_contain_text(f"for {name}")
        card.get_by_role("button", name="Approve").click()
        expect(node(page, name).locator(".state")).to_have_text(["done"])
    ends(page, "completed")
    expect(page.locator(".step h3")).to_have_text(["left", "right"])
