"""The Policies page in a real Chromium, on a gateway that has no model. `test_pages.py` tries a rule on a real one."""

import re

import pytest
from playwright.sync_api import expect

from memesift.operations.labels import give_label
from memesift.operations.quarantine import quarantine
from memesift.schema import limits
from memesift.schema.label import LabelRequest
from memesift.schema.meme import Example
from memesift.schema.policy import PolicyClassifier, PolicyDefinition
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.rule_preview import PreviewedPost, RulePreview
from tests.support import memes
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, confirm, sign_in
from tests.support.gateway import gateway
from tests.support.service import wait_until
from tests.support.traffic import post, with_picture_stored


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.delenv("MEMESIFT_STARTER")  # a rule is refused without one. The gateway never loads it
    with gateway(tmp_path / "home") as running:
        yield running


def row(page, name):
    return page.locator("tr", has=page.get_by_text(name, exact=True))


def field(page, name):
    return page.get_by_role("textbox", name=name)


def test_a_refused_policy_has_its_error_by_the_field_and_changes_nothing(visit, service, monkeypatch):
    before, page = service.home.policies.all(), visit("policies")
    expect(page.locator("#policy-list")).to_contain_text("Nothing has been scored yet")
    expect(row(page, "gore")).to_contain_text("unmeasured")
    button(page, "Write a rule").click()
    for name, rule, at_fault, message in [
        ("No Cats", "Posts that show a cat.", "Name", "lower-case letters"),
        ("scams", "Posts that show a cat.", "Name", "already a policy named scams"),
        ("cats", " ", "Rule", "It has no words"),
        ("cats", "cat " * 501, "Rule", "It should have at most 2000 characters"),
    ]:
        field(page, "Name").fill(name)
        field(page, "Rule").fill(rule)
        button(page, "Turn it on").click()
        expect(page.locator(f"#{at_fault.lower()}-error")).to_contain_text(message)
        expect(field(page, at_fault)).to_be_focused()
        expect(page.locator("[aria-invalid=true]")).to_have_count(1)
    check_accessibility(page)

    field(page, "Rule").fill(MARKUP)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "ENABLED_POLICIES", 1)
        button(page, "Turn it on").click()
        expect(page.locator("form").get_by_role("alert")).to_contain_text("which is the most")
    assert service.home.policies.all() == before
    button(page, "Turn it on").click()
    expect(row(page, "cats").locator(".rule")).to_have_text(MARKUP)
    assert (page.locator("main b").count(), service.home.policies.get("cats").enabled) == (0, True)


def test_a_rule_is_refused_as_bad_input_while_the_starter_is_off(tmp_path):
    with gateway(tmp_path / "home", starter="none") as running:
        before, form = running.home.policies.all(), {"name": "cats", "rule": "Cats.", "replaces": 0}
        for path in ("policies", "policies/scams/enable"):
            refused = running.http.post(f"/review/api/{path}", json=form)
            assert (refused.status_code, refused.json()["code"]) == (422, "bad_input")
            assert "a written rule needs the starter, and the setting `starter` is none" in refused.json()["detail"]
        assert running.home.policies.all() == before


def test_marks_become_examples_and_a_quarantined_post_leaves_the_preview_and_the_examples(visit, service):
    async def flag_cats(rule, examples):
        posts = [PreviewedPost(meme=key, score=0.5, flagged="cat" in text) for text, key in keys.items()]
        return RulePreview(posts=posts, scored=len(posts), flagged=sum(each.flagged for each in posts), unscored=0)

    home, texts = service.home, ["a cat", "a catalogue", "an awful cat", "a kitten"]
    verdicts = {text: post(home, seed, decision="review", text=text) for seed, text in enumerate(texts)}
    keys = {text: home.verdicts.find(verdict, None).meme.key for text, verdict in verdicts.items()}
    service.service.preview_rule = flag_cats
    page = visit("policies")
    button(page, "Write a rule").click()
    field(page, "Name").fill("cats")
    field(page, "Rule").fill("Posts that show a cat.")
    listed, examples = (page.locator(".editor .card", has_text=title) for title in ("would flag", "Examples ("))
    expect(listed).to_contain_text("It would flag 3 of 4 recent kept posts.")
    expect(listed.locator("img").first).to_have_css("filter", re.compile("blur"))
    for text, mark in [("a catalogue", "Wrong"), ("an awful cat", "Right"), ("a kitten", "Wrong")]:
        button(listed.locator("li", has_text=text), mark).press("Enter")
    expect(examples.locator(".badge")).to_have_text(["allowed", "breaks the rule", "breaks the rule"])
    check_accessibility(page)

    del keys["an awful cat"]
    quarantine(home, QuarantineRequest(id=verdicts["an awful cat"]))
    expect(examples.locator(".words")).to_have_text(["a catalogue", "a kitten"])
    expect(listed.locator(".words")).to_have_text(["a cat"])
    button(page, "Turn it on").click()
    expect(row(page, "cats")).to_contain_text("revision 1")
    saved = [(each.meme.text, each.violates) for each in home.policies.examples("cats")]
    assert (saved, home.labels.standing("cats")) == ([("a catalogue", False), ("a kitten", True)], [])


def test_an_edit_keeps_the_examples_and_the_classifier_and_never_overwrites_a_later_one(visit, service):
    policies, model = service.home.policies, PolicyClassifier(name="some/classifier", labels=["cat"])
    pictured = with_picture_stored(service.home, memes.meme(1), memes.picture(1))
    written, examples = PolicyDefinition(name="cats", rule="Cats.", model=model), [Example(pictured, True)]
    policies.add(written, "ann", examples)
    page = visit("policies", who="bob", **PHONE)
    button(page, "Edit cats").tap()
    expect(page.locator(".editor .hits")).to_contain_text(memes.caption(1))
    field(page, "Rule").fill("Cats and kittens.")
    policies.add(written, "ann", examples)
    button(page, "Save").tap()
    expect(page.locator("form").get_by_role("alert")).to_contain_text("revision 2")
    expect(field(page, "Rule")).to_have_value("Cats and kittens.")
    check_accessibility(page)

    button(page, "Cancel").click()  # two taps in one place would count as a double tap
    button(page, "Edit cats").click()
    field(page, "Rule").fill("Cats and kittens.")
    page.get_by_label("When a moderator confirms it").select_option("escalate")
    button(page, "Save").tap()
    expect(row(page, "cats")).to_contain_text("revision 3")
    check_accessibility(page)
    saved = policies.get("cats")
    assert (saved.rule, saved.action, saved.who, saved.model) == ("Cats and kittens.", "escalate", "bob", model)
    assert [(each.meme.key, each.violates) for each in policies.examples("cats")] == [(pictured.key, True)]


def test_an_admin_is_told_what_disabling_does_and_a_reviewer_only_reads_the_figures(visit, service):
    home, page = service.home, visit("policies")
    confirm(page, "Enable scams")
    expect(page.get_by_role("status")).to_contain_text("The policy scams is on")
    flags = [post(home, seed, others={"scams": "review" if seed < 5 else "allow"}) for seed in range(10)]
    for verdict, violates in zip(flags, [True, True, True, False], strict=False):
        give_label(home, LabelRequest(id=verdict, policy="scams", violates=violates))
    page.reload()
    figures = ["4", "75.0%19.4% to 99.4%3 of 4 flags", "50.0%of 10 posts1 waiting"]
    expect(row(page, "scams").locator("td:nth-child(n+3):nth-child(-n+5)")).to_have_text(figures)
    check_accessibility(page)
    button(page, "Disable scams").click()
    expect(page.get_by_role("dialog")).to_contain_text("Posts that it has removed stay removed")
    assert home.policies.get("scams").enabled
    button(page.get_by_role("dialog"), "Disable scams").click()
    expect(button(page, "Enable scams")).to_be_visible()

    _, secret = home.keys.create("ann", "review", 1000)
    wait_until(lambda: service.access.key_cache.required)
    page.reload()
    sign_in(page, secret)
    expect(row(page, "scams")).to_contain_text("75.0%")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
