"""Review, Find and History in a home with several policies, in a real Chromium, on a gateway that has no model."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from memesift.schema.policy import PolicyDefinition
from memesift.store.database import writing
from memesift.store.tables import reviews
from tests.support import memes
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, open_history, press, shown, visiting
from tests.support.gateway import gateway
from tests.support.traffic import post, request

LONG_RULE = f"Posts that give away an ending. {MARKUP} " + "That includes books, films and games. " * 12 + "The end."
SELF_HARM, SPOILERS, VIOLENCE = "234"  # their keys, after 1 for hate


@pytest.fixture(scope="module")
def _service(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("policies")) as running:
        for name in ("self-harm", "violence"):
            running.home.policies.enable(name)
        running.home.policies.add(PolicyDefinition(name="spoilers", rule=LONG_RULE), "ann")
        yield running


@pytest.fixture
def home(_service):
    """Each test starts with an empty queue, and has memes of its own."""
    with writing(_service.home.engine) as connection:
        connection.execute(delete(reviews))
    return _service.home


@pytest.fixture
def visit(browser, _service):
    with visiting(browser, _service.http.base_url) as visit:
        yield visit


def held(home, seed, *policies):
    """Records a post that these policies hold, with the text `meme SEED`. A lower seed is asked first."""
    decisions = {name: "review" if name in policies else "allow" for name in ("self-harm", "spoilers", "violence")}
    hate = "review" if "hate" in policies else "allow"
    return post(home, seed, decision=hate, others=decisions, text=f"meme {seed}", score=0.9 - seed / 1000)


def labels(home, verdict):
    return {policy: label.violates for policy, label in home.labels.status_of(verdict).labels.items()}


def test_urgent_comes_first_and_clearing_one_policy_leaves_the_post_to_the_other(visit, home):
    spoiler, worrying = held(home, 1, "spoilers"), held(home, 2, "self-harm", "violence")
    page = visit(who="ann")
    expect(page.locator("#cause .urgent")).to_be_visible()
    expect(page.locator("#rule")).to_contain_text(home.policies.get("self-harm").rule)
    expect(page.locator("#cause")).to_contain_text("Also held for violence.")
    expect(button(page, "Self-harm: escalate")).to_contain_text("only tells the platform")
    expect(button(page, "Not self-harm")).to_contain_text("violence still holds it")
    assert "0.90" not in page.locator("body").inner_text()
    check_accessibility(page)
    press(page, "n")
    expect(page.locator("#last")).to_have_text("not self-harm The model scored it 0.90. Violence still holds the post.")

    expect(page.locator("#rule")).to_contain_text(MARKUP)
    assert (page.locator("#cause .urgent").count(), page.locator("main b").count()) == (0, 0)
    is_cut = "rule => rule.scrollHeight > rule.clientHeight"
    assert page.locator("#rule .rule").evaluate(is_cut)
    button(page, "Whole rule").click()
    assert not page.locator("#rule .rule").evaluate(is_cut)
    press(page, SPOILERS)  # a policy's number means the same when it is the one asked about

    expect(page.locator("#rule h2")).to_have_text("The rule for violence")
    expect(page.locator("#cause")).to_contain_text("Labelled not self-harm by ann.")
    press(page, "h")
    expect(page.locator("#stage")).to_contain_text("Nothing is waiting")
    assert labels(home, spoiler) == {"spoilers": True}
    assert labels(home, worrying) == {"self-harm": False, "violence": True}


def test_a_number_that_removes_the_post_moves_on_and_undo_brings_the_question_back(visit, home):
    first, _ = held(home, 10, "hate"), held(home, 11, "hate")
    page = visit(who="ann")
    expect(button(page, "Violence: remove")).to_contain_text(VIOLENCE)
    press(page, VIOLENCE)
    expect(shown(page)).to_have_text("meme 11")
    assert labels(home, first) == {"violence": True}
    press(page, "u")
    expect(shown(page)).to_have_text("meme 10")
    expect(button(page, "Hateful: remove")).to_be_visible()
    assert labels(home, first) == {}


def test_a_number_that_leaves_the_question_open_keeps_it_on_the_screen(visit, home):
    first, _ = held(home, 20, "hate"), held(home, 21, "hate")
    page = visit(who="ann")
    expect(shown(page)).to_have_text("meme 20")
    still_open = page.get_by_text("still needs your answer for hate")
    press(page, "v")
    press(page, SELF_HARM)
    expect(still_open).to_be_visible()
    expect(page.locator("#stage img")).to_have_css("filter", "none")
    expect(button(page, "Self-harm: escalate")).to_be_disabled()
    press(page, "u")
    expect(still_open).to_have_count(0)
    assert labels(home, first) == {}

    for key, then in [(SELF_HARM, 20), ("n", 21), ("u", 20)]:
        press(page, key)
        expect(shown(page)).to_have_text(f"meme {then}")
    expect(still_open).to_be_visible()
    for then in ("meme 21", "Nothing is waiting"):  # neither an undo nor a number has queued a meme twice
        press(page, "s")
        expect(page.locator("#stage")).to_contain_text(then)
    assert (labels(home, first), home.review_queue.waiting("bob", policies=["all"]).for_you) == ({"self-harm": True}, 2)


def test_the_filter_has_counts_is_remembered_and_a_report_shows_its_policy_on_a_phone(visit, home):
    held(home, 30, "self-harm")
    request(home, held(home, 31), policy="spoilers", context="I had not seen it", image=memes.picture(31))
    page = visit(who="ann", **PHONE)
    options = ["every policy", "hate (0)", "self-harm (1)", "spoilers (1)", "violence (0)"]
    expect(page.get_by_label("Ask me about").locator("option")).to_have_text(options)
    # If the request for a further task outlived the page, it could take the report that the reload gives back.
    with page.expect_response(lambda reply: reply.url.endswith("/reviews/next") and reply.status == 204):
        page.get_by_label("Ask me about").select_option("spoilers")
    expect(page.locator("#tally")).to_have_text("0 labelled · 1 waiting for you · 1 under other policies")
    page.reload()
    expect(page.locator("#cause")).to_contain_text("Reported for spoilersI had not seen it")
    check_accessibility(page)
    button(page, "Not spoilers").tap()
    expect(page.locator("#stage")).to_contain_text("Nothing under spoilers is waiting")

    page.evaluate("localStorage['memesift.preferences.1'] = JSON.stringify({who: 'ann', policy: 'of-another-home'})")
    page.reload()
    expect(shown(page)).to_have_text("meme 30")


def test_find_shows_each_policys_score_and_history_labels_under_any(visit, home):
    verdict = held(home, 40, "violence")
    dialog = open_history(page := visit("find", who="ann"), "meme 40")
    scores = "hate 0.86 self-harm 0.86 spoilers 0.86 violence 0.86 review"
    expect(page.locator("#hits .policy-scores")).to_have_text(scores)
    button(dialog, "Not violence").click()
    expect(dialog.get_by_role("status")).to_contain_text("stored")
    dialog.get_by_role("combobox", name="Policy").select_option("spoilers")
    expect(dialog).to_contain_text(MARKUP)
    button(dialog, "Spoilers: remove").click()
    rows = dialog.get_by_role("region", name="Labels").locator("tbody tr")
    expect(rows).to_have_text([re.compile("^stands.*spoilers"), re.compile("^stands.*not violence")])
    check_accessibility(page)
    expect(page.locator("#hits .named")).to_have_text(["spoilers", "not violence"])
    assert labels(home, verdict) == {"spoilers": True, "violence": False}
