"""What a person does on the page, and waits for."""

from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ask(page, text, agent=None):
    if agent:
        page.get_by_label("Agent").select_option(agent)
    page.get_by_label("Message").fill(text)
    button(page, "Send").click()


def ends(page, *statuses):
    expect(page.locator(".run > summary .chip")).to_have_text(list(statuses))


def entry(page, text):
    return page.locator("#list").get_by_role("link", name=text)


def new_chat(page):
    page.get_by_role("link", name="New chat").click()
    expect(page.locator(".welcome")).to_be_visible()


def attach(page, name, data=b"%PDF-1.4"):
    page.locator("#files").set_input_files({"name": name, "mimeType": "application/pdf", "buffer": data})
