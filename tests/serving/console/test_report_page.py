"""The Report page in a real Chromium, on a gateway that has no model."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, button, check_accessibility, open_history, sign_in
from tests.support.gateway import gateway
from tests.support.service import wait_until
from tests.support.traffic import label, post, request


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("report")) as running:
        home = running.home
        ids = [post(home, 1, decision="review", country="DE", ref=f"post-{at}") for at in range(3)]
        label(home, ids[0], True, who="ann")
        request(home, ids[1], kind="appeal")
        label(home, ids[1], False, who="bob")
        running.key = {role: home.keys.create(role, role, 10**6)[1] for role in ("review", "admin")}
        wait_until(lambda: running.access.key_cache.required)
        yield running


def headline(page, title):
    return page.locator(".headlines > div", has=page.get_by_text(title, exact=True))


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()


def test_an_admin_reads_a_periods_report_and_downloads_it(browser, visit, service):
    sign_in(page := visit("report", **PHONE), service.key["admin"])
    expect(page.get_by_role("link", name="Report", exact=True)).to_be_visible()
    expect(headline(page, "Removed").locator("strong")).to_have_text("2")
    expect(headline(page, "Appeals")).to_contain_text("1 succeeded")
    expect(page.get_by_role("region", name="By country")).to_contain_text("DE")
    expect(page.locator("#report img")).to_have_count(4)
    wait_until(lambda: page.locator("#report img").evaluate_all("all => all.every((each) => each.naturalWidth)"))
    check_accessibility(page)

    made = json.loads(download(page, "JSON").read_text())
    assert [made[name] for name in ("posts", "removed", "appeals", "appeals_upheld")] == [3, 2, 1, 1]
    assert len(download(page, "Statements of reasons").read_text().splitlines()) == 2
    with browser.new_page(**PHONE) as file:
        file.set_content(download(page, "HTML").read_text())
        expect(file.locator(".figures b").nth(1)).to_have_text("2")
        check_accessibility(file)

    page.get_by_label("Last day").fill("2020-03-31")
    button(page, "Show").click()
    expect(page.locator("#report")).to_contain_text("The last day is before the first")
    page.get_by_label("First day").fill("2020-01-01")
    button(page, "Show").click()
    expect(page.locator("#report")).to_contain_text("From 1 January 2020 to 31 March 2020")
    expect(headline(page, "Posts").locator("strong")).to_have_text("0")


def test_a_reviewer_has_no_report_but_sees_what_a_poster_is_told(visit, service):
    sign_in(page := visit("report"), service.key["review"])
    expect(page.locator("#report")).to_have_text("Only an admin can see the report.")
    expect(page.get_by_role("link", name="Report")).to_have_count(0)
    page.get_by_role("link", name="Find").click()
    expect(open_history(page, "post-0")).to_contain_text("We removed your post because it attacks people")
