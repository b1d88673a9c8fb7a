import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BertModel, VisualBertConfig, VisualBertForPreTraining

from memesift.models.cache import MemoryCache
from memesift.models.visualbert.model import VisualBert, log_odds
from memesift.models.visualbert.pretrained import start_network
from memesift.models.visualbert.recipe import Transformer
from memesift.models.visualbert.regions.encoder import open_regions
from memesift.schema.errors import ModelError
from memesift.training.recipe_files import load_recipe
from tests.support import memes, tiny


def start(source, width=8, **more):
    return start_network(Transformer(start_from=str(source), max_tokens=16, **more), width)[0].eval()


@pytest.mark.parametrize("old_names", [False, True])
def test_started_from_bert_it_reads_text_exactly_as_bert_does(bert, tmp_path, old_names):
    source = shutil.copytree(bert, tmp_path / "bert")
    if old_names:  # as in bert-base-uncased
        state = load_file(bert / "model.safetensors")
        renamed = {
            key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): state[key] for key in state
        }
        save_file(renamed, source / "model.safetensors")
    tokens = torch.tensor([[2, 7, 9, 3]])
    expected = BertModel.from_pretrained(bert)(tokens).pooler_output
    torch.testing.assert_close(start(source).visual_bert(tokens).pooler_output, expected)


@pytest.fixture
def visualbert(tmp_path):
    model = VisualBertForPreTraining(VisualBertConfig(**tiny.SIZES, visual_embedding_dim=8))
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    return model


def test_a_visualbert_checkpoint_is_loaded_whole(visualbert, bert, tmp_path):
    started = start(tmp_path, tokenizer=str(bert))
    torch.testing.assert_close(started.visual_bert.state_dict(), visualbert.visual_bert.state_dict())


@pytest.mark.usefixtures("visualbert")
def test_regions_of_another_width_are_an_error(tmp_path):
    with pytest.raises(ModelError, match="8 wide, but the extractor gives 1024"):
        start(tmp_path, width=1024)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: {f"other.{key}": value for key, value in state.items()}, "lacks"),
        (lambda state: {key: value for key, value in state.items() if "query.bias" not in key}, "lacks 1 tensors"),
        (lambda state: state | {"bert.encoder.layer.1.output.dense.bias": torch.ones(32)}, "no place for"),
        (lambda state: state | {"bert.pooler.dense.bias": torch.ones(3)}, "size mismatch"),
    ],
)
def test_weights_that_do_not_all_match_are_an_error(bert, tmp_path, change, cause):
    source = shutil.copytree(bert, tmp_path / "bert")
    save_file(change(load_file(bert / "model.safetensors")), source / "model.safetensors")
    with pytest.raises(ModelError, match=cause):
        start(source)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_missing_file_is_named(bert, tmp_path, file):
    source = shutil.copytree(bert, tmp_path / "bert", ignore=shutil.ignore_patterns(file))
    with pytest.raises(ModelError, match=f"has no {file}"):
        start(source)


def test_a_model_that_cannot_be_fetched_is_an_error():
    with pytest.raises(ModelError, match="Cannot get nobody/nothing"):
        start("nobody/nothing")


@pytest.fixture(scope="module")
def model(recipe_file):
    recipe, cpu = load_recipe(str(recipe_file)), torch.device("cpu")
    return VisualBert.untrained(recipe, open_regions(recipe.regions, MemoryCache(), cpu), cpu)


def test_a_logit_depends_on_both_picture_and_text_and_not_on_the_batch(model):
    meme = memes.meme(1)
    others = [{"picture": None}, {"picture": memes.meme(2).picture}, {"text": ""}, {"text": "cat " * 500}]
    batch = [meme, *(replace(meme, **change) for change in others)]
    together = model.logits(batch)
    assert together == pytest.approx([model.logits([each])[0] for each in batch], abs=1e-5)
    assert len(set(together.round(4))) == len(batch)


def test_a_special_token_in_a_meme_is_only_text(model):
    separator = tiny.VOCABULARY.index("[SEP]")
    assert model.inputs([replace(memes.meme(1), text="cat [SEP] dog")])["input_ids"][0].tolist().count(separator) == 1


def test_the_built_network_gives_the_logits_of_the_one_that_was_trained(model):
    batch = [memes.meme(1), replace(memes.meme(2), picture=None), replace(memes.meme(3), text="cat " * 9)]
    trained = log_odds(model.network.eval(), model.inputs(batch))
    assert model.logits(batch) == pytest.approx(trained, abs=1e-4)
    assert log_odds(model._built, model.inputs(batch)) == pytest.approx(trained, abs=1e-4)  # padded, as on a GPU
