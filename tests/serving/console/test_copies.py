"""How the console finds copies, says what decided them and shows a video's frames, on a gateway that has no model."""

from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from memesift.inputs.pictures import decode_picture, render_for_viewer
from memesift.operations.quarantine import quarantine
from memesift.schema.quarantine import QuarantineRequest
from tests.support import memes, videos
from tests.support.browser import MARKUP, PHONE, button, check_accessibility, open_history, press
from tests.support.commands import run
from tests.support.copies import NEGATED, OTHER_WORDS, cropped, heard, mirrored, original, send
from tests.support.gateway import gateway
from tests.support.traffic import label, post, request


@pytest.fixture(scope="module")
def _service(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("copies")) as running:
        yield running


@pytest.fixture
def service(_service, monkeypatch):
    monkeypatch.setenv("MEMESIFT_HOME", str(_service.home.settings.home))
    return _service


def upload(name, data, kind="image/png"):
    return {"name": name, "mimeType": kind, "buffer": data}


def test_review_find_and_history_name_the_match_or_the_list_that_decides(visit, service, tmp_path):
    home = service.home
    first = send(home, original(1), ref="original")
    send(home, mirrored(1), ref="mirrored")
    label(home, first.id, True, who="bob", reason="rule 4")
    heard(home)
    send(home, cropped(1), NEGATED, ref="negated")
    (hashes := tmp_path / "hashes.txt").write_text(decode_picture(original(2)).pdq_variants[:32].hex())
    run("lists", "import", hashes, "--name", "partners", "--action", "review").ok()

    page = visit(who="ann")
    cause = page.locator("#cause")
    expect(cause).to_contain_text("Now held as a likely copy of a labelled meme. Nobody has labelled this copy.")
    expect(cause).to_contain_text("The original is labelled hateful by bob.Reason: rule 4")
    send(home, original(2), OTHER_WORDS, ref="listed")
    press(page, "s")
    expect(cause).to_contain_text("Now held by the hash list partners.")

    page.get_by_role("link", name="Find").click()
    expect(page.locator("#hits li", has_text="listed")).to_contain_text("review by a hash list")
    dialog = open_history(page, "mirrored")
    expect(page.locator("#hits")).to_contain_text("first allownow block as a copy of a labelled meme")
    expect(dialog).to_contain_text("Now blocked as a copy of a labelled meme.")
    expect(dialog).not_to_contain_text("by the model")


def test_a_button_counts_the_likely_copies_that_its_label_would_hold(visit, service):
    send(service.home, original(3), ref="third")
    request(service.home, send(service.home, cropped(3), NEGATED).id, image=cropped(3))  # a report keeps its picture
    dialog = open_history(visit("find", who="ann"), "third")
    expect(button(dialog, "Hateful")).to_contain_text("the whole meme: blocks 1 post, holds 1 post")


def test_find_searches_by_sender_by_a_results_picture_and_by_a_file(visit, service):
    sender = f"{MARKUP} /#&+"
    for number in range(21):
        send(service.home, cropped(4), f"copy {number}", ref=f"copy {number}")
    send(service.home, original(4), "theirs", ref="theirs", sender=sender)
    send(service.home, original(5), "also theirs", ref="also theirs", sender=sender)
    page = visit("find", **PHONE)
    refs = page.locator("#hits .ref")
    page.get_by_role("link", name=sender).first.tap()
    expect(refs).to_have_text(["also theirs", "theirs"])
    expect(page.get_by_label("Sender")).to_have_value(sender)
    button(page, "Find copies").last.tap()
    expect(refs).to_contain_text(["theirs", "copy 20"])
    expect(refs.first).to_have_text("theirs")
    check_accessibility(page)
    page.go_back()
    expect(refs).to_have_text(["also theirs", "theirs"])

    page.get_by_label("Copies of a picture").set_input_files(upload("<b>.png", mirrored(4)))
    expect(refs).to_have_text(["theirs"])
    assert page.locator("main b").count() == 0
    page.get_by_label("Sender").fill("")
    page.keyboard.press("Enter")
    button(page, "Show more").tap()
    expect(refs).to_have_count(22)
    page.get_by_label("Copies of a picture").set_input_files(upload("notes.png", b"no picture"))
    expect(page.get_by_role("alert")).to_contain_text("picture")
    button(page, "Any picture").tap()
    expect(refs.first).to_have_text("also theirs")


def test_try_shows_a_videos_scored_frames_under_the_veil_and_no_quarantined_picture(visit, service):
    page, clip = visit("try"), videos.clip(6)
    picker, picture = page.get_by_label("Drop, paste or choose"), page.locator("#preview [aria-pressed=false] img")
    picker.set_input_files(upload("clip.mp4", clip, "video/mp4"))
    expect(picture).to_have_js_property("naturalWidth", Image.open(BytesIO(render_for_viewer(clip)[0])).width)
    expect(page.locator("#preview")).to_contain_text("These frames are scored. The sound is not.")
    check_accessibility(page)

    quarantine(service.home, QuarantineRequest(id=post(service.home, 7)))
    picker.set_input_files(upload("hidden.png", memes.picture(7)))
    expect(page.locator("#preview")).to_contain_text("This picture is in quarantine")
    expect(picture).to_have_count(0)
