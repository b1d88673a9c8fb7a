import numpy as np
import pytest

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.recipe import FusionRecipe
from memesift.registry.archive import read_card
from memesift.schema.meme import Example
from memesift.schema.submission import Submission
from memesift.training.fit import fit_model
from memesift.training.train import untrained_model
from tests.support import memes


def made(text=None, seed=None):
    return decode_meme(Submission(text=text, image=None if seed is None else memes.encoded(memes.drawing(seed))))


POSTS = [made("the cat sees a dog"), made(seed=1), made("monday again", seed=2)]


@pytest.fixture
def model(starter, home):
    return untrained_model(home, read_card(starter).recipe)


def reloaded(model, folder):
    model.save(folder)
    return Fusion.load(folder, model.recipe, model.preprocessing, MemoryCache(), model.engine.device)


def test_a_recipe_without_a_rule_is_dumped_as_before():
    assert "rule" not in FusionRecipe(name="fusion").model_dump_json()


def test_a_rule_scores_alike_from_a_recipe_and_from_a_loaded_model(model, home):
    from_recipe = untrained_model(home, model.recipe.model_copy(update={"rule": "a cat"}))
    assert from_recipe.logits(POSTS) == pytest.approx(model.with_rule("a cat").logits(POSTS))
    assert from_recipe.logits(POSTS) != pytest.approx(model.with_rule("a picnic").logits(POSTS))


@pytest.mark.parametrize("trained", [False, True])
def test_an_archive_keeps_the_rule_its_examples_and_its_head(model, tmp_path, trained):
    ruled = model.with_rule("a cat", [Example(made("a dog", 3), True), Example(made("a picnic"), False)])
    if trained:
        labelled = [
            Example(made(f"{'cat' if seed % 2 else 'picnic'} again", seed), seed % 2 == 1) for seed in range(20)
        ]
        fit_model(ruled, labelled, tmp_path)
    loaded = reloaded(ruled, tmp_path).at(model.engine.precision)
    assert loaded.logits(POSTS) == pytest.approx(ruled.logits(POSTS), abs=1e-5)
    assert loaded.with_encoder_of(model).encoder is model.encoder
    assert loaded.with_encoder_of(model).logits(POSTS) == pytest.approx(ruled.logits(POSTS), abs=1e-5)


def test_an_encoder_in_another_precision_is_not_shared(model):
    exact = model.at("fp32").with_rule("a cat")
    assert exact.with_encoder_of(model.at("int8")) is exact


def test_models_that_share_an_encoder_look_a_batch_up_once(model, monkeypatch):
    models, asked, among = [model, model.with_rule("a cat"), model.with_rule("a dog")], [], model.encoder.cache.among
    monkeypatch.setattr(model.encoder, "cache", MemoryCache())
    monkeypatch.setattr(model.encoder.cache, "among", lambda keys: asked.append(keys) or among(keys))
    assert np.isfinite([each.logits(POSTS) for each in models]).all()
    assert len(asked) == 1
