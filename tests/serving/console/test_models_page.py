"""The Models page in a real Chromium, on the real gateway. Each test says what the replicas report."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from memesift.operations.replicas import report_replica
from memesift.operations.versions import promote, rollback
from memesift.registry.model_store import add_version
from memesift.schema.retrain import RetrainResult, RetrainRun
from memesift.schema.version import Replica
from tests.support.browser import PHONE, check_accessibility, confirm, visiting
from tests.support.gateway import gateway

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
    promote(service.home, "3")
    confirm(page, button)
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
