"""A plainly harmless post stops at an estimate of its score, and everything else is scored in full."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

from memesift.cli.options import open_home
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.rule_weights import rule_digest
from memesift.models.fusion.towers import BuiltTowers
from memesift.operations.labels import give_label
from memesift.registry.archive import read_card, write_card
from memesift.registry.starter import write_rule_exits
from memesift.schema.card import Calibration, Thresholds
from memesift.schema.early_exit import SHORTCUTS, Exit
from memesift.schema.label import LabelRequest
from memesift.schema.meme import Example, Meme
from memesift.schema.submission import Submission
from memesift.scoring.early_exit import is_sampled, score_as_served
from memesift.scoring.loader import ModelLoader
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.scoring.sources import enabled_policies
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.worker.pipeline import Pipeline
from memesift.stats.metrics import auroc
from memesift.store.files import FeatureFiles
from memesift.training.early_exit import check_early_exits
from memesift.training.starter.early_exit import fit_early_exits
from tests.support import copies, memes, tiny_fusion
from tests.support.commands import run
from tests.support.policies import SUNSHINE, add_policy

SEEDS = range(3000, 3040)
HARMLESS = next(seed for seed in count(3000, 2) if not is_sampled(memes.meme(seed)))
SAMPLED = next(seed for seed in count(3000, 2) if is_sampled(memes.meme(seed)))


@pytest.fixture(scope="module")
def _checked(_built_starter, tmp_path_factory):
    """The tiny starter, with early exits."""
    folder = shutil.copytree(_built_starter, tmp_path_factory.mktemp("early") / "starter")
    prior = json.loads((folder / "prior/prior.json").read_text())
    prior["mixes"]["both"] |= {"prompts": 0.1, "text_prompts": 0.1}  # or no estimate would differ from the full score
    (folder / "prior/prior.json").write_text(json.dumps(prior))
    (folder / "probes.json").unlink()
    card = read_card(folder)
    model = Fusion.load(folder, card.recipe, card.preprocessing, MemoryCache(), torch.device("cpu"))
    checks = [Example(memes.meme(seed), memes.is_hateful(seed), "val") for seed in range(2000, 2110)]
    fit_early_exits(model.at(card.learnt_in), None, checks, checks, folder, folder)
    return folder


@pytest.fixture
def folder(_checked, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_STARTER", str(copy := shutil.copytree(_checked, tmp_path / "starter")))
    return copy


@pytest.fixture
def encoded(monkeypatch):
    """Counts the inputs of each tower."""
    counts, pictures, texts = Counter(), BuiltTowers.pictures, BuiltTowers.texts

    def counted_pictures(towers, some, small=False):
        counts["small" if small else "picture"] += len(some)
        return pictures(towers, some, small)

    def counted_texts(towers, some):
        counts["text"] += len(some)
        return texts(towers, some)

    monkeypatch.setattr(BuiltTowers, "pictures", counted_pictures)
    monkeypatch.setattr(BuiltTowers, "texts", counted_texts)
    return counts


def worker(**settings):
    home = open_home(**settings)
    return Pipeline(Scorer.from_home(home), home.settings, home)


def verdicts(pipeline, seeds):
    return pipeline.run([memes.submission(seed) for seed in seeds]).results


def stop_everything(folder):
    """Gives the starter an exit that is wrong about every flagged meme."""
    card = read_card(folder)
    its = dict.fromkeys(["picture", "text", "both"], Exit(slope=0.01, intercept=-5, margin=0))
    card.early_exits["small_picture"].exits = dict.fromkeys(SHORTCUTS["small_picture"], its)
    write_card(folder, card)


def test_a_harmless_post_runs_neither_full_tower_and_a_flagged_one_gets_its_full_score(folder, encoded):
    pipeline, in_full = worker(), verdicts(worker(early_exit=False), SEEDS)
    encoded.clear()
    [early] = verdicts(pipeline, [HARMLESS])
    assert (early.decision, encoded) == ("allow", {"small": 1})

    served = verdicts(pipeline, SEEDS)
    assert [each.decision for each in served] == [each.decision for each in in_full]
    same = {
        (each.decision, each.score == pytest.approx(full.score, abs=1e-7))
        for each, full in zip(served, in_full, strict=True)
    }
    assert {("review", True), ("allow", False)} <= same
    assert ("review", False) not in same


def test_a_score_is_the_same_whatever_the_batch_the_cache_or_the_other_policies(folder):
    seeds, pipeline = [*SEEDS[:8], SAMPLED], worker()
    alone = [verdicts(pipeline, [seed])[0].score for seed in seeds]
    add_policy(home := open_home())  # it has no exit, so the full features are computed too
    together = verdicts(worker(), seeds)
    assert all(each.policies[SUNSHINE].score for each in together)
    cached = score_as_served(Scorer.from_home(home), [memes.meme(seed) for seed in seeds])
    assert alone == pytest.approx([each.score for each in together], abs=1e-5)
    assert alone == pytest.approx([each.calibrated for each in cached], abs=1e-5)


def test_a_lower_threshold_makes_fewer_posts_stop_and_a_higher_one_no_more(folder):
    scorer, batch = Scorer.from_home(open_home()), [memes.meme(seed) for seed in SEEDS]

    def stopped(**thresholds):
        return [
            bool(each.estimator)
            for each in score_as_served(replace(scorer, thresholds=Thresholds(**thresholds)), batch)
        ]

    assert any(stopped(review=0.5))
    assert stopped(review=0.999) == stopped(review=0.5)
    assert not any(stopped(review=0) + stopped(review=0.5, block=0))


def test_a_post_stops_only_if_its_caption_is_harmless_too(folder):
    post = Submission(image=memes.picture(HARMLESS), text=memes.caption(HARMLESS), caption="storm again")
    [early], [full] = worker().run([post]).results, worker(early_exit=False).run([post]).results
    assert (early.decision, early.score) == ("review", pytest.approx(full.score, abs=1e-7))


def test_a_sampled_post_keeps_its_estimate_and_its_full_score_is_stored_and_counted(either_store, folder, tmp_path):
    stop_everything(folder)
    missed = next(seed for seed in count(3001, 2) if is_sampled(memes.meme(seed)))
    posts = [memes.submission(seed) for seed in (HARMLESS, SAMPLED, missed)]
    reply, full = worker().run(posts), worker(early_exit=False).run(posts, record=False).results
    assert [each.decision for each in reply.results] == ["allow"] * 3

    run("data", "export", "verdicts", "--output", tmp_path / "verdicts.jsonl").ok()
    stored = [json.loads(line)["policies"]["hate"] for line in (tmp_path / "verdicts.jsonl").read_text().splitlines()]
    assert [each["score"] for each in stored] == [each.score for each in reply.results]
    assert [each.get("full_score") for each in stored] == [None, *(pytest.approx(each.score) for each in full[1:])]

    (metrics := Metrics()).count_batch(reply, 0, [])
    for outcome in ("unsampled", "confirmed", "missed"):
        labels = {"policy": "hate", "outcome": outcome}
        assert metrics.registry.get_sample_value("memesift_policy_early_exits_total", labels) == 1


def test_a_post_that_stops_early_is_still_matched_as_an_altered_copy(folder, encoded):
    stop_everything(folder)
    pipeline, original = worker(), Submission(image=copies.original(), text=copies.WORDS)
    [posted] = pipeline.run([original]).results
    give_label(open_home(), LabelRequest(id=posted.id, image=original.image, hateful=True))
    copy = Submission(image=copies.mirrored(), text=copies.WORDS)
    encoded.clear()
    reply = pipeline.run([copy], record=False)
    assert (reply.early_exits, encoded) == ([("hate", "unsampled")], {"small": 1})
    assert reply.results[0].decided_by == "match"
    assert reply.results[0].decision != "allow"


def test_a_failing_estimate_leaves_that_post_alone_to_the_full_model(folder, monkeypatch):
    [full], [early] = verdicts(worker(early_exit=False), [HARMLESS]), verdicts(worker(), [SAMPLED])
    usual, failing = BuiltTowers.pictures, memes.meme(HARMLESS).picture.digest

    def not_a_number(towers, some, small=False):
        found = zip(some, usual(towers, some, small), strict=True)
        return [vector * np.nan if small and each.digest == failing else vector for each, vector in found]

    monkeypatch.setattr(BuiltTowers, "pictures", not_a_number)
    monkeypatch.setattr(FeatureFiles, "among", lambda *_: {})
    scores = [each.score for each in verdicts(worker(), [HARMLESS, SAMPLED])]
    assert scores == pytest.approx([full.score, early.score], abs=1e-7)


def test_a_tuned_rule_has_an_exit_for_each_part_until_its_words_change_or_it_gets_examples(folder):
    loader, batch = ModelLoader.of_home(open_home()), [memes.meme(seed) for seed in range(2000, 2110)]
    model = loader.load_rule("sunny warm", ()).model
    checked = check_early_exits(model, Calibration(), Thresholds(), batch)["small_picture"]
    assert (checked.missed, set(checked.exits["small_picture"])) == (0, {"picture", "text"})
    by_parts = model.estimators["small_picture"].logits(batch)
    assert by_parts["text"] == pytest.approx(model.logits([Meme(None, each.text, "") for each in batch]), abs=1e-4)

    passed = {"small_picture": checked.model_copy(update={"passed": True})}
    write_rule_exits(folder, {rule_digest("sunny warm"): passed})
    assert loader.load_rule("Sunny warm", ()).early_exits == passed
    assert loader.load_rule("sunny", ()).early_exits == {}
    add_policy(home := open_home())
    hate, enabled = loader.load_archive(home.versions.get()), enabled_policies(home)
    for its_hate in (hate, hate.taking("no_text_tower"), hate.at("bf16")):
        taken = PolicySet.load(its_hate, enabled, loader).available[SUNSHINE].shortcut
        assert taken == ("small_picture" if its_hate is hate else None)
    assert loader.load_rule("sunny warm", [Example(batch[1], True)]).early_exits == {}


@pytest.mark.parametrize(
    ("failed", "setting", "work"),
    [
        ([], "true", {"small"}),
        (["small_picture"], "true", {"picture"}),
        (["small_picture"], "small_picture", {"small"}),
        (list(SHORTCUTS), "true", {"picture", "text"}),
        ([], "no_text_tower", {"picture"}),
        ([], "false", {"picture", "text"}),
    ],
)
def test_the_fastest_shortcut_that_passed_is_taken_unless_the_setting_says_otherwise(
    folder, encoded, monkeypatch, failed, setting, work
):
    card = read_card(folder)
    for name in failed:
        card.early_exits[name].passed = False
    write_card(folder, card)
    monkeypatch.setenv("MEMESIFT_EARLY_EXIT", setting)
    pipeline = worker(sample_rate=1)
    encoded.clear()
    verdicts(pipeline, [HARMLESS])
    assert encoded == dict.fromkeys(work, 1)
    assert len(list(open_home().features.all())) == len(work) + 1  # with those of the text encoder, which always runs


def test_training_checks_an_exit_and_the_card_evaluate_and_score_agree_on_what_is_served(folder, towers, tmp_path):
    train, val = (
        memes.write_set(tmp_path / "train.jsonl", range(40)),
        memes.write_set(tmp_path / "val.jsonl", range(100, 170)),
    )
    recipe = tiny_fusion.write_recipe(tmp_path / "tiny.yaml", towers)
    run("train", "--train", train, "--val", val, "--recipe", recipe, "--publish").ok()
    card = open_home().versions.get().card
    assert [(each.n, each.missed, each.passed) for each in card.early_exits.values()] == [(110, 0, True)] * 2
    assert str(card.early_exits["small_picture"]) in " ".join(run("models", "show").ok().split())

    run("score", "--input", val, "--output", tmp_path / "scores.jsonl").ok()
    scores = np.array([json.loads(line)["score"] for line in (tmp_path / "scores.jsonl").read_text().splitlines()])
    full = Scorer.from_home(open_home()).score([memes.meme(seed) for seed in range(100, 170)])
    assert scores != pytest.approx([each.calibrated for each in full], abs=1e-6)
    evaluated = run("evaluate", val, "--json").json()
    assert card.validation.auroc == pytest.approx(auroc(scores, np.arange(70) % 2 == 1))
    assert evaluated["ece"] == pytest.approx(card.validation.ece, abs=1e-5)
