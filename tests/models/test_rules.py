import json
import shutil
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml

from memesift.inputs.memes import decode_meme
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.fusion.rule import Rule
from memesift.models.fusion.rule_weights import ORDINARY, RuleWeights, rule_digest
from memesift.models.weights import read_state
from memesift.registry.archive import read_card
from memesift.registry.starter import rule_exits, starter_folder
from memesift.schema.early_exit import SHORTCUTS
from memesift.schema.errors import BadInputError
from memesift.schema.meme import PREPROCESSING, Example
from memesift.schema.submission import Submission
from memesift.training.fit import fit_model
from memesift.training.train import untrained_model
from tests.support import memes
from tests.support.commands import run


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


class WordCounts:
    """An encoder in which each word has a direction of its own, and a picture is the word for what it shows."""

    def __init__(self):
        self.rule_weights = RuleWeights.untuned(self.phrases(ORDINARY))

    def phrases(self, texts):
        return [Pairing(None, self.vector(text), None) for text in texts]

    @staticmethod
    def vector(text):
        draws = (np.random.default_rng(list(word.encode())) for word in text.split())
        return sum(draw.standard_normal(2048, np.float32) for draw in draws)


WORDS = WordCounts()


def flagged(rule, text=None, shows=None):
    return rule.logits([Pairing(*(each and WORDS.vector(each) for each in (shows, text)), None)])[0] >= 0


def test_either_part_of_a_post_can_break_a_rule():
    rule = Rule.of("Posts that show or mention cats.", WORDS)
    assert flagged(rule, text="my cats")
    assert flagged(rule, shows="cats")
    assert flagged(rule, text="so late", shows="cats")
    assert flagged(rule, text="my cats", shows="bus")
    assert not flagged(rule, text="posts that show a bus", shows="bus")
    assert not flagged(rule)


def test_the_last_sentence_of_a_long_rule_counts():
    rule = Rule.of("".join(f"No posts about topic{number}. " for number in range(80)) + "No cats.", WORDS)
    assert flagged(rule, text="cats")


def test_a_post_that_fits_an_exception_better_is_allowed():
    post = "toy toy guns"
    assert flagged(Rule.of("Guns", WORDS), post)
    assert not flagged(rule := Rule.of("Guns, except toy guns", WORDS), post)
    assert flagged(rule, "guns")


def test_examples_move_similar_posts_and_leave_the_rest():
    rule = Rule.of("cats", WORDS)
    assert not flagged(rule, "a tiny kitten sleeps here")
    assert flagged(rule, "cats the long musical")
    rule = rule.pulled_by(WORDS.phrases(["a tiny kitten sleeps here", "cats the long musical"]), [True, False])
    assert flagged(rule, "a tiny kitten sleeps here")
    assert not flagged(rule, "cats the long musical")
    assert flagged(rule, "cats")
    assert not flagged(rule, "so late")


def test_a_rule_with_no_words_is_refused(model):
    with pytest.raises(BadInputError, match="at least one word"):
        model.with_rule(" \n")


def test_the_shipped_starter_is_tuned_for_the_words_of_the_policies_that_it_lists():
    folder, built_in = starter_folder("shipped"), files("memesift.policies") / "builtin"
    tuned = RuleWeights.from_state(read_state(folder / "prior" / "rules.safetensors")).tuned
    for name in json.loads((folder / "tuned_policies.json").read_bytes()):
        digest = rule_digest(yaml.safe_load((built_in / f"{name}.yaml").read_bytes())["rule"])
        assert digest in tuned
        assert rule_exits("shipped", digest)["no_text_tower"].passed  # or a new home would run every text tower


def test_tuning_adds_weights_for_the_exact_words_of_a_rule_and_changes_no_other_weights(
    starter, starter_config, home, tmp_path
):
    rule, bad, good = "Bad weather.", memes.BAD_WEATHER, memes.GOOD_WEATHER
    topics = {f"Posts about {word}": [f"{word} again", f"the {word}"] for word in ("cat", "dog", "monday", "picnic")}
    tuning = {"ordinary": "ordinary.yaml", "topics": "topics.yaml", "labelled": "real.jsonl", "false_alarms": 0.01}
    tuning["picture"] = {"likeness": 1, "bias": -5}
    tuning["policies"] = {"weather": {"policy": "policy.yaml", "sentences": "weather.yaml"}}
    documents = {"ordinary": {"sentences": memes.FILLER}, "topics": topics, "policy": {"rule": rule}}
    documents["weather"] = {"violating": bad, "allowed": good}
    documents["starter"] = yaml.safe_load(starter_config.read_bytes()) | {"rules": tuning}
    for name, document in documents.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(document))
    rows = [{"text": f"{word} again", "weather": int(word in bad)} for word in (*bad, *good)]
    (tmp_path / "real.jsonl").write_text("\n".join(map(json.dumps, rows)))
    memes.write_set(tmp_path / "validation.jsonl", range(1400, 1440), pictures=False)
    memes.write_set(tmp_path / "memes.jsonl", range(1600, 1700))
    out = shutil.copytree(starter, tmp_path / "out")

    run("build-starter", tmp_path / "starter.yaml", "--data", tmp_path, "--out", out, "--rules-only").ok()

    assert json.loads((out / "tuned_policies.json").read_bytes()) == ["weather"]
    assert list(rule_exits(str(out), rule_digest(rule))) == list(read_card(out).early_exits) == list(SHORTCUTS)
    before, after = (read_card(each).model_dump(exclude={"created", "early_exits"}) for each in (starter, out))
    assert before == after
    for path in set(starter.rglob("*.*")) - {starter / "card.json", starter / "rule_exits.json"}:
        assert (out / path.relative_to(starter)).read_bytes() == path.read_bytes()
    loaded = Fusion.load(out, read_card(out).recipe, PREPROCESSING, MemoryCache(), torch.device("cpu"))
    (tmp_path / "archive").mkdir()
    model, posts = reloaded(loaded, tmp_path / "archive"), [made(f"the {word}") for word in (*bad, *good)]
    tuned = model.with_rule(rule).logits(posts)
    assert tuned[: len(bad)].mean() > tuned[len(bad) :].mean()
    assert model.with_rule("bad\nweather.\n").logits(posts) == pytest.approx(tuned)
    assert model.with_rule("Posts about bad weather.").logits(posts) != pytest.approx(tuned)
