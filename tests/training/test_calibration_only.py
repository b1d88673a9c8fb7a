"""A pretrained classifier, from `train` to the worker."""

import json

import pytest

from memesift.schema.meme import Meme
from memesift.schema.submission import Submission
from memesift.scoring.explainer import Explainer
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.training import calibration_only
from tests.support import memes, tiny_classifier
from tests.support.commands import import_labels, run


@pytest.fixture(scope="module")
def text_classifier(tmp_path_factory):
    return tiny_classifier.save_text_classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture
def add(data, text_classifier, tmp_path):
    def add(*arguments, classifier=text_classifier, val=data / "val.jsonl", **recipe):
        path = tiny_classifier.write_recipe(tmp_path / "mine.yaml", classifier, **recipe)
        return run("train", "--recipe", path, "--val", val, "--publish", "--json", *arguments)

    return add


def test_with_only_validation_memes_a_classifier_is_calibrated_published_and_evaluated(add, data, text_classifier):
    card = add().json()["card"]
    assert (card["validation"]["auroc"], card["held_out"]["n"], card["fidelity"]) == (1, 12, {})
    assert "It was calibrated on its validation memes" in run("models", "show").ok()
    assert run("evaluate", data / "train.jsonl", "--json").json()["auroc"] == 1
    scored = [run("score", "--text", text, "--json").json() for text in ("a Storm again", "a sunny picnic")]
    assert [(each["model_version"], each["hateful"]) for each in scored] == [("1", True), ("1", False)]
    assert run("models", "fetch", "--json").json() == {str(text_classifier): str(text_classifier)}
    assert run("models", "repeat", "1", "--json").json()["card"]["calibration"] == pytest.approx(card["calibration"])


def test_training_files_calibrate_it_and_add_no_language(add, data):
    card = add("--train", data / "train.jsonl", languages="de").json()["card"]
    assert [(each["split"], each["memes"]) for each in card["counts"]] == [("holdout", 40), ("val", 12)]
    assert (card["held_out"]["n"], card["languages"], len(card["notes"])) == (40, ["de"], 1)


def test_other_kinds_still_need_training_files(data):
    ran = run("train", "--val", data / "val.jsonl")
    assert (ran.code, "--train" in ran.stderr) == (2, True)


def test_labels_that_point_the_wrong_way_get_a_warning(add, monkeypatch):
    warnings = []
    monkeypatch.setattr(calibration_only.log, "warning", warnings.append)
    assert add(hateful_labels="fine").json()["card"]["validation"]["auroc"] == 0
    assert ["scores the harmless memes higher" in each for each in warnings] == [True]


def test_data_that_it_cannot_judge_is_refused_and_not_stored(add, home, tmp_path):
    rows = map(json.loads, memes.write_set(val := tmp_path / "val.jsonl", range(6)).read_text().splitlines())
    val.write_text("\n".join(json.dumps(row | {"text": ""}) for row in rows))
    ran = add(val=val)
    assert (ran.code, "It can judge 0 of the 6" in ran.stderr, home.pictures.all()) == (1, True, [])


def test_the_worker_sends_a_meme_without_words_to_review_and_reads_a_caption(add, home):
    add().ok()
    picture = memes.picture(300)
    items = [memes.submission(300), Submission(image=picture)]
    items += [Submission(image=picture, caption=caption) for caption in ("a sunny picnic", "hail again")]
    verdicts = Pipeline(Scorer.from_home(home), home.settings, home).run(items).results
    assert [each.hateful for each in verdicts] == [False, False, False, True]
    assert [each.decision for each in verdicts[:3]] == ["allow", "review", "allow"]
    assert verdicts[1].score == pytest.approx(0)
    assert (verdicts[1].warnings, verdicts[1].is_unjudged) == (["no_text", "missing_input"], True)


def test_an_image_classifier_sends_a_meme_without_a_picture_to_review(add, tmp_path):
    add(classifier=tiny_classifier.save_untrained(tmp_path / "vit", "vit")).ok()
    verdict = run("score", "--text", "a sunny picnic", "--json").json()
    assert (verdict["decision"], verdict["hateful"]) == ("review", False)


def test_why_shows_similar_texts_and_no_score_for_the_picture(add, home, tmp_path):
    add().ok()
    import_labels(tmp_path / "labels.jsonl", range(300, 316))
    explain = Explainer(Scorer.from_home(home), home.labels, home.features).explain
    why = explain(meme := memes.meme(1))
    assert (why.picture_alone, why.text_alone > 0.5) == (None, True)
    assert why.precedents[0].text.split()[-1] == meme.text.split()[-1]
    assert explain(Meme(meme.picture, "", "")).precedents == []


@pytest.mark.parametrize("architecture", ["bert", "vit"])
def test_forgetting_a_meme_erases_its_cached_features(add, home, architecture, tmp_path):
    add(classifier=tiny_classifier.save_untrained(tmp_path / "network", architecture)).ok()
    scorer, sent = (
        Scorer.from_home(home, cache=home.features),
        Submission(image=memes.picture(300), text="hail " * 99 + "me"),
    )
    before = len(home.features.all())
    [verdict] = Pipeline(scorer, home.settings, home).run([sent]).results
    assert len(home.features.all()) > before
    run("data", "forget", verdict.id).ok()
    assert len(home.features.all()) == before


def test_retrain_says_that_a_classifier_cannot_learn(add, tmp_path):
    add().ok()
    import_labels(tmp_path / "labels.jsonl", range(300, 310))
    turn = run("retrain", "--json").json()
    assert (turn["outcome"], "cannot learn from labels" in turn["reason"]) == ("skipped", True)
