import json
import sqlite3
from contextlib import closing

import pytest

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.operations.labels import subject_of, undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import request_review
from memesift.schema.errors import HomeError, NotFoundError
from memesift.schema.label import LabelRequest
from memesift.schema.meme import Example
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.verdict import Submission
from memesift.scoring.scorer import Scorer
from memesift.store.labels import NewLabel
from memesift.training.augment import cutout
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.homes import blobs, post_with_features, query, refs, traces
from tests.support.traffic import label, post, recompressed, told

pytestmark = pytest.mark.usefixtures("either_store")

WORDS = "Quince jam on a Tuesday"


def forget(*arguments):
    return run("data", "forget", *arguments, "--json").json()


@pytest.mark.embedded
def test_no_byte_of_a_forgotten_meme_stays_in_a_home_that_is_open(home):
    label(home, post_with_features(home, 2, decision="review", ref="other").verdict.id, True)
    others = blobs(home)
    seen = post_with_features(home, 1, decision="review", pseudo_label=True, text=WORDS, ref="post-17")
    post(home, 1, text=WORDS * 300, ref="post-17")
    home.questions.release(home.questions.ask("a").review, "a", skip=True)
    request_review(home, ReviewRequest(id=seen.verdict.id, context=f"It says {WORDS}", image=recompressed(1)))
    undone = label(home, seen.verdict.id, False, image=recompressed(1), reason=f"Just {WORDS}")
    undo_label(home, undone.label_id, "a")
    label(home, seen.verdict.id, True, reason=WORDS)
    barred = quarantine(home, QuarantineRequest(id=seen.verdict.id, reason=WORDS))
    home.quarantines.release(barred.quarantine_id, "a")
    marks = WORDS, WORDS.lower(), "post-17", seen.meme.picture.digest, seen.meme.text_digest, seen.meme.key
    assert str(home.settings.home / "memesift.db-wal") in traces(home, *marks)
    assert query(home, "SELECT id FROM trigrams_data WHERE instr(block, CAST('jam' AS BLOB))")

    before, would = blobs(home), forget("--ref", "post-17", "--dry-run")
    assert (blobs(home), refs(home)) == (before, {"post-17", "other"})
    found = {"memes": 3, "posts": 2, "labels": 2, "versions": [], "picture_stays_for": []}
    assert would == found | {"scrubbed": False, "dry_run": True}
    assert forget("--ref", "post-17") == found | {"scrubbed": True, "dry_run": False}
    assert traces(home, *marks) == []
    assert query(home, "SELECT id FROM trigrams_data WHERE instr(block, CAST('jam' AS BLOB))") == []
    assert blobs(home) == others
    assert told(home) == [("other", "labelled", "block")]
    assert query(home, "PRAGMA foreign_key_check") == []


@pytest.mark.embedded
def test_bytes_that_an_earlier_release_left_in_free_pages_go_too(home):
    verdict = post(home, 1, text=WORDS)
    with closing(sqlite3.connect(home.settings.home / "memesift.db")) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE moved AS SELECT text FROM memes; DROP TABLE moved"
        )
    forget(verdict)
    assert traces(home, WORDS) == []


def test_files_that_other_memes_share_stay_until_those_are_forgotten(home):
    doomed = post_with_features(home, 1, decision="block", text=WORDS)
    same_picture = post_with_features(home, 1, decision="block", text="other words")
    same_words = post_with_features(home, 2, decision="block", text=WORDS)
    before = blobs(home)
    assert f"memesift data forget {same_picture.meme.key}" in run("data", "forget", doomed.verdict.id).ok()
    assert blobs(home) == before
    assert forget(same_picture.meme.key, "--id", same_words.verdict.id.upper())["posts"] == 2
    assert blobs(home) == set()


def test_other_posts_of_the_meme_are_still_told_what_they_are_owed(home):
    for seed in (1, 2):
        post(home, seed, decision="review", ref=f"mine {seed}")
        post(home, seed, decision="review", ref=f"theirs {seed}")
    label(home, home.verdicts.find(None, "mine 1").verdict.id, True, reason=WORDS)
    forget("--ref", "mine 1", "--ref", "mine 2")
    assert traces(home, WORDS, "mine 1", "mine 2") == []
    assert told(home) == [("theirs 1", "labelled", "block"), ("theirs 2", "expired", None)]


def test_the_versions_that_trained_on_it_are_listed_and_the_next_turn_makes_one_without_it(weak):
    taught, judged = (next(e for e in weak.versions.examples("1") if e.split == split) for split in ("train", "val"))
    assert forget(judged.meme.key)["versions"] == []
    assert run("retrain", "--json").json()["version"] is None
    assert forget(taught.meme.key)["versions"] == ["1"]
    assert traces(weak, taught.meme.picture.digest) == []
    assert run("retrain", "--json").json()["version"] == "2"
    assert len(weak.versions.examples("2")) == 16 + 60 - 2
    with pytest.raises(HomeError, match="forgotten while it trained"):
        weak.versions.add(weak.versions.get().model_copy(update={"version": "3"}), "", [Example(taught.meme, True)])


def test_every_feature_that_a_real_model_makes_of_it_goes(weak):
    long = " ".join(memes.caption(seed) for seed in range(12))
    strip = memes.encoded(memes.drawing(900, (64, 900)))
    meme, before = decode_meme(Submission(image=strip, text=long)), blobs(weak)
    scorer = Scorer.from_home(weak, cache=MemoryCache(weak.features, write_through=True))
    scorer.score([meme, cutout(meme, 0.5, seed=0)])
    assert len(blobs(weak) - before) > 6
    forget(post(weak, 900, image=strip, text=long))
    assert blobs(weak) == before


def test_nothing_is_erased_if_one_name_is_unknown_or_in_quarantine(home):
    fine, barred = post(home, 1, ref="fine"), post(home, 2, ref="barred")
    quarantine(home, QuarantineRequest(id=barred))
    for other, message in (
        ([barred], "in quarantine"),
        (["--ref", "\udcff"], "No verdict has the ref"),
        ([""], "No ver"),
    ):
        ran = run("data", "forget", fine, *other)
        assert (ran.code, message in ran.stderr) == (1, True)
    assert run("data", "forget").code == 2
    assert refs(home) == {"fine", "barred"}


@pytest.mark.embedded
def test_a_reader_that_keeps_the_log_is_owned_up_to_and_tidying_finishes(home, monkeypatch):
    monkeypatch.setattr("memesift.store.space._WAIT_FOR_READERS", 1)
    verdict = post(home, 1, text=WORDS)
    with closing(sqlite3.connect(home.settings.home / "memesift.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM memes").fetchall()
        assert not forget(verdict)["scrubbed"]
        assert traces(home, WORDS)
    run("data", "tidy", "--rewrite").ok()
    assert traces(home, WORDS) == []


@pytest.mark.embedded
def test_a_large_database_is_not_rewritten_unasked(home, monkeypatch, caplog):
    monkeypatch.setattr("memesift.operations.erasing._REWRITTEN_UP_TO", 0)
    assert not forget(post(home, 1, text=WORDS))["scrubbed"]
    assert "tidy --rewrite" in caplog.text
    assert traces(home, WORDS) == []


def test_an_erased_labels_id_is_not_given_again_and_a_late_label_is_refused(home):
    verdict = post(home, 1)
    first, subject = label(home, verdict, True), subject_of(home, LabelRequest(id=verdict, hateful=True))
    forget(verdict)
    with pytest.raises(NotFoundError):
        home.reviews.answer(NewLabel(subject.meme, True, "a", "moderator", verdict=verdict), subject, None)
    assert label(home, post(home, 2), True).label_id > first.label_id


def test_the_audit_log_says_who_did_what_and_holds_no_meme(weak, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "operator")
    start = len(run("data", "audit-log", "--json").json())
    verdict = post(weak, 900, text=WORDS, ref="post-17")
    given = label(weak, verdict, True, who="a\nb", reason=WORDS)
    undo_label(weak, given.label_id, "c")
    import_labels(tmp_path / "more.jsonl", [901, 902])
    run("models", "rollback").ok()
    run("models", "promote", "1").ok()
    forget("--ref", "post-17")
    entries = run("data", "audit-log", "--json").json()[start:]
    said = {"hateful": True, "source": "moderator", "scope": "meme"}
    assert [(entry["action"], entry["details"]) for entry in entries] == [
        ("label.given", {"label": 1, "verdict": verdict, "who": "a\nb"} | said),
        ("label.undone", {"label": 1, "who": "c"}),
        ("labels.imported", {"count": 2, "first": 2, "last": 3, "who": "operator"}),
        ("version.rolled_back", {"version": "starter", "before": "1"}),
        ("version.promoted", {"version": "1", "before": "starter"}),
        ("meme.forgotten", {"verdicts": [verdict], "labels": [1], "memes": 1, "posts": 1, "versions": []}),
    ]
    assert {entry["actor"] for entry in entries} == {"operator"}
    assert WORDS not in json.dumps(entries)
    assert len(run("data", "audit-log", "--action", "label.given").ok().splitlines()) == 1


def test_a_change_that_cannot_be_audited_is_not_made(home):
    verdict = post(home, 1, ref="here", decision="block")
    query(home, "DROP TABLE audit_log")
    with pytest.raises(HomeError):
        label(home, verdict, True)
    assert run("data", "forget", verdict).code == 1
    assert (home.labels.standing(), refs(home), len(blobs(home))) == ([], {"here"}, 2)
