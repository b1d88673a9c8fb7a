import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.operations.labels import subject_of, undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import request_review
from memesift.review import labels
from memesift.schema.errors import HomeError, NotFoundError
from memesift.schema.label import LabelRequest
from memesift.schema.meme import Example
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.store.labels import NewLabel
from memesift.training.augment import cutout
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.homes import blobs, post_with_features, query, refs, traces
from tests.support.traffic import asked, label, post, recompressed, scored_meme, standing, told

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
    home.review_queue.release(home.review_queue.ask("a").review, "a", skip=True)
    request_review(home, ReviewRequest(id=seen.verdict.id, context=f"It says {WORDS}", image=recompressed(1)))
    undone = label(home, seen.verdict.id, False, image=recompressed(1), reason=f"Just {WORDS}")
    undo_label(home, undone.label_id, "a")
    label(home, seen.verdict.id, True, reason=WORDS)
    barred = quarantine(home, QuarantineRequest(id=seen.verdict.id, reason=WORDS))
    home.quarantines.release(barred.quarantine_id, "a")
    marks = WORDS, WORDS.lower(), "post-17", seen.meme.picture.digest, seen.meme.text_digest, seen.meme.key
    told(home)
    label(home, home.verdicts.find(None, "other").verdict.id, False)
    assert str(home.settings.home / "memesift.db-wal") in traces(home, *marks)
    assert query(home, "SELECT id FROM trigrams_data WHERE instr(block, CAST('jam' AS BLOB))")

    before, would = blobs(home), forget("--ref", "post-17", "--dry-run")
    assert (blobs(home), refs(home)) == (before, {"post-17", "other"})
    found = {"memes": 3, "posts": 2, "labels": 2, "versions": [], "picture_stays_for": [], "stays": []}
    found |= {"blocks_lifted": 1, "events_owed": 0, "policy_examples": {}}
    assert would == found | {"scrubbed": False, "dry_run": True}
    assert forget("--ref", "post-17") == found | {"scrubbed": True, "dry_run": False}
    assert traces(home, *marks) == []
    assert query(home, "SELECT id FROM trigrams_data WHERE instr(block, CAST('jam' AS BLOB))") == []
    assert blobs(home) == others
    assert told(home) == [("other", "labelled", "allow")]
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


def test_with_copies_every_post_goes_and_each_held_one_is_still_told_what_it_is_owed(home):
    for seed in (1, 2):
        post(home, seed, decision="review" if seed == 2 else "allow", ref=f"mine {seed}")
        post(home, seed, decision="review", ref=f"theirs {seed}", image=recompressed(seed))
    label(home, home.verdicts.find(None, "mine 1").verdict.id, True, reason=WORDS)
    assert forget("--ref", "mine 1", "--ref", "mine 2", "--copies")["events_owed"] == 3
    assert (traces(home, WORDS, "mine 1"), refs(home), blobs(home)) == ([], set(), set())
    assert told(home) == [("mine 2", "expired", None), ("theirs 1", "labelled", "block"), ("theirs 2", "expired", None)]


@pytest.mark.parametrize(("text", "reason"), [("", "posts"), (WORDS, "label")])
def test_forgetting_one_post_leaves_the_others_blocked_and_the_last_takes_the_meme(home, text, reason):
    mine, theirs = post(home, 1, text="", ref="mine"), post(home, 1, text=text, ref="theirs")
    label(home, mine, True, reason="rule 4", image=memes.picture(1))
    key = home.verdicts.find(mine, None).meme.key
    assert f"The meme {key} stays" in run("data", "forget", "--ref", "mine", "--dry-run").ok()
    found = forget("--ref", "mine")
    assert (found["posts"], found["memes"], found["labels"]) == (1, 0, 0)
    assert found["stays"] == [{"meme": key, "reason": reason}]
    assert (standing(home, theirs), refs(home), traces(home, "mine")) == (True, {"theirs"}, [])
    [event] = home.events.claim(10)
    assert json.loads(event.body)["data"]["label"]["reason"] == "rule 4"
    last = forget("--ref", "theirs")
    assert (last["memes"], last["blocks_lifted"]) == (1, reason == "posts")
    assert bool(blobs(home)) == (reason == "label")


def test_a_forgotten_post_that_was_held_gets_an_event_and_its_copy_is_still_asked_about(home):
    post(home, 1, decision="review", ref="mine")
    copy = post(home, 1, decision="review", ref="theirs", image=recompressed(1))
    assert [each["reason"] for each in forget("--ref", "mine")["stays"]] == ["question"]
    assert (told(home), [each.id for each in asked(home)]) == ([("mine", "expired", None)], [copy])


def test_forgetting_a_sender_takes_their_posts_and_lifts_no_imported_block(home, tmp_path):
    import_labels(tmp_path / "in.jsonl", [1])
    for seed, sender in [(1, "me"), (2, "me"), (3, "me"), (3, "you")]:
        seen = scored_meme(seed, text=memes.caption(seed), ref=f"{sender} {seed}")
        home.traffic.record([replace(seen, submission=seen.submission.model_copy(update={"sender": sender}))])
    found = forget("--sender", "me")
    assert (found["posts"], found["memes"], refs(home), len(home.labels.standing())) == (3, 1, {"you 3"}, 1)
    assert sorted(each["reason"] for each in found["stays"]) == ["imported", "posts"]


@pytest.mark.embedded
@pytest.mark.parametrize("step", ["operations.erasure.steps.delete_memes", "operations.erasure.commands._scrub"])
def test_a_killed_forget_is_finished_by_running_it_again(home, monkeypatch, step):
    label(home, post(home, 1, text=WORDS, ref="post-17"), True, image=memes.picture(1))
    with monkeypatch.context() as killed:
        killed.setattr(f"memesift.{step}", lambda *_, **__: sys.exit(137))
        assert run("data", "forget", "--ref", "post-17").code == 137
    assert traces(home, WORDS)
    found = forget("--ref", "post-17")
    assert (found["posts"], found["scrubbed"], traces(home, WORDS, "post-17"), blobs(home)) == (1, True, [], set())
    assert run("data", "forget", "--ref", "post-17").code == 1


def test_an_undo_that_races_a_forget_is_not_found(home, monkeypatch):
    verdict = post(home, 1)
    given, writing = label(home, verdict, True), labels.writing
    monkeypatch.setattr(labels, "writing", lambda engine: forget(verdict) and writing(engine))
    with pytest.raises(NotFoundError):
        undo_label(home, given.label_id, "a")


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
    monkeypatch.setattr("memesift.store.maintenance._WAIT_FOR_READERS", 1)
    verdict = post(home, 1, text=WORDS)
    with closing(sqlite3.connect(home.settings.home / "memesift.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM memes").fetchall()
        assert not forget(verdict)["scrubbed"]
        assert traces(home, WORDS)
    run("data", "tidy", "--rewrite").ok()
    assert traces(home, WORDS) == []


@pytest.mark.embedded
def test_a_large_database_is_not_rewritten_unasked(home, monkeypatch, caplog):
    monkeypatch.setattr("memesift.operations.erasure.commands._REWRITTEN_UP_TO", 0)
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
    said = {"policy": "hate", "violates": True, "hateful": True, "source": "moderator", "scope": "meme"}
    assert [(entry["action"], entry["details"]) for entry in entries] == [
        ("label.given", {"label": 1, "verdict": verdict, "who": "a\nb"} | said),
        ("label.undone", {"label": 1, "who": "c"}),
        ("labels.imported", {"count": 2, "first": 2, "last": 3, "who": "operator", "policy": "hate"}),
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
