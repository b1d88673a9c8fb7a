import numpy as np
import pytest
import torch

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.models.visualbert.model import VisualBert, log_odds
from memesift.models.visualbert.regions.encoder import open_regions
from memesift.schema.meme import Example
from memesift.schema.submission import Submission
from memesift.training.distributed.context import ALONE
from memesift.training.recipe_files import load_recipe
from memesift.training.visualbert import fit as fitting
from tests.support import memes
from tests.support.pictures import animation

CPU = torch.device("cpu")
EXAMPLES = [Example(memes.meme(seed), memes.is_hateful(seed)) for seed in range(20)]


@pytest.fixture(scope="module")
def fit(recipe_file):
    recipe = load_recipe(str(recipe_file))
    encoder = open_regions(recipe.regions, MemoryCache(), CPU)

    def fit(folder, seed=0, dropout=True, **changes):
        schedule = recipe.training.model_copy(update={"updates": 9, "checkpoint_every": 3} | changes)
        model = VisualBert.untrained(recipe.model_copy(update={"seed": seed, "training": schedule}), encoder, CPU)
        for module in model.network.modules():
            if isinstance(module, torch.nn.Dropout) and not dropout:
                module.p = 0
        history = fitting.fit(model, EXAMPLES[:14], EXAMPLES[14:], folder)
        return history, model.logits([each.meme for each in EXAMPLES])

    return fit


def test_a_seed_repeats_and_another_does_not(fit, tmp_path):
    first, again, other = (fit(tmp_path / name, seed)[1] for name, seed in (("a", 1), ("b", 1), ("c", 2)))
    assert (first == again).all()
    assert not np.allclose(first, other)


def test_a_run_that_was_cut_short_ends_exactly_as_a_whole_one(fit, tmp_path, monkeypatch):
    whole = fit(tmp_path / "whole")
    step, steps = fitting._accumulate_gradients, []

    def fails_on_the_fifth(*arguments):
        steps.append(None)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(fitting, "_accumulate_gradients", fails_on_the_fifth)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "cut")
    history, logits = fit(tmp_path / "cut")
    assert len(steps) == 5 + 6
    assert history == whole[0]
    assert (logits == whole[1]).all()


def test_accumulated_gradients_are_those_of_the_whole_batch(fit, tmp_path):
    whole, in_parts = (fit(tmp_path / str(size), dropout=False, micro_batch_size=size)[1] for size in (12, 5))
    assert in_parts == pytest.approx(whole, abs=1e-3)


def test_the_best_checkpoint_is_kept_and_not_the_last(fit, tmp_path, monkeypatch):
    seen = []

    def peaks_in_the_middle(model, *_):
        seen.append(log_odds(model.network.eval(), model.inputs([each.meme for each in EXAMPLES])))
        return [0.6, 0.9, 0.7][len(seen) - 1]

    monkeypatch.setattr(fitting, "_auroc", peaks_in_the_middle)
    _, logits = fit(tmp_path)
    assert [logits == pytest.approx(each, abs=1e-4) for each in seen] == [False, True, False]


def test_mixed_precision_trains_and_leaves_a_full_precision_model(fit, tmp_path):
    full, mixed = (fit(tmp_path / kind, precision=kind, dropout=False, learning_rate=1e-9) for kind in ("fp32", "bf16"))
    assert mixed[0][0].loss != full[0][0].loss
    assert mixed[0][0].loss == pytest.approx(full[0][0].loss, abs=0.05)
    assert mixed[1] == pytest.approx(full[1], abs=1e-5)


def test_of_an_animation_only_the_worst_frame_is_taught(recipe_file):
    recipe = load_recipe(str(recipe_file))
    model = VisualBert.untrained(recipe, open_regions(recipe.regions, MemoryCache(), CPU), CPU)
    frames = [memes.drawing(seed) for seed in range(3)]
    stills = [decode_meme(Submission(image=memes.encoded(frame))) for frame in frames]
    order = model.logits(stills).argsort()
    moving = decode_meme(Submission(image=animation([frames[at] for at in order])))

    def loss(meme):
        torch.manual_seed(0)
        accelerator = fitting._accelerator(recipe.training, CPU, ALONE)
        return fitting._accumulate_gradients(model, model.network, accelerator, [Example(meme, True)], ALONE)

    assert loss(moving) == loss(stills[order[-1]]) != loss(stills[order[0]])
