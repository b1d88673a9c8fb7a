import shutil

import pytest
import torch

from memesift.models.cache import MemoryCache
from memesift.models.devices import has_onednn_kernels
from memesift.models.engine import Engine
from memesift.models.fusion.towers import Towers
from memesift.models.visualbert.model import VisualBert
from memesift.registry.starter import starter_folder
from memesift.schema.errors import ModelError
from memesift.schema.settings import Settings
from memesift.scoring.probes import Probes
from memesift.scoring.scorer import Scorer
from tests.support.commands import run

CPU = torch.device("cpu")


def loaded(folder, **settings):
    return Scorer.from_folder(folder, Settings.load(**settings), MemoryCache(), CPU)


def test_new_code_that_moves_a_score_is_refused_until_the_operator_allows_it(trained, monkeypatch, caplog):
    logits = VisualBert.logits
    monkeypatch.setattr(VisualBert, "logits", lambda model, memes: logits(model, memes) + 1)
    ran = run("score", "--text", "hail")
    assert (ran.code, "Version 1 no longer scores as it did" in ran.stderr) == (1, True)
    monkeypatch.setenv("MEMESIFT_ALLOW_MOVED_SCORES", "true")
    assert "no longer scores as it did" in run("score", "--text", "hail").stderr + caplog.text
    run("models", "repeat", "1").ok()
    monkeypatch.delenv("MEMESIFT_ALLOW_MOVED_SCORES")
    run("score", "--text", "hail", "--model", "2").ok()


def test_features_that_the_old_code_cached_do_not_hide_a_changed_encoder(weak, monkeypatch):
    Scorer.from_home(weak, cache=weak.features)
    pixels = Towers.pixels
    monkeypatch.setattr(Towers, "pixels", lambda *given: -pixels(*given))
    with pytest.raises(ModelError, match="no longer scores"):
        Scorer.from_home(weak, cache=weak.features)


def test_a_change_in_how_texts_are_cleaned_is_seen(starter, monkeypatch):
    monkeypatch.setattr("memesift.inputs.memes.normalise", lambda text: text and "hail storm")
    with pytest.raises(ModelError, match="no longer scores"):
        loaded(starter)


@pytest.mark.skipif(not has_onednn_kernels(), reason="needs an x86 CPU with AVX2")
def test_a_machine_whose_fast_precision_is_far_off_scores_in_fp32(starter, monkeypatch):
    assert loaded(starter).model.engine.precision == "int8"
    monkeypatch.setattr(Engine, "finite", lambda engine, found: -found if engine.precision == "int8" else found)
    assert [loaded(starter, precision=each).model.engine.precision for each in ("auto", "int8")] == ["fp32", "int8"]


def test_an_archive_loads_with_no_probes_but_not_with_damaged_ones(starter, tmp_path):
    folder = shutil.copytree(starter, tmp_path / "copy")
    (folder / "probes.json").write_text('{"memes": []}')
    with pytest.raises(ModelError, match="probes are not valid"):
        loaded(folder)
    (folder / "probes.json").unlink()
    assert loaded(folder).version == "starter"


def test_the_starter_that_ships_has_probes_for_every_precision():
    probes = Probes.read(starter_folder("shipped"))
    assert {name: len(scores) for name, scores in probes.scores.items()} == dict.fromkeys(
        ("fp32", "fp16", "int8", "bf16"), len(probes.memes)
    )
