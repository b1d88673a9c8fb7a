import json
from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from scipy.special import expit

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.models.classifier.model import Classifier
from memesift.models.classifier.recipe import ClassifierRecipe
from memesift.schema.errors import ModelError, TooLargeError
from memesift.schema.meme import PREPROCESSING, Meme
from memesift.schema.submission import Submission
from tests.support import memes
from tests.support.tiny_classifier import LABELS, save_text_classifier, save_untrained

TEXT = Meme(None, "the cat sees a storm", "")


def classifier(folder, labels=LABELS[1:], **more):
    recipe = ClassifierRecipe(name="tiny", classifier={"name": str(folder)}, hateful_labels=labels, **more)
    return Classifier(recipe, PREPROCESSING, MemoryCache(), torch.device("cpu"))


def by_transformers(task, folder, given, **options):
    found = transformers.pipeline(task, str(folder), device="cpu")(given, top_k=None, **options)
    return {each["label"]: each["score"] for each in found}


@pytest.mark.parametrize("architecture", ["bert", "roberta", "gpt2"])
def test_a_text_gets_the_summed_probability_that_transformers_gives_the_hateful_labels(architecture, tmp_path):
    model = classifier(save_untrained(tmp_path, architecture))
    expected = by_transformers("text-classification", tmp_path, TEXT.text)
    logits = model.logits([Meme(None, "hail " * 100, ""), TEXT, memes.meme(1)])
    assert expit(logits[1]) == pytest.approx(expected["storm"] + expected["hail"], abs=1e-5)


@pytest.mark.parametrize("architecture", ["vit", "resnet"])
def test_a_picture_gets_the_probability_that_transformers_gives_whatever_its_text(architecture, tmp_path):
    model, meme = classifier(save_untrained(tmp_path, architecture), "hail"), memes.meme(1)
    expected = by_transformers("image-classification", tmp_path, meme.picture.pixels())["hail"]
    assert expit(model.logits([meme, replace(meme, text="")])) == pytest.approx([expected] * 2, abs=1e-5)
    assert [each.shape for each in model.features(meme).values()] == [(len(LABELS) + 16,)]


@pytest.mark.parametrize(
    ("config", "recipe"), [({"problem_type": "multi_label_classification"}, {}), ({}, {"multi_label": True})]
)
def test_of_independent_labels_the_likeliest_hateful_one_counts(config, recipe, tmp_path):
    model = classifier(save_untrained(tmp_path, "bert", **config), LABELS, **recipe)
    expected = by_transformers("text-classification", tmp_path, TEXT.text, function_to_apply="sigmoid")
    assert expit(model.logits([TEXT])) == pytest.approx([max(expected.values())], abs=1e-5)


def test_a_single_output_is_a_logit_and_a_label_may_be_written_as_a_number(tmp_path):
    model = classifier(save_untrained(tmp_path, "bert", ["1"]), 1)
    expected = by_transformers("text-classification", tmp_path, TEXT.text)["1"]
    assert expit(model.logits([TEXT])) == pytest.approx([expected], abs=1e-5)


def test_a_long_text_is_read_to_its_end(tmp_path):
    model, filler = classifier(save_text_classifier(tmp_path)), " ".join(memes.FILLER * 20)
    harmless, hateful = model.logits([Meme(None, filler, ""), Meme(None, f"{filler} storm", "")])
    assert harmless < 0 < hateful
    with pytest.raises(TooLargeError):
        model.check(Meme(None, "\u732b" * 30_001, ""))


def test_an_animation_gets_the_logit_of_its_highest_frame(tmp_path):
    model, frames = classifier(save_untrained(tmp_path, "vit")), [memes.drawing(seed) for seed in range(3)]
    stills = model.logits([decode_meme(Submission(image=memes.encoded(frame))) for frame in frames])
    first, *others = (frames[place] for place in stills.argsort())
    moving = decode_meme(Submission(image=memes.encoded(first, save_all=True, append_images=others, duration=500)))
    assert model.logits([moving]) == pytest.approx([stills.max()], abs=1e-5)
    assert model.feature_keys(moving) == model.features(moving).keys()


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["Storm"], "no label 'Storm'. Choose hateful_labels from: 'fine', 'storm', 'hail'."), (LABELS, "every label")],
)
def test_a_wrong_choice_of_labels_is_explained(labels, message, tmp_path):
    with pytest.raises(ModelError, match=message):
        classifier(save_untrained(tmp_path, "bert"), labels)


def test_a_model_that_is_no_classifier_is_refused(bert):
    with pytest.raises(ModelError, match=r"is a BertForPreTraining\. classifier takes"):
        classifier(bert)


def test_a_missing_head_is_not_left_random(tmp_path):
    weights = save_untrained(tmp_path, "bert") / "model.safetensors"
    save_file({name: each.clone() for name, each in load_file(weights).items() if "classifier" not in name}, weights)
    with pytest.raises(ModelError, match="lacks 2 tensors"):
        classifier(tmp_path).logits([TEXT])


def test_pickled_weights_are_refused(tmp_path):
    weights = save_untrained(tmp_path, "bert") / "model.safetensors"
    torch.save(load_file(weights), tmp_path / "pytorch_model.bin")
    weights.unlink()
    with pytest.raises(ModelError, match=r"has no model\.safetensors"):
        classifier(tmp_path)


def test_a_missing_tokenizer_is_not_replaced_by_an_empty_one(tmp_path):
    for path in save_untrained(tmp_path, "bert").iterdir():
        if path.name not in ("config.json", "model.safetensors"):
            path.unlink()
    with pytest.raises(ModelError, match="has no tokenizer"):
        classifier(tmp_path)


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(ModelError, match="custom code"):
        classifier(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_two_policies_share_a_classifier_only_if_it_is_the_same(tmp_path):
    first = classifier(save_untrained(tmp_path / "bert", "bert"))
    second, other = classifier(tmp_path / "bert", LABELS[:1]), classifier(save_untrained(tmp_path / "gpt2", "gpt2"))
    assert second.with_encoder_of(first).encoder is first.encoder
    assert second.with_encoder_of(first).logits([TEXT]) == pytest.approx(second.logits([TEXT]))
    assert other.with_encoder_of(first) is other
