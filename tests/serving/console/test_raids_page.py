"""Raids in a real Chromium, on a gateway that has no model. `test_pages.py` settles one on a real service."""

import re

import pytest
from playwright.sync_api import expect

from memesift.operations.quarantine import quarantine
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.raid import SettleRequest
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, press, shown
from tests.support.copies import NEGATED, WORDS, cropped, heard, send, variants
from tests.support.gateway import gateway
from tests.support.traffic import post

REFS = [f"{number:02}" for number in range(12)]


@pytest.fixture
def service(tmp_path):
    """It has a raid of twelve copies, of which the last three have their pictures, and an outlier."""
    with gateway(tmp_path / "home") as running:
        for at, (ref, image) in enumerate(zip(REFS, variants(), strict=False)):
            send(running.home, image, WORDS + "!" * at, ref=ref, sender=f"s{at % 5}" if at % 5 else MARKUP)
        running.outlier = send(running.home, cropped(1, 13), NEGATED, ref="outlier", sender="o")
        [running.raid] = [each.raid for each in running.home.raids.open()]
        yield running


def tiles(page):
    return page.locator(".tiles > li")


def check_again(page):
    """Makes the page ask for the open raids now, as it does when its tab comes back into view."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_the_usual_key_in_review_opens_the_grid_and_undo_there_takes_the_whole_raid_back(visit, service):
    home = service.home
    post(home, 5, decision="review", text="the next task")
    page = visit(who="ann")
    expect(button(page, "Open the raid")).to_contain_text("13 posts from 6 senders")
    check_accessibility(page)
    press(page, "h")
    expect(tiles(page)).to_have_count(13)
    assert home.raids.labels(service.raid) == []
    expect(tiles(page).first).to_contain_text(re.compile(f"{NEGATED}.*outlier"))
    expect(tiles(page).last).to_contain_text(f"Picture not kept{WORDS}")
    expect(button(page, "Hateful")).to_contain_text("labels 12 posts, leaves out 1")
    expect(page.locator(".senders a").first).to_have_text(MARKUP)
    expect(page.get_by_role("img", name="Up to 13 posts a minute")).to_be_visible()
    pictures = page.locator(".tiles img")
    expect(pictures).to_have_count(4)
    expect(pictures.last).to_have_css("filter", re.compile("blur"))
    press(page, "v")
    expect(pictures.last).to_have_css("filter", "none")
    check_accessibility(page)

    press(page, "h")
    expect(page.get_by_role("status")).to_have_text("Settled. 12 posts labelled hateful by ann. 1 post left out.")
    assert heard(home) == [(ref, "labelled", "block") for ref in REFS]
    check_accessibility(page)
    press(page, "b")
    expect(shown(page)).to_have_text("the next task")
    expect(page.locator("#last")).to_contain_text("You labelled 12 posts")
    press(page, "u")
    expect(button(page, "Open the raid")).to_be_visible()
    assert heard(home) == [(ref, "undone", "allow") for ref in REFS]


def test_the_keys_choose_the_policy_and_the_memes_and_a_meme_that_was_not_seen_gets_no_label(visit, service):
    home = service.home
    home.policies.enable("violence")
    page = visit("raids", who="ann")
    expect(page.get_by_role("link", name="13 posts from 6 senders")).to_be_visible()
    check_accessibility(page)
    press(page, "1")
    expect(tiles(page)).to_have_count(13)
    for key in ("2", "a", "a"):
        press(page, key)
    expect(button(page, "Violence: remove")).to_be_disabled()
    for key in ("ArrowRight", "Space", "ArrowRight", "Space", "r"):
        press(page, key)
    page.keyboard.type("a threat")
    press(page, "Enter")
    send(home, cropped(1, 14), ref="late")
    check_again(page)
    expect(page.get_by_text("It has grown by 1 post.")).to_be_visible()
    press(page, "n")
    expect(page.get_by_role("status")).to_contain_text("labelled not violence by ann")
    given = [(each.ref, each.policy, each.violates, each.reason) for each in home.raids.labels(service.raid)]
    assert sorted(given) == [(ref, "violence", False, "a threat") for ref in ("09", "outlier")]
    press(page, "o")
    expect(page.locator("#raids")).to_contain_text(re.compile("No raid is open.*You labelled 2 posts"))


def test_clearing_leaves_out_a_meme_that_differs_until_it_is_ticked_by_hand(visit, service):
    send(service.home, cropped(1, 14), WORDS.replace("coming", "comming"), ref="slip")
    page = visit(f"raids/{service.raid}", who="ann")
    expect(button(page, "Hateful")).to_contain_text("labels 13 posts, leaves out 1")
    expect(button(page, "Not hateful")).to_contain_text("labels 12 posts, leaves out 2")
    press(page, "a")
    expect(button(page, "Not hateful")).to_contain_text("labels 14 posts")
    page.reload()
    expect(tiles(page).nth(1)).to_contain_text("differs")
    press(page, "n")
    expect(page.get_by_role("status")).to_contain_text("Settled")
    assert sorted(each.ref for each in service.home.raids.labels(service.raid)) == REFS


def test_a_phone_is_told_when_someone_else_was_first_and_a_quarantine_takes_every_tile(visit, service):
    home, page = service.home, visit(f"raids/{service.raid}", who="ann", **PHONE)
    tiles(page).nth(5).scroll_into_view_if_needed()
    expect(button(page, "Not hateful")).to_be_in_viewport(ratio=0.99)
    check_accessibility(page)
    home.raids.settle(service.raid, SettleRequest(violates=True, who="bob"))
    button(page, "Not hateful").tap()
    expect(page.get_by_role("alert")).to_contain_text("This raid has been settled")
    expect(page.get_by_role("status")).to_contain_text("labelled hateful by bob")
    button(page, "Undo").tap()
    expect(page.get_by_role("dialog")).to_contain_text("Reverse a colleague's label?")
    press(page, "Escape")
    assert home.raids.open() == []

    quarantine(home, QuarantineRequest(id=service.outlier.id))
    heard(home)
    expect(tiles(page)).to_have_text(["Withdrawn"] * 13)
    page.goto(page.url + "0")
    expect(page.get_by_text("No raid has that id")).to_be_visible()
