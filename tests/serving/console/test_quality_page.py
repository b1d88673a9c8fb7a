"""The Quality page and blind spot checks in a real Chromium, on a gateway that has no model."""

import re

import pytest
from playwright.sync_api import expect

from memesift.review.quality.doubts import save_doubts
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, open_history, press, shown, sign_in
from tests.support.gateway import gateway
from tests.support.quality import answer_next, first_answer
from tests.support.service import wait_until
from tests.support.traffic import standing
from tests.support.trust import REASON, compare, earn_trust, hold, run_judge


@pytest.fixture
def service(tmp_path, request):
    with gateway(tmp_path / "home", **request.param) as running:
        yield running


@pytest.mark.parametrize("service", [{"second_opinion_share": 1}], indirect=True)
def test_a_blind_second_answer_becomes_a_disagreement_that_an_admin_settles(visit, service):
    home = service.home
    for seed in range(1, 20):
        first_answer(home, seed, violates=seed % 2 == 0)
        answer_next(home, MARKUP, seed % 2 == 0)
    disputed, _ = first_answer(home, 20)
    page = visit(who="ben")
    expect(shown(page)).to_have_text("Forecast 20")
    expect(page.locator("#cause")).to_contain_text("Spot check")
    wait_until(lambda: page.locator("#stage img").evaluate("image => image.naturalWidth"))
    assert not re.search(r"\bana\b|post-20|Labelled|blocks|frees", page.locator("#desk").inner_text())
    press(page, "h")
    press(page, "u")
    press(page, "n")
    expect(page.locator("#stage")).to_contain_text("Nothing is waiting")

    page.get_by_role("link", name="Quality").click()
    expect(page.locator(".headline")).to_have_text("0.90")
    rows = page.get_by_role("region", name="Moderators").locator("tbody tr")
    expect(rows).to_contain_text([MARKUP, "95% (75% to 100%)19 of 20", "not enough yet"])
    check_accessibility(page)
    button(page, "Settle as not hateful").click()
    expect(page.get_by_role("dialog")).to_contain_text("This reverses the label by ana")
    assert standing(home, disputed) is True
    press(page, "Enter")
    expect(page.locator(".card", has_text="Open disagreements")).to_contain_text("There is none.")
    assert standing(home, disputed) is False


@pytest.mark.parametrize("service", [{}], indirect=True)
def test_only_an_admin_sees_the_page_and_a_corrected_label_leaves_its_list(visit, service):
    home = service.home
    verdict, _ = first_answer(home)
    save_doubts(home.engine, "hate", [(home.verdicts.find(verdict, None).meme, True, 0.93)])
    keys = {role: home.keys.create(role, role, 10**6)[1] for role in ("review", "admin")}
    wait_until(lambda: service.access.key_cache.required)
    sign_in(page := visit("quality"), keys["review"])
    expect(page.locator("#quality-cards")).to_contain_text("needs the role admin")
    expect(page.get_by_role("link", name="Quality")).to_have_count(0)

    sign_in(page := visit("quality", **PHONE), keys["admin"])
    expect(page.locator("#quality-cards")).to_contain_text(re.compile("second_opinion_share = 0.05.*93% not hateful"))
    check_accessibility(page)
    button(page, "Look and correct").click()
    button(page, "Not hateful").click()
    button(page, "Reverse it").click()
    expect(page.locator("#quality-cards .hits")).to_have_count(0)
    assert standing(home, verdict) is False


@pytest.mark.parametrize("service", [{"judge_model": "fake", "judge_per_day": 10**6}], indirect=True)
def test_the_judges_opinion_follows_an_answer_and_an_admin_lets_it_settle_reviews(visit, service):
    earn_trust(home := service.home)
    hold(home, "hail today")
    run_judge(home)
    page = visit(who="ben")
    expect(shown(page)).to_have_text("hail today")
    assert "judge" not in page.locator("#desk").inner_text()
    press(page, "h")
    expect(page.locator("#last")).to_contain_text(f"The judge said 97% hateful: {REASON}")

    page.get_by_role("link", name="Quality").click()
    button(page, "Let it settle as violates").click()
    press(page, "Enter")
    card = page.locator(".card", has_text="Overreach")
    expect(card.locator("tbody tr")).to_contain_text(["It settles them.", "It has earned this answer."])
    check_accessibility(page)
    hold(home, "hail tomorrow")
    run_judge(home)
    compare(home, "hail", False, 5)
    page.reload()
    expect(card.locator(".notice")).to_contain_text("People disagreed with it too often.")
    button(page, "Dismiss the notice about violates").click()
    expect(card.locator(".notice")).to_have_count(0)

    page.get_by_role("link", name="Find").click()
    open_history(page, "hail tomorrow")
    expect(page.get_by_role("dialog")).to_contain_text("Now blocked by the judge.")
    assert REASON not in page.get_by_role("dialog").inner_text()
