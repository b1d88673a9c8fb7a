import json
import subprocess
import sys

import numpy as np
import pytest

from memesift.inputs.pictures import GREY
from memesift.operations.versions import promote
from memesift.registry.model_store import add_version
from memesift.training import retrain as retraining
from memesift.training.augment import cutout
from tests.support import memes
from tests.support.commands import run
from tests.support.traffic import sighting


def log_candidates(home, seeds, flipped=False):
    home.traffic.record([sighting(seed, memes.is_hateful(seed) != flipped, text=memes.caption(seed)) for seed in seeds])


def retrain(*arguments):
    return run("retrain", *arguments, "--json").json()


def test_candidates_and_the_pool_are_added_once_and_learnt_under_a_cutout(trained, data):
    log_candidates(trained, [300, 301])
    trained.traffic.record(
        [sighting(101, True, text="a validation picture"), sighting(1, False, text=memes.caption(1))]
    )
    turn = retrain("--pool", data / "pool.jsonl")
    assert (turn["outcome"], turn["version"], trained.versions.live()) == ("promoted", "2", "2")
    assert turn["selection"] == {
        "labels": 0,
        "candidates": 3,
        "pool": 6,
        "pool_confident": 6,
        "left_out": 1,
        "hateful": 4,
        "not_hateful": 4,
    }
    examples, card = trained.versions.examples("2"), trained.versions.get().card
    assert examples[:52] == trained.versions.examples("1")
    assert [(each.split, each.source) for each in examples[52:]] == [("train", "candidate")] * 2 + [
        ("train", "pool")
    ] * 6
    assert (card.parent, card.encoder) == ("1", trained.versions.get("1").card.encoder)
    for each in examples[52:]:
        assert trained.features.get(f"{card.encoder}/{cutout(each.meme, 0.5, 0).picture.digest}") is not None

    assert "nothing to add" in retrain("--pool", data / "pool.jsonl")["reason"]
    trained.traffic.record([sighting(303, True, version="2")])
    run("models", "rollback").ok()
    turn = retrain("--pool", data / "pool.jsonl")
    assert (turn["outcome"], turn["reason"]) == ("skipped", "Version 2 was already trained on exactly this data.")


def test_a_challenger_that_is_worse_is_listed_but_not_published(trained):
    log_candidates(trained, range(300, 400), flipped=True)
    turn = retrain()
    assert (turn["outcome"], turn["version"], trained.versions.live()) == ("rejected", "2", "1")
    assert trained.versions.get("2").reason == turn["reason"]
    assert "fell from 1.0000" in turn["reason"]


def test_a_dry_run_adds_no_version(trained):
    log_candidates(trained, [300, 301])
    assert "2 new pseudo-labels" in retrain("--dry-run")["reason"]
    assert len(trained.versions.all()) == 1


def test_it_does_not_override_a_promotion_made_while_it_trained(trained, tmp_path, monkeypatch):
    (tmp_path / "files").mkdir()
    add_version(
        trained, tmp_path / "files", trained.versions.get().card, trained.versions.examples("1"), "", live=False
    )
    admit = retraining.admit
    monkeypatch.setattr(retraining, "admit", lambda *arguments: promote(trained, "2") and admit(*arguments))
    log_candidates(trained, [300, 301])
    assert (retrain()["outcome"], trained.versions.live()) == ("rejected", "2")


def test_only_one_runs_at_a_time(trained):
    with trained.lock("retrain"):
        assert "Another retrain is running" in run("retrain").stderr


def test_every_repeats_and_picks_up_new_candidates(trained):
    command = [sys.executable, "-m", "memesift", "retrain", "--every", "1s", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            outcomes = (json.loads(line)["outcome"] for line in process.stdout)
            assert next(outcomes) == "skipped"
            log_candidates(trained, [300, 301])
            assert next(outcome for outcome in outcomes if outcome != "skipped") == "promoted"
        finally:
            process.kill()


@pytest.mark.parametrize(("size", "side"), [((96, 80), 40), ((1, 50), 1)])
def test_cutout_greys_one_square_of_a_copy(size, side):
    meme = memes.decode_meme(memes.Submission(image=memes.encoded(memes.drawing(1, size)), text="hi"))
    cut = cutout(meme, 0.5, seed=0)
    changed = (np.asarray(cut.picture.pixels()) != np.asarray(meme.picture.pixels())).any(axis=2)
    assert changed.sum() == side**2
    assert (np.asarray(cut.picture.pixels())[changed] == GREY).all()
    assert len({meme.picture.digest, cut.picture.digest, cutout(meme, 0.5, seed=1).picture.digest}) == 3
