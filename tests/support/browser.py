"""A real Chromium, and what the console's tests do in it."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.base import AxeResults
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b> & warm"
FIND_VIOLATIONS = "axe.run({resultTypes: ['violations']}).then(({violations}) => ({violations}))"

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # The headless shell is the same engine without the browser's own windows, and takes 40% less CPU.
        path = (
            shutil.which("chromium-headless-shell") or shutil.which("chromium") or playwright.chromium.executable_path
        )
        if not (Path(path).exists() or os.environ.get("CI")):
            pytest.skip("needs Chromium: put `chromium` on PATH, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@contextmanager
def visiting(browser, address):
    """Yields a function that opens a page. Fails if a page throws an error or requests another address."""
    pages, faults, address = [], [], str(address).rstrip("/")

    def note_outside(request):
        if not request.url.removeprefix("blob:").startswith(address):
            faults.append(request.url)

    def visit(name="review", who=None, **device):
        if who and name != "review":  # only Review asks for a name
            remembered = [{"name": "memesift.preferences.1", "value": json.dumps({"who": who})}]
            device["storage_state"] = {"origins": [{"origin": address, "localStorage": remembered}]}
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", faults.append)
        page.on("request", note_outside)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(f"{address}/review#{name}")
        if who and name == "review":
            page.get_by_label("Your name").fill(who)
            press(page, "Enter")
        return page

    try:
        yield visit
    finally:
        for page in pages:
            page.goto("about:blank")
            page.close()
    assert faults == [], faults


def press(page, key):
    """Presses a key. Before an answer key, it waits until the page accepts answers."""
    if key in ("h", "n", "s") or key.isdigit():
        expect(page.locator("[aria-disabled=true]")).to_have_count(0)
    page.keyboard.press(key)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def shown(page):
    return page.locator("#stage .words")


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name}"))


def confirm(page, name):
    """Presses a button, and then the one of the same name in the dialog that it opens."""
    page.get_by_role("button", name=name).click()
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def find(page, words):
    page.get_by_label("Id, ref or words").fill(words)
    with page.expect_response(lambda response: "words=" in response.url):
        page.keyboard.press("Enter")


def open_history(page, words):
    find(page, words)
    button(page, "History").first.click()
    return page.get_by_role("dialog")


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def check_accessibility(page):
    """Checks accessibility in both colour schemes, and that the page does not scroll sideways."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = AxeResults(page.evaluate(FIND_VIOLATIONS))
        assert found.violations_count == 0, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
