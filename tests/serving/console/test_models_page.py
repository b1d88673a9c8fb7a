"""The Models page in a real Chromium, on the real gateway. Each test says what the replicas report."""

import subprocess
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from memesift.operations import background_retrain
from memesift.operations.replicas import report_replica
from memesift.operations.thresholds import thresholds_in_force
from memesift.operations.versions import promote, rollback
from memesift.registry.model_store import add_version
from memesift.schema.retrain import Comparison, GateMeasurements, RetrainResult, RetrainRun
from memesift.schema.version import Replica
from memesift.stats.gate import rule
from tests.support.browser import MARKUP, PHONE, check_accessibility, confirm, sign_in, visiting
from tests.support.gateway import gateway
from tests.support.homes import post_long_ago
from tests.support.service import wait_until
from tests.support.traffic import post, post_scores

REASON = "It may be more than 1 point worse. On the fixed set, AUROC went from 81.0 to 80.2 on 500 memes."


@pytest.fixture
def service(trained, tmp_path):
    """Version 2 is live after version 1, and the gate has rejected version 3."""
    (files := tmp_path / "files").mkdir()
    card, run = trained.versions.get().card, RetrainRun(started_at=datetime.now(UTC), live="2", seed=0, settings={})
    add_version(trained, files, card, [], "", live=True)
    add_version(trained, files, card, [], "", live=False, reason=REASON)
    rejected = run.model_copy(update={"turn": RetrainResult(outcome="rejected", reason=REASON, version="3")})
    trained.retrain_runs.finish(trained.retrain_runs.start(run), rejected, None)
    trained.retrain_runs.start(run)  # by a process that was then killed
    with gateway(trained.settings.home) as running:
        yield running


@pytest.fixture
def visit(browser, service):
    def visit(**device):
        page = open_page("models", **device)
        expect(states(page)).to_have_count(3)
        return page

    with visiting(browser, service.http.base_url) as open_page:
        yield visit


def states(page):
    return page.get_by_role("region", name="Versions").locator(".badge")


@pytest.mark.parametrize("button", ["Roll back to version 1", "Promote version 1"])
def test_a_page_left_open_changes_nothing_once_another_version_is_live(visit, service, button):
    page = visit()
    page.get_by_role("button", name=button).click()
    promote(service.home, "3")
    page.get_by_role("dialog").get_by_role("button", name=button).click()
    expect(page.get_by_role("alert")).to_contain_text("Version 3 is live now")
    expect(states(page).first).to_have_text("live")
    assert service.home.versions.live() == "3"
    confirm(page, "Roll back to version 2")
    expect(states(page)).to_have_text(["rolled back", "live", "stored"])


def test_a_version_is_live_only_once_every_replica_answers_with_it(visit, service):
    def report(name, answering, failed=()):
        report_replica(service.home.blobs, name, Replica(host=name, answering=answering, failed=failed))

    report("first", "2")
    report("second", "1")
    page = visit()
    expect(states(page)).to_have_text(["rejected", "loading", "answering"])
    expect(page.locator("main")).to_contain_text("killed")
    report("second", "1", failed=["2"])
    expect(states(page)).to_have_text(["rejected", "failed to load", "answering"])
    expect(page.locator("main")).to_contain_text("Version 2 failed to load on second, where version 1 answers.")
    check_accessibility(page)
    report("second", "2")
    expect(states(page)).to_have_text(["rejected", "live", "stored"])


def test_on_a_phone_no_column_is_off_screen(visit, service):
    rollback(service.home)
    page = visit(**PHONE)
    edges = page.locator("td").evaluate_all("cells => cells.map((cell) => cell.getBoundingClientRect().right)")
    assert max(edges) <= PHONE["viewport"]["width"]
    expect(states(page)).to_have_text(["rejected", "rolled back", "live"])
    check_accessibility(page)


def test_a_retrain_shows_its_stages_after_a_reload_and_ends_in_checks_or_a_cancel(visit, service, monkeypatch):
    def start_retrain(*_):
        processes.append(subprocess.Popen(["sleep", "120"]))
        return processes[-1]

    processes, runs, page = [], service.home.retrain_runs, visit()
    monkeypatch.setattr(background_retrain, "start_retrain", start_retrain)
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("[aria-current=step]")).to_have_text("Starting")
    refused = service.http.post("/review/api/runs?policy=hate")
    assert (refused.status_code, refused.json()["code"]) == (409, "retrain_running")

    page.reload()
    (slider := page.get_by_label("Review threshold")).press("End")
    moved, [run] = slider.input_value(), runs.latest(1)
    runs.advance(run.number, "training")
    expect(page.locator("[aria-current=step]")).to_have_text("Training a challenger")
    expect(slider).to_be_focused()
    expect(slider).to_have_value(moved)
    confirm(page, "Cancel the retrain")
    expect(page.locator("main")).to_contain_text("It was cancelled by")
    assert processes[0].wait(60) < 0

    page.get_by_text("Earlier runs").click()
    gate = GateMeasurements(fixed=Comparison(n=500, positives=99, before=0.8, after=0.81, low=-0.02, high=0.04))
    checks = rule(gate, True, 0.01).checks
    turn = RetrainResult(outcome="rejected", reason=REASON, version="3", gate=gate, checks=checks)
    runs.finish(runs.start(run), run.model_copy(update={"turn": turn}), None)
    expect(page.locator(".checks .badge")).to_have_text(["failed", "passed"])
    expect(page.locator(".checks li").first).to_contain_text(checks[0].limit)
    expect(page.get_by_role("region", name="Versions")).to_contain_text("+1.0 (-2.0 to +4.0)over version 2")
    expect(page.get_by_text("Earlier runs")).to_be_focused()
    expect(page.locator(".runs").get_by_text(REASON)).to_be_visible()
    check_accessibility(page)


def test_an_admin_tries_a_budget_sets_it_and_undoes_it(visit, service):
    home, own = service.home, thresholds_in_force(service.home, "hate")
    post_long_ago(home)
    post_scores(home, [step / 100 for step in range(100)], version="2")
    post(home, 1, decision="review", score=0.6, text=MARKUP)
    page = visit()
    expect(page.locator(".slider")).to_contain_text("the last 100 different memes")
    page.get_by_label("Budget").fill("10")
    page.get_by_role("button", name="Set this budget").click()
    expect(dialog := page.get_by_role("dialog")).to_contain_text("42 of 101 posts would have changed")
    dialog.get_by_text("memes that would change").click()
    expect(dialog.get_by_text(MARKUP)).to_be_visible()
    check_accessibility(page)
    dialog.get_by_role("button", name="Set this budget").click()
    expect(page.locator("main")).to_contain_text("It comes from a budget of 10 reviews in 101 memes a day")
    assert thresholds_in_force(home, "hate").review == pytest.approx(0.9)

    confirm(page, "Undo the last change")
    expect(page.locator("main")).to_contain_text("It comes from version 2")
    assert thresholds_in_force(home, "hate") == own


def test_the_promote_dialog_tries_the_version_on_past_traffic(visit, service):
    post(service.home, 1)  # its picture is not kept, so the command has no model to load
    page = visit()
    page.get_by_role("button", name="Promote version 1").click()
    page.get_by_role("dialog").get_by_role("button", name="Try it on past traffic").click()
    expect(page.get_by_role("dialog")).to_contain_text("No kept meme stands for 1 of the posts", timeout=90_000)


def test_a_reviewer_sees_the_figures_and_no_button(browser, service):
    _, secret = service.home.keys.create("ann", "review", 1000)
    wait_until(lambda: service.access.key_cache.required)
    with visiting(browser, service.http.base_url) as visit:
        sign_in(page := visit("models"), secret)
        expect(page.locator("main")).to_contain_text("Hateful labels")
        expect(page.locator("#overview").get_by_role("button")).to_have_count(0)


def test_a_bad_request_is_refused_with_its_cause(service):
    threshold, since = "threshold?policy=hate&live=2&latest=0", '"since": "2020-01-01T00:00Z"'
    for path, body, status, cause in [
        (threshold, '{"review_threshold": 1e999}', 422, "review_threshold"),
        (threshold, '{"reviews_per_day": true}', 422, "reviews_per_day"),
        ("threshold?policy=hate&live=1&latest=0", "{}", 409, "Version 2 is live now"),
        ("threshold/undo?policy=hate&latest=3", "{}", 409, "Someone has changed"),
        ("backtest", '{"since": "yesterday"}', 422, "since"),
        ("backtest", f'{{{since}, "model": "9"}}', 422, "There is no version 9"),
        ("runs?policy=nobody", "", 422, "There is no policy"),
        ("runs/99/cancel?policy=hate", "", 404, "no run 99"),
    ]:
        reply = service.http.post(f"/review/api/{path}", content=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert service.home.threshold_choices.standing() == {}
