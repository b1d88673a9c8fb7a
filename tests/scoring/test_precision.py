import json
import shutil

import numpy as np
import pytest
import torch

from memesift.home import Home
from memesift.models.cache import MemoryCache
from memesift.models.devices import has_onednn_kernels, native_precisions
from memesift.models.engine import Engine
from memesift.models.fusion.towers import BuiltTowers
from memesift.models.fusion.vocabulary import FileEmbedding
from memesift.schema.errors import ModelError
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.stats import fidelity
from tests.support import memes, tiny, tiny_fusion
from tests.support.commands import run
from tests.support.prepared import working_in

pytestmark = pytest.mark.skipif(not has_onednn_kernels(), reason="needs an x86 CPU with AVX2")

CPU = torch.device("cpu")
BATCH = [memes.meme(seed) for seed in range(300, 309)]


def train(data, towers, tmp_path):
    files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
    recipe = tiny_fusion.write_recipe(tmp_path / "tiny.yaml", towers)
    return run("train", *files, "--recipe", recipe, "--publish", "--json").json()["card"]


def scorer(**settings):
    return Scorer.from_home(Home(Settings.load(**settings)), cache=MemoryCache(max_bytes=2**20))


def scores(scorer, batch=BATCH):
    return [score.calibrated for score in scorer.score(batch)]


def test_an_empty_home_is_fast_with_the_scales_that_the_starter_brings(starter):
    shown = run("models", "show", "--json").json()["card"]["fidelity"]
    assert (set(shown), shown["fp16"]["emulated"], shown["int8"]["emulated"]) == ({"fp16", "int8", "bf16"}, True, False)
    assert "In int8, 100.0% of 40 decisions are those of fp32" in run("models", "show").ok()
    model = scorer().model
    assert model.engine.precision == "int8"
    assert {name.partition(".")[0] for name in model.encoder.prior.scales} == {"picture", "text", "hate"}


def test_a_version_serves_in_the_precision_whose_features_it_learnt_from(starter, home, data, towers, tmp_path):
    card = train(data, towers, tmp_path)
    assert [(name, each["n"], each["passed"]) for name, each in card["fidelity"].items()] == [("int8", 52, True)]
    fast, exact = scorer(), scorer(precision="fp32")
    keys = [each.model.feature_keys(memes.meme(1)) for each in (fast, exact)]
    assert all(map(home.features.has, keys[0]))
    assert keys[0].isdisjoint(keys[1])
    assert scores(fast) == pytest.approx(scores(exact), abs=0.01)
    assert scores(fast) != scores(exact)


def test_a_version_that_fails_every_check_serves_in_fp32_unless_told(starter, data, towers, tmp_path, monkeypatch):
    monkeypatch.setattr(fidelity, "MIN_SAME_DECISIONS", 1.01)
    card = train(data, towers, tmp_path)
    assert {name: each["passed"] for name, each in card["fidelity"].items()} == dict.fromkeys(
        native_precisions(CPU), False
    )
    assert [scorer(precision=each).model.engine.precision for each in ("auto", "int8")] == ["fp32", "int8"]


def test_a_model_whose_precision_fails_learns_again_in_one_that_passes(starter, data, towers, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_PRECISION", "fp32")
    exact = train(data, towers, tmp_path)
    monkeypatch.delenv("MEMESIFT_PRECISION")
    monkeypatch.setattr(Engine, "finite", lambda engine, found: -found if engine.precision == "int8" else found)
    monkeypatch.setattr("memesift.models.engine.int8.METHOD", "broken")
    card = train(data, towers, tmp_path)
    assert not card["fidelity"]["int8"]["passed"]
    assert card["learnt_in"] == scorer().model.engine.precision != "int8"
    assert card["held_out"]["ece"] == pytest.approx(exact["held_out"]["ece"], abs=0.01)


def test_a_version_is_repeated_in_the_precision_that_it_learnt_in(starter, data, towers, tmp_path, monkeypatch):
    card = train(data, towers, tmp_path)
    monkeypatch.setattr("memesift.scoring.scorer.effective_precision", lambda *_: "fp32")
    again = run("models", "repeat", "1", "--json").json()["card"]
    assert (again["learnt_in"], again["held_out"]) == ("int8", card["held_out"])


def test_features_that_overflow_are_refused_and_not_kept(weak, monkeypatch):
    fast = scorer(precision="int8")
    with monkeypatch.context() as broken:
        broken.setattr(BuiltTowers, "pictures", lambda _, some, small: [np.full(32, np.inf, np.float32)] * len(some))
        with pytest.raises(ModelError, match="overflows in int8"):
            fast.score(BATCH[:1])
    assert scores(fast) == scores(scorer(precision="int8"))


def test_an_archive_with_no_check_and_no_scales_scores_as_it_did_and_can_be_retrained(starter, tmp_path):
    old = shutil.copytree(starter, tmp_path / "old")
    (old / "prior/scales.safetensors").unlink()
    card = json.loads((old / "card.json").read_text())
    (old / "card.json").write_text(json.dumps({name: card[name] for name in card if name != "fidelity"}))
    found, exact = (
        Scorer.from_folder(folder, Settings.load(precision=precision), MemoryCache(), CPU)
        for folder, precision in ((old, "auto"), (starter, "fp32"))
    )
    assert scores(found) == scores(exact)
    assert found.model.at("int8").logits(BATCH) == pytest.approx(exact.model.logits(BATCH), abs=0.2)


def test_a_precision_that_the_device_lacks_is_named(trained, monkeypatch):
    monkeypatch.setenv("MEMESIFT_PRECISION", "fp16")
    ran = run("score", "--text", "hail")
    assert (ran.code, "Set MEMESIFT_PRECISION to one of: auto, " in ran.stderr) == (1, True)


@pytest.fixture(scope="module")
def _mask_rcnn_home(tmp_path_factory, data, bert):
    folder = tmp_path_factory.mktemp("mask-rcnn")
    files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
    with working_in(folder / "home"):
        run("train", *files, "--recipe", tiny.write_recipe(folder / "tiny.yaml", bert), "--publish").ok()
    return folder / "home"


@pytest.fixture
def mask_rcnn(_mask_rcnn_home, monkeypatch):
    monkeypatch.setenv("MEMESIFT_HOME", str(_mask_rcnn_home))


@pytest.mark.parametrize("model", ["weak", "trained", "mask_rcnn"])
@pytest.mark.parametrize(
    ("device", "precision", "bound"),
    [
        *(("cpu", precision, 1e-6) for precision in ("fp32", *native_precisions(CPU))),
        pytest.param("cuda", "fp16", 5e-3, marks=pytest.mark.gpu),
    ],
)
def test_a_score_does_not_depend_on_its_batch_and_is_near_that_of_fp32(model, device, precision, bound, request):
    request.getfixturevalue(model)
    together, alone = (scorer(device=device, precision=precision) for _ in range(2))
    assert scores(together) == pytest.approx([scores(alone, [meme])[0] for meme in BATCH], abs=bound)
    assert scores(together) == pytest.approx(scores(scorer(precision="fp32")), abs=0.05)


def test_a_new_text_on_a_known_picture_skips_the_picture_tower(weak, monkeypatch):
    known = scorer()
    known.score([BATCH[0]])
    monkeypatch.delattr(BuiltTowers, "pictures")
    assert known.score([type(BATCH[0])(BATCH[0].picture, "hail again", "hail again")])


def test_a_vocabulary_read_from_its_file_is_the_one_that_would_be_loaded(weak, monkeypatch):
    from_file = scorer(precision="fp32")
    found = scores(from_file)
    networks = from_file.model.encoder._built._text, from_file.model.encoder._read.args[0]
    assert [sum(isinstance(each, FileEmbedding) for each in network.modules()) for network in networks] == [1, 1]
    for module in ("towers", "prior"):
        monkeypatch.setattr(f"memesift.models.fusion.{module}.leave_vocabulary_on_disk", lambda *_: None)
    assert scores(scorer(precision="fp32")) == found
