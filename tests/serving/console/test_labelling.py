"""Labelling in a real Chromium, on a real gateway. It has no model, as a label needs none."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from memesift.store.database import writing
from memesift.store.tables import reviews
from tests.support import memes
from tests.support.browser import (
    PHONE,
    button,
    check_accessibility,
    find,
    open_history,
    press,
    shown,
    sign_in,
    visiting,
)
from tests.support.commands import import_labels
from tests.support.gateway import gateway
from tests.support.service import wait_until
from tests.support.traffic import label, post, recompressed


@pytest.fixture(scope="module")
def _service(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("labels")) as running:
        yield running


@pytest.fixture
def service(_service, monkeypatch):
    """Each test starts with an empty queue, and has memes of its own."""
    monkeypatch.setenv("MEMESIFT_HOME", str(_service.home.settings.home))
    with writing(_service.home.engine) as connection:
        connection.execute(delete(reviews))
    return _service


def hold(service, *seeds):
    """Holds a post of each meme for review. They are asked in this order, and have the text and ref `meme SEED`."""
    for place, seed in enumerate(seeds):
        post(service.home, seed, decision="review", text=f"meme {seed}", ref=f"meme {seed}", score=0.9 - place / 100)


def report(service, ref, seed, context, kind="report"):
    sent = {"ref": ref, "kind": kind, "context": context}
    assert (
        service.http.post("/v1/reviews", data=sent, files={"image": memes.picture(seed)}).json()["status"] == "queued"
    )


def labels_on(service, ref):
    """Whether each label that has not been undone says hateful."""
    given = service.http.get("/v1/verdicts", params={"ref": ref}).json()["labels"]
    return [each["hateful"] for each in given if not each["undone_at"]]


def decision(service, ref):
    return service.http.get("/v1/labels/preview", params={"ref": ref}).json()["decision"]


def lose_the_reply(route):
    route.fetch()
    route.abort()


def test_review_shows_which_post_it_settles_and_undo_keeps_the_reason_and_the_scope(visit, service):
    for ref, context in [("journalist", "She only quotes it"), ("harasser", "He sent it to me")]:
        post(service.home, 1, text="quoted", ref=ref)
        report(service, ref, 1, context)
    page = visit(who="ann")
    expect(page.locator("#cause > p .ref")).to_have_text("journalist")
    expect(page.locator("#cause > blockquote")).to_have_text("She only quotes it")
    expect(page.locator("#cause .others")).to_contain_text("report on harasserHe sent it to me")
    expect(button(page, "Hateful")).to_contain_text("the whole meme: blocks 2 posts")
    check_accessibility(page)
    press(page, "o")
    expect(button(page, "Hateful")).to_contain_text("this post only: blocks 1 post")
    page.get_by_label("Reason").fill("news")
    press(page, "Enter")
    press(page, "n")
    expect(page.locator("#cause > p .ref")).to_have_text("harasser")

    press(page, "u")
    expect(page.locator("#cause > p .ref")).to_have_text("journalist")
    expect(page.get_by_label("Reason")).to_have_value("news")
    expect(page.get_by_label("this post only")).to_be_checked()
    press(page, "n")
    expect(page.locator("#cause > blockquote")).to_have_text("He sent it to me")
    press(page, "h")
    assert [decision(service, ref) for ref in ("journalist", "harasser")] == ["allow", "block"]


def test_an_appeal_settles_its_post_and_clearing_the_meme_says_how_many_it_frees(visit, service):
    posts = [post(service.home, 2, text="appealed", ref=f"appealed {number}") for number in range(4)]
    label(service.home, posts[0], True, who="ann", reason="rule 4")
    report(service, "appealed 1", 2, "It was a joke", "appeal")
    page = visit(who="bob")
    expect(page.locator("#cause")).to_contain_text(re.compile("It was a joke.*hateful by ann.*rule 4"))
    expect(button(page, "Not hateful")).to_contain_text("this post only: frees 1 post")
    press(page, "n")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Reverse a colleague.*hateful by ann.*rule 4"))
    press(page, "Escape")
    assert decision(service, "appealed 1") == "block"
    press(page, "n")
    press(page, "Enter")
    expect(page.locator("#last")).to_contain_text("not hateful")
    assert [decision(service, f"appealed {number}") for number in range(4)] == ["block", "allow", "block", "block"]

    report(service, "appealed 2", 2, "Mine too", "appeal")
    page.get_by_role("link", name="Find").click()
    dialog = open_history(page, "appealed 2")
    expect(dialog).to_contain_text("An appeal waits on this postMine too")
    dialog.get_by_label("Clear the whole meme").check()
    expect(button(dialog, "Hateful")).to_be_disabled()
    expect(button(dialog, "Not hateful")).to_contain_text("the whole meme: frees 3 posts")
    button(dialog, "Not hateful").click()
    button(page, "Reverse it").click()
    expect(dialog.get_by_role("status")).to_contain_text("It freed 3 posts.")


def test_a_spot_check_does_not_give_away_what_the_model_decided(visit, service):
    hold(service, 3)
    with writing(service.home.engine) as connection:
        connection.execute(reviews.update().values(kind="audit", chance=1))
    page = visit(who="ann")
    expect(page.locator("#cause")).to_contain_text("Spot check")
    assert not re.search("held|blocks|frees|changes no", page.locator("#desk").inner_text())


def test_history_shows_what_stands_and_takes_a_scope_a_reason_and_the_picture(visit, service):
    verdict = post(service.home, 4, text="outranked", ref="outranked")
    label(service.home, verdict, True, who="root", source="admin")
    dialog = open_history(visit("find", who="ann"), "outranked")
    expect(button(dialog, "Not hateful")).to_contain_text("would be outranked")
    dialog.get_by_label("Reason").fill("satire")
    dialog.get_by_label("this post only").check()
    dialog.get_by_label("The picture").set_input_files(
        {"name": "a", "mimeType": "image/png", "buffer": memes.picture(4)}
    )
    button(dialog, "Not hateful").dblclick(delay=100)
    rows = dialog.get_by_role("region", name="Labels").locator("tbody tr")
    expect(rows).to_have_text([re.compile("^outranked.*for outranked only.*satire"), re.compile("^stands.*root")])
    assert labels_on(service, "outranked") == [True, False]

    label(service.home, post(service.home, 6, text="contested", ref="contested"), True, who="ann")
    report(service, "contested", 6, "Please look again", "appeal")
    press(dialog.page, "Escape")
    expect(open_history(dialog.page, "contested")).to_contain_text("another moderator must decide")
    expect(button(dialog, "Not hateful")).to_have_count(0)


def test_history_corrects_a_meme_from_a_file(visit, service, tmp_path):
    import_labels(tmp_path / "labels.jsonl", [5])
    dialog = open_history(page := visit("find", who="ann"), memes.caption(5))
    wait_until(lambda: dialog.locator("img").evaluate("image => image.naturalWidth"))
    expect(dialog).to_contain_text("in a file")
    button(dialog, "Not hateful").click()
    button(page, "Reverse it").click()
    expect(dialog.locator("tbody .badge")).to_have_text(["stands", "not hateful", "replaced", "hateful"])
    press(page, "Escape")
    expect(page.locator("#hits .badge")).to_have_text("not hateful")


def test_each_meme_that_is_seen_takes_one_answer(visit, service):
    hold(service, 10, 11, 12, 13, 14)
    page = visit(who="ann")
    # The second press comes as soon as the next meme is drawn, however slow this machine is.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.getElementById("stage").textContent.includes("meme 11")) return;
        observer.disconnect();
        setTimeout(() => document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "h", bubbles: true})));
    }).observe(document.getElementById("stage"), {childList: true})""")
    press(page, "h")
    expect(page.locator("[aria-disabled=true]")).to_have_count(0)
    expect(shown(page)).to_have_text("meme 11")

    button(page, "Hateful").click()
    expect(shown(page)).to_have_text("meme 12")
    expect(page.locator("[aria-disabled=true]")).to_have_count(0)
    press(page, "Space")
    expect(shown(page)).to_have_text("meme 12")

    button(page, "Hateful").focus()
    page.keyboard.down("Enter")
    expect(shown(page)).to_have_text("meme 13")
    expect(page.locator("[aria-disabled=true]")).to_have_count(0)
    button(page, "Hateful").focus()
    press(page, "Enter")  # it is still down, so this is a repeat
    assert [labels_on(service, f"meme {seed}") for seed in range(10, 15)] == [[True], [True], [True], [], []]


def test_a_label_whose_reply_is_lost_is_announced_and_is_the_one_that_undo_removes(visit, service):
    hold(service, 20, 21, 22)
    page = visit(who="ann")
    press(page, "n")
    page.route("**/v1/labels", lose_the_reply, times=2)
    button(page, "Hateful").click()
    expect(page.get_by_role("alert")).to_contain_text("is not confirmed yet")
    expect(shown(page)).to_have_text("meme 22")
    expect(page.locator("#last .badge")).to_have_text("hateful")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert labels_on(service, "meme 21") == [True]
    press(page, "u")
    assert (labels_on(service, "meme 20"), labels_on(service, "meme 21")) == ([False], [])


def test_a_report_that_arrives_while_its_meme_is_shown_is_asked_by_itself(visit, service):
    hold(service, 25)
    page = visit(who="ann")
    expect(shown(page)).to_have_text("meme 25")
    report(service, "meme 25", 25, "That is my house")
    press(page, "n")
    expect(page.locator("#last")).to_contain_text("came while you were looking")
    expect(page.locator("#cause")).to_contain_text("That is my house")


def test_the_count_is_of_questions_and_says_why_the_rest_are_not_offered(visit, service):
    hold(service, 30, 31)
    post(service.home, 30, decision="review", text="meme 30", image=recompressed(30))
    report(service, "meme 31", 31, "And reported")
    page = visit(who="ann")
    expect(page.locator("#tally")).to_have_text("0 labelled · 2 waiting for you")
    other = visit(who="bob")
    expect(other.locator("#tally")).to_have_text("0 labelled · 0 waiting for you · 2 with other moderators")
    other.goto("about:blank")  # or its next poll could take the meme that is skipped
    press(page, "s")
    expect(page.locator("#tally")).to_have_text("0 labelled · 1 waiting for you · 1 that you skipped")


def test_a_quarantined_picture_leaves_every_page_and_undo_still_works(visit, service):
    hold(service, 40, 41, 42, 43)
    page, finder = visit(who="ann"), visit("find", who="bob")
    press(page, "n")
    expect(shown(page)).to_have_text("meme 41")
    dialog = open_history(finder, "meme 41")
    expect(finder.locator("[data-meme] img")).not_to_have_count(0)
    button(dialog, "Quarantine").click()
    finder.keyboard.press("Enter")
    expect(dialog).to_contain_text("Its picture is in quarantine")
    assert (dialog.locator("img").count(), "meme 41" in finder.locator("#hits").inner_text()) == (0, False)
    expect(shown(page)).to_have_text("meme 42")
    expect(page.get_by_role("alert")).to_contain_text("was put in quarantine")

    slow = []
    page.route("**/hold", lambda route: slow.append(route), times=1)
    page.keyboard.press("q")
    with page.expect_request("**/hold"):
        page.keyboard.press("Enter")
    expect(page.locator("#stage img")).to_have_count(0)
    slow[0].continue_()
    expect(shown(page)).to_have_text("meme 43")
    press(page, "u")
    expect(shown(page)).to_have_text("meme 40")


def test_a_save_that_fails_after_history_has_closed_is_shown(visit, service):
    hold(service, 50)
    dialog, sent = open_history(page := visit("find", who="ann"), "meme 50"), []
    page.route("**/v1/labels", lambda route: sent.append(route))
    with page.expect_request("**/v1/labels"):
        button(dialog, "Hateful").click()
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    sent[0].fulfill(status=500, json={"code": "internal", "detail": "The disk is full."})
    expect(page.get_by_role("alert")).to_have_text('Your label "hateful" was not stored. The disk is full.')


def test_a_phone_shows_the_picture_the_report_the_buttons_and_notices_together(visit, service):
    for seed in (60, 61):
        post(service.home, seed, text=f"meme {seed}", ref=f"meme {seed}")
        report(service, f"meme {seed}", seed, f"Report {seed} " + "is about my neighbour " * 3)
    page = visit(who="ann", **PHONE)
    page.get_by_label("Reason").fill("far down the page")
    button(page, "Policy").scroll_into_view_if_needed()
    button(page, "Not hateful").tap()
    expect(shown(page)).to_have_text("meme 61")
    for part in ("#last", "#cause blockquote", "#stage img", "#stage .words", "#verdicts .clear"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert shown(page).bounding_box()["y"] < page.locator("#verdicts").bounding_box()["y"] - 20
    check_accessibility(page)
    page.context.set_offline(True)
    button(page, "Skip").tap()
    button(page, "Policy").scroll_into_view_if_needed()
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=0.99)
    page.context.set_offline(False)

    page.get_by_role("link", name="Find").tap()
    dialog = open_history(page, "meme 60")
    for name in ("Labels", "Scores"):
        assert dialog.get_by_role("region", name=name).evaluate("table => table.scrollWidth <= table.clientWidth")
    check_accessibility(page)


def test_find_on_postgresql_ignores_spelling_and_keeps_its_place_after_a_correction(browser, database_url, tmp_path):
    with gateway(tmp_path, database_url=database_url) as running, visiting(browser, running.http.base_url) as visit:
        post(running.home, 1, ref="don't", text="the oldest")
        for number in range(22):
            post(running.home, 1, ref=f"post {number}", text=f"don\u2019t \uff52\uff55\u200bn {number}")
        find(page := visit("find", who="ann"), "don't")
        expect(page.locator("#hits .ref").first).to_have_text("don't")
        find(page, "don't run")
        button(page, "Show more").click()
        expect(page.locator("#hits li")).to_have_count(22)
        last = page.locator("#hits li").last
        button(last, "History").click()
        scrolled = page.evaluate("scrollY")
        post(running.home, 2, text="don't run either")
        button(page, "Hateful").click()
        expect(last).to_contain_text("labelled")
        press(page, "Escape")
        expect(button(last, "History")).to_be_focused()
        assert (page.evaluate("scrollY"), page.locator("#hits li").count()) == (scrolled, 22)


def test_signing_out_works_over_the_rate_limit_and_with_an_outdated_token(visit, service):
    """The last, as it locks the service."""
    _, secret = service.home.keys.create("ann", "review", 30)
    wait_until(lambda: service.access.key_cache.required)
    sign_in(page := visit("try"), secret)
    expect(button(page, "Sign out")).to_be_visible()
    address = str(service.http.base_url.join("/review/api/session"))
    page.request.post(address, headers={"authorization": f"Bearer {secret}"})  # as in another tab
    cookie = {"cookie": "{name}={value}".format(**page.context.cookies()[0])}
    assert service.http.delete(address, headers=cookie | {"sec-fetch-site": "cross-site"}).status_code == 403
    wait_until(lambda: any(service.http.get(address, headers=cookie).status_code == 429 for _ in range(30)))
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert service.http.get(address, headers=cookie).status_code == 401
