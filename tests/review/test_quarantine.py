import pytest
from PIL import Image

from memesift.home import Home
from memesift.operations.quarantine import quarantine
from memesift.operations.retrain_data import gather
from memesift.operations.reviews import picture_of, queue_state, request_review
from memesift.operations.search import meme_history, search
from memesift.schema.console import SearchRequest
from memesift.schema.errors import BadInputError, QuarantinedError
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.store.database import writing
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.homes import query
from tests.support.traffic import label, post, recompressed, told

pytestmark = pytest.mark.usefixtures("either_store")


def stored(home, folder):
    return {home.blobs.read(each.name) for each in home.blobs.under(folder)}


def test_a_picture_and_its_copies_leave_the_queue_the_console_and_exports_until_released(home, tmp_path):
    first = post(home, 1, decision="review", ref="a")
    post(home, 1, decision="review", ref="b", text="Other words", image=recompressed(1))
    label(home, post(home, 1, ref="c", text="Labelled"), False, image=memes.picture(1))
    post(home, 2, decision="review", ref="unrelated")
    given = quarantine(home, QuarantineRequest(id=first, who="m", reason="looks wrong"))
    assert quarantine(home, QuarantineRequest(id=first)) == given

    assert told(home) == [(ref, "quarantined", "block") for ref in "abc"]
    assert stored(home, "pictures") == {memes.picture(2)}
    files = run("quarantine", "files", given.quarantine_id, "--json").json()
    assert files == sorted(home.blobs.where(each.name) for each in home.quarantined_pictures.all())
    assert stored(home, "quarantine") == {memes.picture(1), recompressed(1)}
    assert "looks wrong" in run("quarantine", "list").ok()
    found = search(home, SearchRequest())
    assert ([hit.verdict.ref for hit in found.hits], found.quarantined) == (["unrelated"], 3)
    assert (
        queue_state(home.review_queue).waiting["flagged"].size,
        len([*iter(lambda: home.review_queue.ask("m"), None)]),
    ) == (1, 1)
    for kind, rows in {"labels": 0, "candidates": 1, "verdicts": 1}.items():
        assert run("data", "export", kind, "--output", tmp_path / "out.jsonl", "--json").json()["rows"] == rows
    meme = home.verdicts.find(first, None).meme
    for refused in (
        lambda: picture_of(home, meme),
        lambda: meme_history(home, meme.key),
        lambda: label(home, first, False),
    ):
        with pytest.raises(QuarantinedError):
            refused()
    assert request_review(home, ReviewRequest(id=first, image=memes.picture(1))).status == "quarantined"
    assert import_labels(tmp_path / "again.jsonl", [1, 3])["imported"] == 1
    assert memes.picture(1) not in stored(home, "pictures")

    run("quarantine", "release", given.quarantine_id).ok()
    assert told(home) == [("a", "undone", "review"), ("b", "undone", "review"), ("c", "undone", "allow")]
    assert (picture_of(home, meme), stored(home, "quarantine")) == (memes.picture(1), set())
    assert {home.review_queue.ask("m").text for _ in range(2)} == {"Hello", "Other words"}


def test_it_is_blocked_whatever_its_text_and_not_trained_on(trained):
    before = len(gather(trained, trained.versions.get()).examples)
    quarantine(trained, QuarantineRequest(id=post(trained, 0)))
    pipeline = Pipeline(Scorer.from_home(trained), trained.settings, trained)
    items = [Submission(image=recompressed(seed), text="a sunny picnic") for seed in (0, 2)]
    barred, other = pipeline.run(items).results
    assert (barred.decision, barred.source, barred.warnings, other.decision) == (
        "block",
        "review",
        ["quarantined"],
        "allow",
    )
    assert recompressed(0) not in stored(trained, "pictures")
    assert len(gather(trained, trained.versions.get()).examples) == before - 1


def test_mistakes_are_named(trained):
    [verdict] = Pipeline(Scorer.from_home(trained), trained.settings, trained).run([Submission(text="hi")]).results
    with pytest.raises(BadInputError, match="no picture"):
        quarantine(trained, QuarantineRequest(id=verdict.id))
    assert "no quarantine 7" in run("quarantine", "release", 7).stderr


def test_a_copy_that_comes_while_the_others_are_being_found_is_taken_too(home, monkeypatch):
    first = post(home, 1, decision="review", ref="a")

    def late(engine):
        monkeypatch.setattr("memesift.review.quarantines.writing", writing)
        post(home, 1, decision="review", ref="b", text="Other words", image=recompressed(1))
        return writing(engine)

    monkeypatch.setattr("memesift.review.quarantines.writing", late)
    quarantine(home, QuarantineRequest(id=first))
    assert (told(home), stored(home, "pictures")) == ([(ref, "quarantined", "block") for ref in "ab"], set())


def test_an_earlier_export_loses_it_and_a_release_names_what_still_holds_it(home, tmp_path, caplog):
    posts = [post(home, 1, decision="review", image=image) for image in (None, recompressed(1))]
    label(home, posts[0], True)
    export, folder = ["data", "export", "--output", tmp_path / "out.csv"], tmp_path / "out-pictures"
    run(*export).ok()
    assert len(list(folder.iterdir())) == 1
    for verdict in posts:
        quarantine(home, QuarantineRequest(id=verdict))
    run(*export).ok()
    assert list(folder.iterdir()) == []
    run("quarantine", "release", 2).ok()
    assert "still blocked, by quarantine 1" in caplog.text


def test_it_is_not_evaluated_and_a_retrain_unlearns_it(weak, tmp_path):
    quarantine(weak, QuarantineRequest(id=post(weak, 0)))
    figures = run("evaluate", memes.write_set(tmp_path / "few.jsonl", range(4)), "--json").json()
    assert (figures["n"], figures["skipped"]) == (3, 1)
    without = run("retrain", "--json").json()["version"]
    assert [weak.versions.learnt_what_is_withdrawn(each) for each in ("1", without)] == [True, False]


PLAIN = {
    "dark": lambda seed: memes.drawing(seed).point(lambda level: level // 20),
    "flat": lambda seed: Image.new("RGB", (160, 120), (60 * seed, 90, 30)),
    "a gradient": lambda seed: Image.linear_gradient("L").rotate(90 * seed).point(lambda level: level // 4),
}


def plain(kind, seed, quality=None):
    picture = PLAIN[kind](seed).convert("RGB")
    return memes.encoded(picture.resize((120, 100)), "JPEG", quality=quality) if quality else memes.encoded(picture)


@pytest.mark.parametrize("kind", PLAIN)
def test_a_plain_pictures_recompressed_copies_are_in_quarantine_too(home, kind):
    first = post(home, 1, image=plain(kind, 1), ref="a")
    assert home.verdicts.find(first, None).meme.pdq is None
    post(home, 1, image=plain(kind, 1, quality=70), ref="earlier copy")
    quarantine(home, QuarantineRequest(id=first))
    post(home, 1, image=plain(kind, 1, quality=85), ref="later copy")
    post(home, 2, image=plain(kind, 2), ref="another picture")
    assert [ref for ref, _, _ in told(home)] == ["a", "earlier copy", "later copy"]


def test_a_plain_picture_that_an_earlier_release_put_in_quarantine_gets_its_fingerprint(home):
    quarantine(home, QuarantineRequest(id=post(home, 1, image=plain("dark", 1), decision="block", ref="a")))
    for table in ("quarantines", "memes"):
        query(home, f"UPDATE {table} SET pdq = NULL")
    home = Home(home.settings)  # which has never seen the fingerprint
    post(home, 1, image=plain("dark", 1, quality=80), decision="block", ref="copy")
    query(home, "UPDATE memes SET pdq = NULL")
    run("data", "tidy").ok()
    assert ([ref for ref, _, _ in told(home)], stored(home, "pictures")) == (["a", "copy"], set())
