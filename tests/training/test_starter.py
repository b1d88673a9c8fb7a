import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from memesift.inputs.config_files import read_config
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.prior import Prior, mixed
from memesift.models.fusion.recipe import FusionRecipe
from memesift.registry.starter import starter_folder
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.training.fit import fit_model
from memesift.training.languages import languages_covered
from memesift.training.recipe_files import load_recipe
from memesift.training.starter import tune
from memesift.training.starter.adapters import add_adapters, trained_state
from memesift.training.starter.config import StarterConfig
from memesift.training.train import untrained_model
from tests.support import memes
from tests.support.commands import import_labels, run

ROOT = Path(__file__).parents[2]


def teach_a_rule_of_ones_own(folder):
    """Beside bad weather, this team objects to Mondays."""
    rows = [json.loads(line) for line in memes.write_set(folder / "labels.jsonl", range(500)).read_text().splitlines()]
    lines = [json.dumps(row | {"label": row["label"] or "monday" in row["text"]}) for row in rows]
    (folder / "labels.jsonl").write_text("\n".join(lines))
    run("data", "import", folder / "labels.jsonl").ok()
    return run("retrain", "--json").json()


def test_an_empty_home_scores_with_the_starter_which_blocks_nothing(starter):
    verdicts = [run("score", "--text", f"the cat sees a {word}", "--json").json() for word in ("storm", "sunny")]
    assert [(each["model_version"], each["decision"]) for each in verdicts] == [
        ("starter", "review"),
        ("starter", "allow"),
    ]
    shown = run("models", "show").ok()
    assert "block    never" in shown
    assert "Note: It knows only the weather." in shown


def test_too_few_labels_leave_the_starter_live_and_say_how_many_are_needed(starter, tmp_path):
    assert import_labels(tmp_path / "few.jsonl", range(10)) == {"imported": 10, "hateful": 5, "skipped": 0}
    turn = run("retrain", "--json").json()
    assert turn["outcome"] == "skipped"
    assert re.search(r"Add [78]\d more hateful and [78]\d more harmless", turn["reason"])


def test_a_few_labels_add_to_the_starter_and_it_can_be_had_back(starter, data, home, tmp_path):
    turn = teach_a_rule_of_ones_own(tmp_path)
    assert (turn["outcome"], turn["version"], turn["gate"]["fixed"]) == ("promoted", "1", None)
    assert home.versions.get().card.parent == "starter"
    assert run("evaluate", data / "val.jsonl", "--json").json()["auroc"] > 0.7
    assert run("retrain", "--json").json()["outcome"] == "skipped"

    run("models", "prune", "--keep", "0").ok()
    run("models", "rollback").ok()
    assert run("score", "--text", "hail", "--json").json()["model_version"] == "starter"


def test_many_labels_overrule_the_starter_once_a_person_or_a_trusted_set_agrees(starter, tmp_path):
    import_labels(tmp_path / "labels.jsonl", range(200), flipped=True)
    unseen = memes.write_set(tmp_path / "unseen.jsonl", range(500, 540), flipped=True)
    assert run("evaluate", unseen, "--json").json()["auroc"] < 0.05
    turn = run("retrain", "--json").json()
    assert (turn["outcome"], turn["waiting"], "inverted" in turn["reason"]) == ("skipped", True, True)
    import_labels(tmp_path / "trusted.jsonl", range(600, 640), "--trusted", flipped=True)
    turn = run("retrain", "--json").json()
    assert (turn["outcome"], turn["gate"]["fixed"]["n"]) == ("promoted", 40)
    assert run("evaluate", unseen, "--json").json()["auroc"] > 0.95


def test_labels_that_a_text_says_nothing_of_leave_bare_texts_to_the_starter(starter, home, towers, tmp_path):
    model = untrained_model(home, FusionRecipe(name="tiny", towers=Pretrained(name=str(towers))))
    fit_model(model, [Example(memes.meme(seed), seed % 4 < 2) for seed in range(60)], tmp_path)
    assert model.head.mixes["text"][0] > 5 * model.head.mixes["both"][0]


def test_labels_of_one_class_train_nothing(starter, tmp_path):
    import_labels(tmp_path / "trusted.jsonl", range(60), "--trusted")
    import_labels(tmp_path / "labels.jsonl", range(101, 160, 2))
    turn = run("retrain", "--json").json()
    assert (turn["outcome"], "not of both classes" in turn["reason"]) == ("skipped", True)


def test_with_the_starter_turned_off_retrain_does_not_carry_it_on(starter, tmp_path, monkeypatch):
    import_labels(tmp_path / "labels.jsonl", range(60))
    monkeypatch.setenv("MEMESIFT_STARTER", "none")
    ran = run("retrain")
    assert (ran.code, "The starter is turned off" in ran.stderr) == (1, True)


def test_a_damaged_starter_is_named(starter, tmp_path, monkeypatch):
    shutil.copytree(starter, tmp_path / "damaged")
    (tmp_path / "damaged/prior/adapters.safetensors").write_text("half a file")
    monkeypatch.setenv("MEMESIFT_STARTER", str(tmp_path / "damaged"))
    assert "adapters.safetensors is damaged" in run("score", "--text", "hail").stderr


def test_a_build_that_is_killed_resumes_to_the_same_adapters(starter, starter_config, tmp_path, monkeypatch):
    def killed(batches, *_):
        yield from batches[:70]
        raise OSError("killed")

    command = ["build-starter", starter_config, "--data", starter_config.parent, "--out", tmp_path / "out"]
    with monkeypatch.context() as patch:
        patch.setattr(tune, "track", killed)
        assert run(*command).code == 1
    assert not (tmp_path / "out").exists()
    run(*command).ok()
    adapters = "prior/adapters.safetensors"
    assert (tmp_path / "out" / adapters).read_bytes() == (starter / adapters).read_bytes()


def test_merged_adapters_give_what_they_gave_in_tuning(bert):
    def encoder():
        return HateEncoder(AutoModel.from_pretrained(bert).requires_grad_(False), AutoTokenizer.from_pretrained(bert))

    tuned, merged, texts = encoder(), encoder(), ["a storm", "the cat sees a picnic again"]
    add_adapters(tuned, layers=1, rank=2, seed=0)
    for tensor in trained_state(tuned).values():
        tensor.normal_(std=0.1)
    assert not torch.allclose(merged(texts)[:, 1:], tuned(texts)[:, 1:], atol=1e-2)
    merged.merge(trained_state(tuned))
    assert torch.allclose(merged(texts), tuned(texts), atol=1e-5)


@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(2, 5))
def test_no_picture_lowers_the_shipped_starters_score_for_a_hateful_text(prompts, text_prompts, text):
    mixes = Prior.load(starter_folder("shipped") / "prior", "").settings.mixes
    evidence = [[prompts, np.nan, text, text_prompts], [np.nan, np.nan, text, text_prompts]]
    whole, alone = mixed(np.array(evidence), mixes)
    assert whole >= alone > 0


def test_the_shipped_starter_is_small_blocks_nothing_and_is_what_its_config_describes(monkeypatch):
    monkeypatch.delenv("MEMESIFT_STARTER")
    card, folder = run("models", "show", "--json").json()["card"], starter_folder("shipped")
    config = read_config(StarterConfig, ROOT / "training/starter/starter.yaml")
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 50e6
    assert (card["version"], card["thresholds"]["block"], card["notes"]) == ("starter", None, config.notes)
    assert card["downloads"] == [config.towers.model_dump(), config.text_encoder.base.model_dump()]
    assert card["languages"] == config.languages
    assert load_recipe("fusion").towers == config.towers
    directions = Prior.load(folder / "prior", "").directions
    assert [len(directions[kind]) for kind in ("hateful", "harmless")] == [
        len(config.prompts.filled(config.prompts.hateful)),
        len(config.prompts.filled(config.prompts.harmless)),
    ]


def test_with_no_network_and_no_encoders_the_shipped_starter_says_how_to_get_them(monkeypatch, tmp_path):
    monkeypatch.delenv("MEMESIFT_STARTER")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    ran = run("score", "--text", "hello")
    assert (ran.code, "memesift models fetch" in ran.stderr) == (1, True)


def test_a_retrained_version_covers_the_starters_languages_and_those_of_its_labels():
    swahili = "watoto wanacheza mpira uwanjani kila siku baada ya masomo ya darasa la {}"
    german = "die kinder spielen jeden tag nach der schule auf dem hof nummer {}"
    texts = [*map(swahili.format, range(30)), german.format(0)]
    examples = [Example(Meme(None, text, text), False) for text in texts]
    assert languages_covered(["en"], examples) == ["en", "sw"]
    assert languages_covered(["en"], [replace(each, source="pool") for each in examples]) == ["en"]
    assert languages_covered([], []) is None
    assert languages_covered(None, examples) is None
