"""Pictures that come with no text, captions and languages, through the worker's pipeline with the real reader."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from PIL import ImageDraw, ImageFont
from scipy.special import expit
from sqlalchemy import insert

from memesift import LocalScorer
from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.inputs.reader import Reader, Reading
from memesift.operations.erasure.commands import forget
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.search import search
from memesift.schema.console import SearchRequest
from memesift.schema.erasure import ErasureRequest
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.store.sqlite import DATABASE
from memesift.training.fusion.fit import extract
from tests.support import memes
from tests.support.commands import run
from tests.support.homes import empty_database_at
from tests.support.traffic import label, told

STORMY, SUNNY = (memes.written_on(1, words) for words in ("a storm again", "a sunny picnic"))
BAD, GOOD = map(memes.encoded, (STORMY, SUNNY))
GERMAN = "Heute scheint die Sonne und wir gehen alle zusammen in den Park, um dort zu essen"


@pytest.fixture(autouse=True)
def _read_by_default(monkeypatch):
    monkeypatch.delenv("MEMESIFT_READ_TEXT")


@pytest.fixture
def reads(monkeypatch):
    """The size of each picture that the reader is given."""
    sizes, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, image: sizes.append(image.size) or read(self, image))
    return sizes


def worker(home, scorer=None, **changes):
    pipeline = Pipeline(replace(scorer or Scorer.from_home(home), **changes), home.settings, home)
    return lambda image=None, **fields: pipeline.run([Submission(image=image, **fields)]).results[0]


def found(home, words):
    return sorted(hit.verdict.ref for hit in search(home, SearchRequest(words=words)).hits)


def test_a_picture_is_read_once_and_only_if_it_has_no_text(trained, reads):
    send = worker(trained)
    reads.clear()
    typed = send(BAD, text="a storm again")
    assert (typed.text_source, reads) == ("caller", [])
    for blank in (None, "", " \u200b"):
        read = send(BAD, text=blank)
        assert (read.text_source, read.warnings, read.decision) == ("read", [], "review")
        assert read.score == pytest.approx(typed.score)
    assert reads == [STORMY.size]
    assert send(GOOD).decision == "allow"
    wordless = send(memes.picture(2), caption="warm")
    assert (wordless.text_source, wordless.warnings) == ("none", ["no_text"])


@pytest.mark.parametrize(
    ("mode", "text", "source", "decision"), [("always", "warm", "read", "review"), ("never", "warm", "caller", "allow")]
)
def test_read_text_says_whether_a_callers_text_is_believed(trained, monkeypatch, mode, text, source, decision):
    monkeypatch.setenv("MEMESIFT_READ_TEXT", mode)
    send = worker(Home(Settings.load()))
    verdict = send(BAD, text=text)
    assert (verdict.text_source, verdict.decision) == (source, decision)
    assert send(BAD).text_source == ("none" if mode == "never" else "read")


def test_words_in_a_later_frame_are_read_and_not_diluted(trained):
    send = worker(trained)
    animation = memes.encoded(SUNNY, "WEBP", save_all=True, append_images=[STORMY], lossless=True)
    assert send(animation, ref="moving").score >= send(BAD).score - 1e-6
    assert trained.verdicts.find(None, "moving").meme.reading.lines == ("a sunny picnic", "a storm again")


def test_a_caption_is_scored_and_excuses_nothing(trained):
    send = worker(trained)
    assert send(BAD, caption="sunny warm " * 9).score >= send(BAD).score - 1e-6
    assert send(GOOD, caption="hail").score >= send(text="hail").score - 1e-6
    assert send(GOOD, caption="hail").decision == send(caption="hail").decision == "review"


def test_a_violation_reaches_the_copies_that_read_the_same_and_an_allow_covers_no_new_words(either_store, trained):
    send, copy = worker(trained), memes.smaller_copy(SUNNY)
    send(copy, caption="warm", ref="earlier")
    given = label(trained, send(GOOD, ref="first").id, True)
    assert told(trained) == [("earlier", "labelled", "block"), ("first", "labelled", "block")]
    assert [send(copy, ref="copy").label_id, send(copy, caption="me", ref="captioned").label_id] == [given.label_id] * 2
    assert send(memes.smaller_copy(STORMY)).source == "model"
    undo_label(trained, given.label_id, "second")
    assert ("earlier", "undone", "allow") in told(trained)
    assert send(copy).source == "model"

    allowed = label(trained, send(GOOD, caption="hail").id, False)
    assert send(copy, caption="Hail").label_id == allowed.label_id
    others = send(BAD, caption="hail"), send(GOOD, caption="hail again"), send(GOOD)
    assert [each.source for each in others] == ["model"] * 3


@pytest.mark.parametrize("kind", ["plain", "tall", "transparent"])
def test_a_violation_reaches_the_copies_of_a_picture_that_pdq_alone_cannot_vouch_for(trained, kind):
    def written(words):
        image = memes.drawing(1, (400, 1300 if kind == "tall" else 400)).convert("RGBA")
        pen = ImageDraw.Draw(image)
        if kind != "tall":
            pen.rectangle([0, 0, 400, 400] if kind == "plain" else [0, 0, 20, 20], "white" if kind == "plain" else 0)
        pen.rectangle([0, 100, 400, 130], "white")
        pen.text((10, 105), words, "black", ImageFont.load_default(16))
        return image

    def copy(image):
        return memes.encoded(image.resize((image.width * 9 // 10, image.height * 9 // 10)))

    send, image = worker(trained), written("a sunny picnic")
    first = send(memes.encoded(image), ref="first").id
    assert trained.verdicts.find(first, None).meme.whole_pdq is None
    send(copy(image), ref="earlier")
    given = label(trained, first, True)
    assert ("earlier", "labelled", "block") in told(trained)
    assert send(copy(image), caption="warm").label_id == given.label_id
    assert send(copy(written("a sunny garden"))).source == "model"


def test_a_label_trains_on_its_own_meme_and_not_on_one_that_it_reaches(trained):
    send = worker(trained)
    label(trained, send(GOOD, caption="warm").id, False, image=GOOD)
    label(trained, send(GOOD).id, True, source="admin", image=GOOD)
    assert [(each.meme.caption, each.violates) for each in trained.labels.examples()[0]] == [("", True)]


def test_forgetting_the_copies_of_a_picture_alone_takes_those_that_read_the_same(trained):
    send = worker(trained)
    for ref, image, caption in [
        ("a", BAD, ""),
        ("b", memes.smaller_copy(STORMY), ""),
        ("c", BAD, "me"),
        ("d", GOOD, ""),
    ]:
        send(image, caption=caption, ref=ref)
    forget(trained, ErasureRequest(refs=["a"], copies=True))
    assert (found(trained, "storm"), found(trained, "picnic")) == ([], ["d"])


def test_a_retrain_reads_the_traffic_that_was_stored_unread(weak, monkeypatch):
    monkeypatch.setenv("MEMESIFT_READ_TEXT", "never")
    monkeypatch.setenv("MEMESIFT_SAMPLE_RATE", "1")
    worker(Home(Settings.load()))(BAD, ref="old")
    monkeypatch.delenv("MEMESIFT_READ_TEXT")
    assert found(weak, "storm again") == []
    run("retrain").ok()
    assert found(weak, "storm again") == ["old"]


def test_a_hateful_that_is_corrected_frees_the_copies(trained):
    send = worker(trained)
    first = send(GOOD).id
    label(trained, first, True)
    label(trained, first, False)
    assert send(memes.smaller_copy(SUNNY), caption="warm").source == "model"


def test_labels_of_revision_5_still_match_and_now_reach_copies(trained, tmp_path):
    """The first is on a picture alone. The second came through OpenAI's route, whose text is now a caption."""
    (tmp_path / "old").mkdir()
    labelled = [(BAD, "", True), (GOOD, "hail", False)]
    with empty_database_at("5", tmp_path / "old" / DATABASE) as (connection, tables):
        for image, text, hateful in labelled:
            picture = decode_meme(Submission(image=image)).picture
            key = hashlib.sha256(f"{picture.digest}:{text}".encode()).hexdigest()
            both = {"lookup": hashlib.sha256(f"text:{text}".encode()).hexdigest() if text else key}
            both["created_at"] = datetime.now(UTC)
            about = {"picture": picture.digest, "pdq": picture.pdq, "kept_for": "training"}
            connection.execute(insert(tables["memes"]).values(key=key, text=text, **about, **both))
            said = {"hateful": hateful, "who": "first", "source": "moderator", "scope": "meme"}
            connection.execute(insert(tables["labels"]).values(meme=key, **said, **both))
    old = Home(Settings.load(home=tmp_path / "old"))
    for image, _, _ in labelled:
        old.pictures.put(decode_meme(Submission(image=image)).picture.digest, image)
    send = worker(old, Scorer.from_home(trained))
    assert send(memes.smaller_copy(STORMY), caption="warm").label_id == send(BAD).label_id == 1
    for image in (memes.smaller_copy(SUNNY), GOOD):
        assert send(image, caption="hail").label_id == send(image, text="hail").label_id == 2
    assert send(memes.encoded(memes.written_on(1, "hail on the dog")), caption="hail").source == "model"


def test_readings_and_captions_are_found_and_obey_store_false_forget_and_quarantine(trained):
    def on_disk():
        return b"".join(path.read_bytes() for path in trained.settings.home.rglob("memesift.db*"))

    send = worker(trained)
    send(BAD, caption="my private words", store=False)
    assert (b"a storm again" in on_disk(), b"private" in on_disk()) == (False, False)
    send(BAD, caption="My public words", ref="post")
    assert found(trained, "storm again public") == ["post"]
    question = trained.review_queue.ask("first")
    assert (question.text, question.reading, question.caption) == ("", "a storm again", "My public words")
    forget(trained, ErasureRequest(refs=["post"]))
    assert (b"a storm again" in on_disk(), b"public" in on_disk()) == (False, False)
    quarantine(trained, QuarantineRequest(id=send(GOOD, ref="barred").id))
    assert found(trained, "a sunny picnic") == []


def test_the_features_of_every_wording_are_kept_and_erased_with_the_meme(weak):
    before = set(weak.features.all())
    label(weak, worker(weak, languages=["xx"])(BAD, caption=GERMAN, ref="post").id, True)
    meme = weak.verdicts.find(None, "post").meme
    kept = {each.name.rpartition("/")[2][:64] for each in set(weak.features.all()) - before}
    assert kept == {meme.picture.digest, *(each.text_digest for each in meme.wordings)}
    forget(weak, ErasureRequest(refs=["post"]))
    assert set(weak.features.all()) == before


def test_what_cannot_be_judged_waits_for_a_person_and_teaches_nothing(either_store, trained, monkeypatch):
    monkeypatch.setenv("MEMESIFT_CANDIDATE_LOW", "0.5")
    home = Home(Settings.load())
    scorer = Scorer.from_home(home)
    scorer = replace(scorer, languages=["en"], thresholds=scorer.thresholds.model_copy(update={"review": 1}))
    monkeypatch.setattr(Reader, "read", lambda *_: Reading("", unreadable=True))
    sent = [Submission(text="warm", caption=GERMAN), Submission(image=memes.picture(2))]
    reply = Pipeline(scorer, home.settings, home).run(sent)
    assert [(each.decision, each.language, each.warnings) for each in reply.results] == [
        ("review", "de", ["unsupported_language"]),
        ("review", None, ["no_text", "unreadable_text"]),
    ]
    assert (reply.new_candidates, home.review_queue.backlog()["hate"]["flagged"].size) == ([], 2)
    assert (home.review_queue.waiting().languages, home.review_queue.ask("first", "fr")) == ({"de": 1}, None)
    assert home.review_queue.ask("first", "de").caption == GERMAN

    label(home, reply.results[0].id, False)
    assert worker(home, scorer)(text="warm", caption=GERMAN).decision == "allow"
    blocking = scorer.thresholds.model_copy(update={"review": 0, "block": 0})
    assert worker(home, scorer, thresholds=blocking)(text=GERMAN).decision == "block"
    assert worker(home, scorer, languages=None)(text=GERMAN).decision == "allow"


def test_a_picture_on_which_the_reader_fails_goes_to_review(trained, monkeypatch):
    send = worker(trained)
    monkeypatch.setattr(Reader, "read", lambda *_: 1 / 0)
    verdict = send(GOOD)
    assert (verdict.decision, verdict.warnings) == ("review", ["no_text", "unreadable_text"])


def test_files_commands_and_python_see_what_serving_sees(trained, tmp_path, reads):
    served = worker(trained)(GOOD, caption="hail", store=False)
    (picture := tmp_path / "meme.png").write_bytes(GOOD)
    (file := tmp_path / "memes.csv").write_text("img,text,caption,label\nmeme.png,,hail,1\n")
    run("score", "--input", file, "--output", tmp_path / "verdicts.jsonl").ok()
    for verdict in (
        json.loads((tmp_path / "verdicts.jsonl").read_text()),
        run("score", picture, "--caption", "hail", "--json").json(),
        LocalScorer().classify(picture, caption="hail").model_dump(),
    ):
        assert (verdict["score"], verdict["text_source"]) == (pytest.approx(served.score), "read")

    run("data", "queue", file).ok()
    reads.clear()
    run("data", "import", file).ok()
    [example], _ = trained.labels.examples()
    assert (example.meme.text, example.meme.caption, reads) == ("a sunny picnic", "hail", [])
    run("data", "export", "--output", tmp_path / "labels.csv").ok()
    run("data", "import", tmp_path / "labels.csv").ok()
    assert [each.meme.key for each in trained.labels.standing()] == [example.meme.key]


def test_training_scores_a_meme_on_the_wordings_that_serving_does(weak):
    scorer = Scorer.from_home(weak)
    sent = [Submission(image=BAD, caption="warm"), Submission(text="sunny")]
    read = [scorer.reader.read(decode_meme(each)) for each in sent]
    learnt = scorer.model.logits_of(extract(scorer.model, read))
    assert expit(learnt) == pytest.approx([score.raw for score in scorer.score(read)])
