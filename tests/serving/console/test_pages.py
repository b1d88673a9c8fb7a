"""The console in a real Chromium, on a real service. The tests share a home, and run in order."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

from memesift.home import Home
from memesift.operations.versions import promote
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, confirm, press, shown, sign_in
from tests.support.commands import run
from tests.support.copies import OTHER_WORDS, WORDS, original, variants
from tests.support.gateway import bearer
from tests.support.homes import query
from tests.support.policies import SUNSHINE, label_all
from tests.support.priority import keep_priority
from tests.support.receiver import SECRET, receiving
from tests.support.service import as_json, serving, wait_until
from tests.support.traffic import label, post

PATIENCE = 300_000  # milliseconds, for a retrain or for a version to load


@pytest.fixture(autouse=True)
def _never_the_real_home():
    """`service` names the home, for all of them."""


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory, _built_starter):
    folder = tmp_path_factory.mktemp("console")
    with receiving() as platform, pytest.MonkeyPatch.context() as patch:
        settings = {"home": folder / "home", "device": "cpu", "starter": _built_starter}
        for name, value in (settings | {"webhook_url": platform.url, "webhook_secret": SECRET}).items():
            patch.setenv(f"MEMESIFT_{name.upper()}", str(value))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("MEMESIFT_READ_TEXT")
        keep_priority(folder, patch)
        with serving(folder / "serve.log") as running:
            running.wait_for_version("starter")
            running.home, running.events = Home(Settings.load()), platform.attempts
            yield running


def test_empty_and_failed_states_say_what_to_do(visit):
    page = visit()
    check_accessibility(page)
    page = visit(who="first")
    expect(page.locator("#stage")).to_contain_text("memesift data queue")
    press(page, "p")
    expect(page.get_by_role("dialog")).to_contain_text("Posts that attack or demean people")
    press(page, "Escape")
    page.get_by_role("link", name="Policies").click()
    button(page, "Write a rule").click()
    page.get_by_role("textbox", name="Rule").fill("Posts about hail.")
    expect(page.locator("main")).to_contain_text("There is no kept post to try it on yet")
    for name, advice in {"Find": "/v1/classify", "Models": "There has been no retrain yet"}.items():
        page.get_by_role("link", name=name).click()
        expect(page.locator("main")).to_contain_text(advice)
    page.context.set_offline(True)
    page.get_by_role("link", name="Find").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_moderator_works_by_keyboard_alone(visit, service):
    (service.home.settings.home / "policy.md").write_text(f"Rule 1: {MARKUP}")
    Home(Settings.load())  # opening a home makes that file the rule of `hate`
    texts = [MARKUP, "second", "third", "fourth"]
    for seed, text in enumerate(texts):
        post(service.home, seed, decision="review", text=text, score=0.87 - seed / 10, ref=f"post-{seed}")
    post(service.home, 2, decision="review", text="third, in other words", score=0.6, ref="copy")
    page = visit(who="keys")
    expect(shown(page)).to_have_text(MARKUP)
    expect(page.locator("#rule .rule")).to_have_text(f"Rule 1: {MARKUP}")
    assert ("0.87" in page.locator("body").inner_text(), page.locator("main b").count()) == (False, 0)
    picture = page.locator("#stage img")
    expect(picture).to_have_css("filter", re.compile(r"blur\(.*grayscale"))
    press(page, "v")
    expect(picture).to_have_css("filter", "none")
    check_accessibility(page)
    press(page, "p")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    press(page, "h")  # not through a dialog
    press(page, "Escape")

    press(page, "r")
    page.keyboard.type("has hail")
    press(page, "Enter")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    press(page, "h")
    expect(shown(page)).to_have_text("second")
    assert not [url for url in fetched if service.home.verdicts.find(None, "post-1").meme.key in url]
    expect(picture).to_have_css("filter", re.compile("blur"))
    expect(page.locator("#last")).to_have_text("hateful The model scored it 0.87.")
    press(page, "w")
    expect(page.get_by_role("dialog")).to_contain_text("by keys: has hail")
    assert "Score" not in page.get_by_role("dialog").inner_text()
    press(page, "Escape")
    press(page, "l")
    expect(page.get_by_role("dialog")).to_contain_text("Picture alone")
    check_accessibility(page)
    press(page, "Escape")

    for key, then in [("u", MARKUP), ("n", "second"), ("s", "third"), ("u", "second"), ("s", "third")]:
        press(page, key)
        expect(shown(page)).to_have_text(then)
    page.keyboard.press("q")
    press(page, "Enter")
    expect(shown(page)).to_have_text("fourth")
    press(page, "n")
    expect(page.locator("#stage")).to_contain_text("Nothing is waiting")

    wait_until(lambda: len(service.events) == 6)
    heard = [(each["data"]["ref"], each["type"], each["data"]["decision"]) for each in service.events]
    assert sorted(heard, key=lambda event: event[0]) == [
        ("copy", "review.quarantined", "block"),
        ("post-0", "review.labelled", "block"),
        ("post-0", "review.undone", "review"),
        ("post-0", "review.labelled", "allow"),
        ("post-2", "review.quarantined", "block"),
        ("post-3", "review.labelled", "allow"),
    ]


def test_two_moderators_never_share_a_meme_and_a_closed_page_gives_its_back(visit, service):
    laptop = visit(who="laptop")
    expect(shown(laptop)).to_have_text("second")
    phone = visit(who="phone", **PHONE)
    expect(phone.locator("#stage")).to_contain_text("Nothing is waiting")
    laptop.goto("about:blank")
    expect(shown(phone)).to_have_text("second")
    check_accessibility(phone)

    phone.get_by_role("button", name="Preferences").tap()
    phone.get_by_label("Blur pictures").uncheck()
    phone.reload()
    expect(phone.locator("#stage img")).to_have_css("filter", "grayscale(1)")
    phone.get_by_role("button", name="Not hateful").tap()
    expect(phone.locator("main")).to_contain_text("Nothing is waiting")
    assert service.http.get("/v1/verdicts", params={"ref": "post-1"}).json()["in_force"]["who"] == "phone"


def test_a_key_pressed_while_an_answer_is_on_its_way_never_falls_on_the_next_meme(visit, service):
    for seed, text in [(10, "sooner"), (11, "later")]:
        post(service.home, seed, decision="review", text=text, score=1 - seed / 100, ref=text)
    page, on_its_way = visit(who="quick"), []
    expect(shown(page)).to_have_text("sooner")
    page.route("**/v1/labels", lambda route: on_its_way.append(route), times=1)
    with page.expect_request("**/v1/labels"):
        page.get_by_role("button", name="Not hateful").click()
    page.keyboard.press("q")
    expect(page.get_by_role("dialog")).to_have_count(0)
    on_its_way[0].continue_()
    expect(shown(page)).to_have_text("later")
    expect(page.locator("[aria-busy=true], [aria-disabled=true]")).to_have_count(0)
    page.evaluate("document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'т', code: 'KeyN', bubbles: true}))")
    expect(page.locator("#stage")).to_contain_text("Nothing is waiting")


@pytest.mark.parametrize(
    "gesture", ["new DragEvent('drop', {dataTransfer})", "new ClipboardEvent('paste', {clipboardData: dataTransfer})"]
)
def test_a_dropped_or_pasted_picture_is_scored_and_not_stored(visit, service, gesture):
    page = visit("try")
    page.get_by_role("button", name="Score it").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a picture, a text or both")
    script = f"""(digits) => {{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(digits), (each) => each.charCodeAt())], "meme.png"));
        document.dispatchEvent({gesture});
    }}"""
    page.evaluate(script, base64.b64encode(memes.picture(50)).decode())
    page.keyboard.type(memes.caption(51))
    page.get_by_role("button", name="Score it").click()
    expect(page.locator("#outcome")).to_contain_text("Text alone")
    alone = service.http.post("/v1/classify", json={"text": memes.caption(51)}).json()["score"]
    expect(page.locator("#outcome dd").last).to_have_text(f"{alone:.3f}")
    assert not any(
        each.meme.picture == memes.meme(50).picture for each in service.home.verdicts.given(None, None, None)
    )


def test_try_again_scores_what_is_now_in_the_form_and_shows_its_warnings_on_a_phones_screen(visit, service):
    page = visit("try", **PHONE)
    page.get_by_role("button", name="Score it").tap()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    whole = memes.encoded(memes.drawing(52).resize((640, 480)), "JPEG")
    cut = {"name": "cut.jpg", "mimeType": "image/jpeg", "buffer": whole[: len(whole) * 9 // 10]}
    page.get_by_label("Drop, paste or choose").set_input_files(cut)
    page.get_by_label("The words in the picture").fill("the old words")
    page.route("**/api/try", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Score it").tap()
    page.get_by_label("The words in the picture").fill("the new words")
    with page.expect_response("**/api/try") as scored:
        page.get_by_role("button", name="Try again").tap()
    alone = service.http.post("/v1/classify", json={"text": "the new words", "store": False}).json()["score"]
    assert scored.value.json()["text_alone"] == pytest.approx(alone, abs=1e-4)
    expect(page.get_by_text("file ends early")).to_be_in_viewport()
    expect(page.locator("#outcome .badge").first).to_be_in_viewport()


def test_why_agrees_with_a_label_for_one_post(visit, service):
    quoting, other = (post(service.home, 55, decision="review", text="quoted", ref=ref) for ref in ("quoting", "other"))
    label(service.home, other, True, who="ann")
    label(service.home, quoting, False, who="bob", scope="post")
    page = visit("find")
    page.locator("#hits li", has_text="quoting").get_by_role("button", name="Why").click()
    expect(page.get_by_role("dialog").locator(".badge").first).to_have_text("not hateful")
    expect(page.get_by_role("dialog")).to_contain_text("by bob, for this post only.The meme's other posts: hateful")


def test_find_shows_a_memes_history_and_no_quarantined_post(visit):
    page = visit("find", **PHONE)
    expect(page.locator("#found")).to_contain_text("2 in quarantine")
    assert "third" not in page.locator("#hits").inner_text()
    page.get_by_label("Id, ref or words").fill("<b>BOLD")
    press(page, "Enter")
    expect(page.locator("#hits .words")).to_have_text([MARKUP])
    check_accessibility(page)
    page.get_by_role("button", name="History").tap()
    expect(page.get_by_role("region", name="Labels").locator("tbody tr")).to_contain_text(["not hateful", "has hail"])
    check_accessibility(page)


def test_a_wrong_label_is_put_right_from_find(visit, service):
    page = visit(who="corrects")
    page.get_by_role("link", name="Find").click()
    page.locator("#hits li", has_text="fourth").get_by_role("button", name="History").click()
    rows = page.get_by_role("region", name="Labels").locator("tbody tr")
    page.get_by_role("button", name=re.compile("^Hateful")).click()
    button(page, "Reverse it").click()
    expect(rows).to_contain_text(["corrects", "keys"])
    check_accessibility(page)
    rows.last.get_by_role("button", name="Undo").click()
    button(page, "Undo it").click()
    expect(rows.last).to_contain_text("by corrects")
    press(page, "Escape")
    expect(page.locator("#hits li", has_text="fourth").locator(".badge").last).to_have_text("hateful")


def test_what_was_read_and_the_caption_are_shown_and_the_queue_is_filtered_by_language(visit, service, tmp_path):
    german = "Heute scheint die Sonne und wir gehen alle zusammen in den Park <b>"
    (path := tmp_path / "meme.png").write_bytes(memes.encoded(memes.written_on(60, "a storm again")))
    page = visit("try")
    page.get_by_label("Drop, paste or choose").set_input_files(path)
    page.get_by_label("The post's caption").fill(german)
    page.get_by_role("button", name="Score it").click()
    expect(page.locator("#outcome .words").first).to_have_text("a storm again")
    expect(page.locator("#outcome")).to_contain_text("Language: German")
    check_accessibility(page)

    sent = service.http.post("/v1/classify", files={"image": path.read_bytes()}, data={"caption": german}).json()
    assert service.http.post("/v1/reviews", files={"image": path.read_bytes()}, data={"id": sent["id"]}).is_success
    appealed = post(service.home, 61, decision="review", text="in no known language")
    assert service.http.post("/v1/reviews", json={"id": appealed, "kind": "appeal"}).is_success
    page = visit(who="german")
    expect(shown(page)).to_have_text("in no known language")
    page.get_by_label("Show me memes in").select_option("de")
    expect(shown(page)).to_have_text(["a storm again", german])
    check_accessibility(page)
    page.get_by_role("button", name="Not hateful").click()
    expect(page.locator("#stage")).to_contain_text("Nothing in German is waiting")
    page.get_by_label("Show me memes in").select_option("")
    expect(shown(page)).to_have_text("in no known language")

    page.get_by_role("link", name="Find").click()
    page.get_by_label("Id, ref or words").fill("storm sonne")
    page.keyboard.press("Enter")
    expect(page.locator("#hits .words")).to_have_text(["a storm again", german])


def test_with_no_shell_a_lead_labels_retrains_backtests_sets_a_budget_and_downloads_the_report(visit, service):
    def call(path, **fields):
        return service.http.post(path, json=fields).raise_for_status().json()

    def classify(items):
        batches = (items[at : at + 16] for at in range(0, len(items), 16))
        return [verdict for some in batches for verdict in call("/v1/classify/batch", items=some)["results"]]

    def overview():
        return service.http.get("/review/api/models").json()

    def sent_to_review():
        return [each["score"] for each in classify(new_memes) if each["decision"] == "review"]

    page = visit("models", who="lead")
    wanted = re.search(r"(\d+) more hateful and (\d+) more harmless", page.get_by_text("too few labels").inner_text())
    hateful, harmless = range(301, 1000, 2)[: int(wanted[1])], range(300, 1000, 2)[: int(wanted[2])]
    by_keyboard = {f"{memes.caption(seed)} on day {seed}": seed for seed in (1001, 1002, 1003)}
    seeds = [*hateful, *harmless, *by_keyboard.values()]
    texts = {seed: {"text": text} for text, seed in by_keyboard.items()}
    posts = classify([as_json(seed, ref=f"lead {seed}", country="NZ", **texts.get(seed, {})) for seed in seeds])
    for seed in seeds:
        about = {"ref": f"lead {seed}", "image": as_json(seed)["image"]}
        if seed in texts:
            assert call("/v1/reviews", **about)["status"] == "queued"
        else:
            call("/v1/labels", **about, hateful=memes.is_hateful(seed), who="ann")
    page.get_by_role("link", name="Review").click()
    while by_keyboard:
        seed = by_keyboard.pop(text := shown(page).first.inner_text(), None)
        press(page, "s" if seed is None else "h" if memes.is_hateful(seed) else "n")
        expect(page.locator("#stage")).not_to_contain_text(text)

    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text("enough for the gate")).to_have_count(2)
    button(page, "Retrain").click()
    expect(page.locator("[aria-current=step]")).to_be_visible()
    expect(page.locator(".stages")).to_have_count(0, timeout=PATIENCE)
    [finished] = overview()["runs"]
    turn = finished["turn"]
    assert turn, finished["error"]
    expect(page.locator(".checks strong")).to_have_text([check["name"] for check in turn["checks"]])
    expect(page.locator(".checks .badge")).to_have_text(["passed" if c["passed"] else "failed" for c in turn["checks"]])
    expect(page.get_by_role("region", name="Versions")).to_contain_text(turn["reason"])
    page.get_by_text("What the gate measured").click()
    check_accessibility(page)

    changes = [("Promote version 1", "1"), ("Roll back to version starter", "starter")]
    for change, live in changes[1:] * (turn["outcome"] == "promoted") + changes:
        confirm(page, change)
        wait_until(lambda live=live: service.home.versions.live() == live)
        service.wait_for_version(live)
        expect(page.locator("tr:has(.allow) td").first).to_have_text(live, timeout=PATIENCE)

    new_memes = [as_json(seed, store=False) for seed in range(1100, 1116)]
    before, [[stored]] = sent_to_review(), query(service.home, "SELECT count(*) FROM verdicts")
    page.get_by_label("Memes a day").fill("1000")
    page.get_by_label("Budget").fill("100")
    button(page, "Try it on past traffic").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(rf"[1-9]\d* of {stored} posts would have changed"))
    press(page, "Escape")
    confirm(page, "Set this budget")
    expect(page.locator("main")).to_contain_text("It comes from a budget of 100 reviews in 1,000 memes a day")
    threshold = overview()["threshold"]["thresholds"]["review"]
    assert sum(each["score"] >= threshold for each in posts) <= stored / 10
    within_budget = [score for score in before if score >= threshold]
    assert len(within_budget) < len(before)
    wait_until(lambda: sent_to_review() == pytest.approx(within_budget, abs=1e-4))
    confirm(page, "Undo the last change")
    wait_until(lambda: len(sent_to_review()) == len(before))

    assert call("/v1/reviews", ref="lead 301")["status"] == "already_labelled"
    for seed, is_rejected in ((301, False), (303, True)):
        appeal = call("/v1/reviews", ref=f"lead {seed}", kind="appeal")
        call("/v1/labels", review=appeal["review"], hateful=is_rejected, who="bob")
    page.get_by_role("link", name="Report", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    report = json.loads(download.value.path().read_text())
    removed = sum(map(memes.is_hateful, seeds)) - 1
    counts = {
        "posts": len(seeds),
        "removed": removed,
        "reports": 4,
        "reports_upheld": 3,
        "appeals": 2,
        "appeals_upheld": 1,
    }
    assert ({name: report["by_country"]["NZ"][name] for name in counts}, report["posts"]) == (counts, stored)


@pytest.fixture
def _on_the_starter(service):
    """Ends any retrain, and has the starter answer, however an earlier test ended."""
    for each in filter(lambda each: each.is_running, service.home.retrain_runs.latest(1)):
        service.http.post(f"/review/api/runs/{each.number}/cancel?policy=hate")
    wait_until(lambda: not service.descendants("memesift retrain"))
    if service.home.versions.live() != "starter":
        promote(service.home, "starter")
    service.wait_for_version("starter")


@pytest.mark.usefixtures("_on_the_starter")
def test_a_rule_goes_from_the_policies_page_through_review_and_a_retrain_to_a_rollback(visit, service, monkeypatch):
    def verdicts():
        return service.http.post("/v1/classify", json={"text": "sunny warm", "store": False}).json()["policies"]

    def others():
        served = {name: each for name, each in verdicts().items() if name != SUNSHINE}
        return served, [each for each in home.versions.stored() if each.card.policy != SUNSHINE]

    def wait_for(version):
        wait_until(lambda: verdicts().get(SUNSHINE, {}).get("model_version") == version)

    home = service.home
    home.policies.enable("violence")
    wait_until(lambda: "violence" in verdicts())
    service.http.post("/v1/classify", json={"text": "sunny warm again"}).raise_for_status()
    post(home, 70, decision="review", text="hail again")
    before, page = others(), visit("policies", who="admin")

    button(page, "Write a rule").click()
    page.get_by_role("textbox", name="Name").fill(SUNSHINE)
    page.get_by_role("textbox", name="Rule").fill("sunny warm")
    listed = page.locator(".editor .card", has_text="What it would flag")
    with page.expect_response(lambda reply: "rule-preview" in reply.url and reply.request.post_data_json["examples"]):
        listed.locator("li", has_text="sunny warm again").get_by_role("button", name="flag it").click()
    expect(listed).to_have_attribute("aria-busy", "false")
    expect(listed).to_contain_text("recent kept posts")
    expect(listed).not_to_contain_text("sunny warm again")
    button(page, "Turn it on").click()
    expect(page.locator("#policy-changed")).to_contain_text(f"{SUNSHINE} is on")
    assert [(each.meme.text, each.violates) for each in home.policies.examples(SUNSHINE)] == [
        ("sunny warm again", True)
    ]
    assert home.labels.standing(SUNSHINE) == []

    wait_for("starter")
    # The tiny starter's towers are random, so its rule may flag nothing. A report brings the post to review.
    sent = service.http.post("/v1/classify", json={"text": "sunny warm"}).json()
    service.http.post("/v1/reviews", json={"id": sent["id"], "policy": SUNSHINE}).raise_for_status()
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Ask me about").select_option(SUNSHINE)
    expect(page.locator("#rule")).to_have_text(f"The rule for {SUNSHINE}sunny warm")
    button(page, "Sunshine: remove").click()
    expect(page.locator("#last")).to_contain_text(f"The model scored it {sent['policies'][SUNSHINE]['score']:.2f}.")
    assert verdicts()[SUNSHINE]["decision"] == "block"
    press(page, "l")
    expect(page.get_by_role("dialog")).to_contain_text(f"As version starter of {SUNSHINE}")
    assert page.get_by_role("dialog").get_by_role("meter").count() == 1  # the others may yet be asked about
    press(page, "Escape")

    page.get_by_role("link", name="Try").click()
    page.get_by_label("The words in the picture").fill("sunny warm")
    button(page, "Score it").click()
    expect(page.locator("#outcome dl").first.locator("dt")).to_have_text(list(verdicts()))
    expect(page.get_by_label("Look into")).to_have_value(SUNSHINE)
    page.get_by_label("Look into").select_option("violence")
    expect(page.locator("#outcome")).to_contain_text("people have labelled for violence")
    check_accessibility(page)

    page.get_by_role("link", name="Models").click()
    page.get_by_role("combobox", name="Policy").select_option(SUNSHINE)
    expect(page.locator("#overview")).to_contain_text("works from its words and examples alone")
    check_accessibility(page)
    label_all(home, range(300, 360))
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "4")
    turn = run("retrain", "--policy", SUNSHINE, "--json").json()
    assert turn["outcome"] == "promoted", turn["reason"]
    wait_for(turn["version"])
    page.reload()
    expect(page.locator("tr:has(.allow) td").first).to_have_text(turn["version"])
    assert others() == before

    confirm(page, "Roll back to version starter")
    expect(page.locator("#overview")).to_contain_text("works from its words and examples alone")
    wait_for("starter")
    assert others() == before


@pytest.mark.usefixtures("_on_the_starter")
def test_one_action_settles_a_raid_of_forty_variants_and_one_undoes_it_with_an_event_for_each_post(visit, service):
    def item(ref, image, text, sender):
        return {"ref": ref, "image": base64.b64encode(image).decode(), "text": text, "sender": sender}

    def events():
        ours = [each for each in service.events if each["data"]["ref"] in first]
        return [(each["data"]["ref"], each["type"], each["data"]["decision"]) for each in ours]

    raid = [item(f"raid {at}", each, WORDS + "!" * (at % 4), f"raider {at % 13}") for at, each in enumerate(variants())]
    others = [item(f"other {at}", memes.picture(at), memes.caption(at), f"user {at}") for at in range(2000, 2009)]
    others.append(item("the same template", original(), OTHER_WORDS, "user"))
    first = {}
    for at in range(5):
        sent = service.http.post("/v1/classify/batch", json={"items": raid[at::5] + others[at::5]})
        first |= {each["ref"]: each["decision"] for each in sent.raise_for_status().json()["results"]}
    refs = sorted(each["ref"] for each in raid)
    assert (len({each["image"] for each in raid}), "block" in first.values()) == (40, False)

    page = visit("try", who="ann")
    page.get_by_role("link", name="Raids 1 open").click()
    page.get_by_role("link", name="40 posts from 13 senders").click()
    expect(page.locator(".tiles :checked")).to_have_count(40)
    press(page, "h")
    expect(page.get_by_role("status")).to_contain_text("40 posts labelled hateful by ann")
    expect(page.locator("#open-raids")).to_be_hidden()
    wait_until(lambda: len(events()) >= 40)
    assert sorted(events()) == [(ref, "review.labelled", "block") for ref in refs]

    button(page, "Undo").click()
    expect(page.locator("#open-raids")).to_have_text("1 open")
    wait_until(lambda: len(events()) >= 80)
    assert sorted(events()[40:]) == [(ref, "review.undone", first[ref]) for ref in refs]


@pytest.mark.usefixtures("_on_the_starter")
def test_another_sites_page_cannot_change_the_live_version(service):
    refused = service.http.post("/review/api/models/1/promote", headers={"Sec-Fetch-Site": "cross-site"})
    assert (refused.status_code, service.home.versions.live()) == (403, "starter")


def test_once_a_key_exists_a_moderator_signs_in_and_labels_in_its_name(visit, service):
    """The last, as it locks the service."""
    program = run("keys", "create", "uploads").ok()
    moderator = run("keys", "create", MARKUP, "--role", "review", "--json").json()
    verdict = post(service.home, 77, decision="review", text="Behind a key")
    wait_until(lambda: service.http.get("/v1/reviews").status_code == 401)

    page = visit()
    for key, advice in (("wrong\u2019", "wrong, or has been revoked"), (program, "can only classify")):
        sign_in(page, key)
        expect(page.get_by_role("alert")).to_contain_text(advice)
    check_accessibility(page)
    sign_in(page, moderator["key"])
    page.get_by_role("link", name="Find").click()
    page.get_by_label("Id, ref or words").fill(verdict)
    page.keyboard.press("Enter")
    expect(page.locator("#hits li")).to_have_count(1)
    wait_until(lambda: page.locator("#hits img").evaluate("image => image.naturalWidth"))
    page.get_by_role("button", name="History").click()
    button(page, "Hateful").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"by {MARKUP}")
    page.keyboard.press("Escape")
    assert "memesift_" not in page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")

    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("region", name="Versions")).to_be_visible()
    expect(page.get_by_role("button", name="Promote")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, moderator["key"])
    expect(page.get_by_role("region", name="Versions")).to_be_visible()
    run("keys", "revoke", moderator["id"]).ok()
    wait_until(lambda: service.http.get("/v1/reviews", headers=bearer(moderator["key"])).status_code == 401)
    page.get_by_role("link", name="Find").click()
    expect(page.get_by_label("API key")).to_be_visible()
