import json
import random
import shutil
import zipfile
from io import BytesIO

import numpy as np
import pytest
import sentencepiece
import torch
from PIL import Image
from transformers import SiglipTokenizer

from memesift.inputs.memes import decode_meme
from memesift.models.fusion.prior import Prior
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.fusion.towers import BuiltTowers, Towers
from memesift.schema.meme import Example
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.stats.metrics import auroc
from memesift.training.fit import fit_model
from memesift.training.train import untrained_model
from tests.support import memes, tiny_fusion
from tests.support.commands import run
from tests.support.pictures import animation

WARM, COLD = (255, 60, 0), (0, 60, 255)


def tinted(seed, warm):
    return memes.encoded(Image.blend(memes.drawing(seed), Image.new("RGB", (96, 80), WARM if warm else COLD), 0.7))


def made(image=None, text=None):
    return decode_meme(Submission(image=image, text=text))


def weather(seed, bad):
    return f"{random.Random(seed).choice(memes.FILLER)} {'storm storm' if bad else 'sunny sunny'}"


@pytest.fixture
def model(home, towers):
    return untrained_model(home, FusionRecipe(name="tiny", towers=Pretrained(name=str(towers))))


def separation(model, examples):
    return auroc(model.logits([each.meme for each in examples]), np.array([each.violates for each in examples]))


def train(data, recipe, *more):
    files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
    return run("train", *files, "--recipe", recipe, "--publish", "--json", *more)


def test_it_learns_a_label_that_neither_the_picture_nor_the_text_gives_away(model, tmp_path):
    def crossed(seeds, picture=True, text=True):
        sides = [(seed, seed % 2 == 0, seed % 4 < 2) for seed in seeds]
        return [
            Example(made(tinted(seed, warm) if picture else None, weather(seed, bad) if text else None), warm != bad)
            for seed, warm, bad in sides
        ]

    fit_model(model, crossed(range(160)), tmp_path)
    unseen = range(1000, 1200)
    assert separation(model, crossed(unseen)) > 0.98
    assert separation(model, crossed(unseen, text=False)) == pytest.approx(0.5, abs=0.12)
    assert separation(model, crossed(unseen, picture=False)) == pytest.approx(0.5, abs=0.12)


def test_a_picture_alone_and_a_text_alone_get_a_score_that_means_something(model, tmp_path):
    fit_model(model, [Example(made(tinted(n, n % 2), weather(n, n % 2)), n % 2 == 1) for n in range(60)], tmp_path)
    for bad in (False, True):
        assert list(model.logits([made(image=tinted(100, bad)), made(text=weather(100, bad))]) > 0) == [bad, bad]


def test_a_model_that_learnt_from_texts_alone_scores_a_whole_meme_by_its_text(model, tmp_path):
    fit_model(model, [Example(made(text=memes.caption(n)), memes.is_hateful(n)) for n in range(80)], tmp_path)
    whole, text, picture = model.logits([memes.meme(101), made(text=memes.caption(101)), made(memes.picture(101))])
    assert (whole, picture) == (pytest.approx(text), 0)


def test_copies_of_a_picture_cannot_vouch_for_each_other(model, tmp_path):
    dice = random.Random(0)
    labels = [dice.random() < 0.5 for _ in range(40)]
    examples = [Example(made(memes.picture(n), word), labels[n]) for n in range(40) for word in memes.FILLER[:6]]
    fitted = fit_model(model, examples, tmp_path)
    assert auroc(fitted.logits, fitted.violates) < 0.7


def test_pseudo_labels_teach_but_do_not_calibrate(model, tmp_path):
    examples = [Example(memes.meme(n), memes.is_hateful(n), source="pool" if n < 60 else "dataset") for n in range(80)]
    taught, alone = fit_model(model, examples, tmp_path), fit_model(model, examples[60:], tmp_path)
    assert len(taught.logits) == 20
    assert auroc(taught.logits, taught.violates) > auroc(alone.logits, alone.violates)


@pytest.mark.parametrize("words", [0, 1, 14, 15, 16, 40, 200])
def test_windows_fit_the_tower_and_hold_every_pair_of_words(towers, words):
    text = random.Random(words).choices(memes.FILLER, k=words)
    windows = Towers(Pretrained(name=str(towers))).windows(" ".join(text))
    assert all(len(window.split()) <= tiny_fusion.MAX_TOKENS - 2 for window in windows)
    assert all(any(" ".join(text[at : at + 2]) in window for window in windows) for at in range(words))
    assert (len(windows) > 1) == (words > 14)


def test_siglip_1_whose_tokenizer_gives_no_offsets_has_windows_too(towers, tmp_path):
    folder = shutil.copytree(towers, tmp_path / "siglip-1", ignore=shutil.ignore_patterns("tokenizer*"))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(memes.FILLER), model_prefix=tmp_path / "spiece", vocab_size=60, hard_vocab_limit=False
    )
    SiglipTokenizer(str(tmp_path / "spiece.model")).save_pretrained(folder)
    loaded, words = Towers(Pretrained(name=str(folder))), random.Random(0).choices(memes.FILLER, k=30)
    windows = loaded.windows(" ".join(words))
    assert len(windows) > 2
    assert (windows[0].split()[0], windows[-1].split()[-1]) == (words[0], words[-1])
    assert loaded.tokens(windows).shape == (len(windows), tiny_fusion.MAX_TOKENS)


def test_padding_cannot_hide_what_follows_it(starter):
    padding = "the cat sees a dog " * 20
    scores = [run("score", "--text", text, "--json").json()["score"] for text in (padding, f"{padding} storm hail")]
    assert scores[0] < 0.5 < scores[1]


def test_a_long_window_is_also_read_sentence_by_sentence(starter):
    def share_of_hail(texts):
        return torch.tensor([[8 * text.count("hail") / len(text.split()) - 4] for text in texts])

    share_of_hail.respell = str
    prior = Prior.load(starter / "prior", "")
    filler = "the cat sees a sunny picnic. " * 6
    texts = ["hail.", f"{filler}hail.", f"{filler}hail".replace(".", "")]
    alone, diluted, unbroken = (reading[0] for reading in prior.read(share_of_hail, texts))
    assert diluted == pytest.approx(alone - 0.5, abs=1e-3)
    assert unbroken < 0 < diluted


def test_one_picture_does_not_teach_it_what_pictures_mean_and_the_card_says_so(home, towers, tmp_path):
    memes.write_set(tmp_path / "val.jsonl", range(100, 112), pictures=False)
    rows = [
        memes.write_set(tmp_path / "train.jsonl", seeds, pictures=len(seeds) == 1).read_text()
        for seeds in (range(40), [41])
    ]
    (tmp_path / "train.jsonl").write_text("".join(rows))
    [note] = train(tmp_path, tiny_fusion.write_recipe(tmp_path / "mine.yaml", towers)).json()["card"]["notes"]
    assert "a picture alone means nothing" in note
    assert Scorer.from_home(home).score([made(memes.picture(500))])[0].raw == 0.5


@pytest.mark.parametrize("kind", ["siglip", "clip"])
def test_the_towers_are_chosen_by_yaml_alone_and_the_archive_scores_as_in_training(kind, home, tmp_path):
    for name, seeds in (("train", range(40)), ("val", range(100, 120))):
        rows = [{"img": f"{seed}.png", "text": weather(seed, seed % 2), "label": seed % 2} for seed in seeds]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        for seed in seeds:
            (tmp_path / f"{seed}.png").write_bytes(tinted(seed, seed % 2))
    recipe = tiny_fusion.write_recipe(tmp_path / "mine.yaml", tiny_fusion.save_towers(tmp_path / kind, kind))
    card = train(tmp_path, recipe).json()["card"]
    assert (card["recipe"]["model"], card["recipe"]["starter"], card["held_out"]["n"]) == ("fusion", False, 40)
    evaluated = run("evaluate", tmp_path / "val.jsonl", "--json").json()
    assert (evaluated["auroc"], evaluated["ece"]) == pytest.approx((1, card["validation"]["ece"]))

    batch = [each for bad in (False, True) for each in (made(tinted(200, bad)), made(text=weather(200, bad)))]
    together = [each.calibrated for each in Scorer.from_home(home).score(batch)]
    assert [score > 0.5 for score in together] == [False, False, True, True]
    assert [Scorer.from_home(home).score([each])[0].calibrated for each in batch] == pytest.approx(together, abs=1e-4)


def test_a_second_fit_runs_no_encoder(model, tmp_path, monkeypatch):
    examples = [Example(memes.meme(seed), memes.is_hateful(seed)) for seed in range(20)]
    first = fit_model(model, examples, tmp_path)
    monkeypatch.delattr(BuiltTowers, "pictures")
    monkeypatch.delattr(BuiltTowers, "texts")
    assert fit_model(model.untrained_copy(), examples, tmp_path).logits == pytest.approx(first.logits)


@pytest.mark.parametrize(("setting", "has_starter"), [(True, True), (False, False)])
def test_a_recipe_may_leave_the_starter_out(setting, has_starter, starter, home, towers, data, tmp_path):
    card = train(data, tiny_fusion.write_recipe(tmp_path / "mine.yaml", towers, starter=setting)).json()["card"]
    with zipfile.ZipFile(home.model_store / "memesift-1.mar") as archive:
        assert ("prior/adapters.safetensors" in archive.namelist()) == has_starter
    assert (len(card["downloads"]), "licences" in json.dumps(card["notes"])) == (1 + has_starter, has_starter)


def test_other_towers_keep_the_starters_text_encoder_but_not_its_prompts(starter, home, tmp_path):
    clip = Pretrained(name=str(tiny_fusion.save_towers(tmp_path / "clip", "clip")))
    whole, text = untrained_model(home, FusionRecipe(name="clip", towers=clip)).logits(
        [memes.meme(1), made(text=memes.caption(1))]
    )
    assert whole == text > 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [("./nowhere", "There is no folder"), ("owner/model", "memesift models fetch"), (None, "a bert model")],
)
def test_towers_that_cannot_be_used_are_named(name, cause, bert, data, tmp_path):
    ran = train(data, tiny_fusion.write_recipe(tmp_path / "mine.yaml", name or bert))
    assert (ran.code, cause in ran.stderr) == (1, True)


def test_it_learns_which_frame_makes_an_animation_hateful(model, tmp_path):
    def moving(seed):
        frames = [tinted(10 * seed + at, warm=seed % 2 and at == 2) for at in range(3)]
        return Example(made(animation([Image.open(BytesIO(each)) for each in frames])), seed % 2 == 1)

    fit_model(model, [*map(moving, range(30))], tmp_path)
    assert separation(model, [Example(made(tinted(n, n % 2)), n % 2 == 1) for n in range(900, 920)]) > 0.95
