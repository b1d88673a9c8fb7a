import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support import memes, tiny
from tests.support.commands import run
from tests.support.service import wait_until


@pytest.fixture
def features(tmp_path):
    """MMF's form, where the label shows in the picture's features."""
    (tmp_path / "features").mkdir()
    for seed in [*range(40), *range(100, 112)]:
        vectors = np.random.default_rng(seed).random((100, 2048), dtype=np.float32)
        vectors[:, :1024] *= memes.is_hateful(seed)
        np.save(tmp_path / f"features/{seed:05}.npy", vectors)
    return tmp_path / "features"


@pytest.fixture
def train(data, recipe_file, features):
    """On precomputed features, which is quickest."""

    def train(*arguments):
        return run(
            "train", *arguments, "--val", data / "val.jsonl", "--recipe", recipe_file, "--features", features, "--json"
        )

    return train


def test_the_home_keeps_the_data_and_validation_memes_only_validate(trained):
    examples, card = trained.versions.examples("1"), trained.versions.get().card
    assert [each.meme.key for each in examples] == [memes.meme(seed).key for seed in [*range(40), *range(100, 112)]]
    assert [each.split == "val" for each in examples] == [False] * 40 + [True] * 12
    assert examples[0].meme.picture.pixels().tobytes() == memes.drawing(0).tobytes()
    assert [(each.split, each.memes, each.hateful) for each in card.counts] == [
        ("holdout", 8, 4),
        ("train", 32, 16),
        ("val", 12, 6),
    ]
    assert list(trained.runs.iterdir()) == []


def test_it_learns_from_precomputed_features_alone_but_cannot_publish(train, data, features, tmp_path):
    rows = [json.loads(line) | {"text": ""} for line in (data / "train.jsonl").read_text().splitlines()]
    for name, part in (("a", rows[:25]), ("b", rows[25:])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, part)))
    files = ["--train", tmp_path / "a.jsonl", tmp_path / "b.jsonl", "--images", data]
    assert "cannot go live" in train(*files, "--publish").stderr
    version = train(*files).json()
    assert (version["live"], version["card"]["validation"]["auroc"]) == (False, 1)
    assert [file["rows"] for file in version["card"]["files"]] == [25, 15, 12]
    assert "cannot go live" in run("models", "promote", "1").stderr

    (features / "00100.npy").unlink()
    moved = features.rename(tmp_path / "moved")
    found = run("evaluate", data / "val.jsonl", "--model", "1", "--features", moved, "--json").json()
    assert (found["n"], found["skipped"], found["auroc"]) == (11, 1, 1)


def test_bad_rows_stop_training_unless_it_is_told_to_skip_them(train, data, tmp_path, caplog):
    path = tmp_path / "train.jsonl"
    path.write_text((data / "train.jsonl").read_text() + "broken\n")
    ran = train("--train", path, "--images", data)
    assert ran.code == 1
    assert "--skip-bad-rows" in ran.stderr
    assert f"{path}:41: " in ran.stderr + caplog.text
    assert train("--train", path, "--images", data, "--skip-bad-rows").json()["card"]["files"][0]["skipped"] == 1


@pytest.mark.parametrize(("missing", "code"), [(1, 0), (2, 1)])
def test_up_to_one_picture_in_a_hundred_may_be_missing(train, data, tmp_path, missing, code):
    path = tmp_path / "train.jsonl"
    path.write_text((data / "train.jsonl").read_text() * 3 + '{"img": "gone.png", "label": 1}\n' * missing)
    assert train("--train", path, "--images", data).code == code


def test_a_missing_feature_file_is_a_bad_row(train, data, features, caplog):
    (features / "00002.npy").unlink()
    ran = train("--train", data / "train.jsonl")
    assert "1 of the 40 rows" in ran.stderr
    assert "train.jsonl:3: There is no feature file" in ran.stderr + caplog.text


def test_one_class_is_not_enough(train, tmp_path):
    harmless = memes.write_set(tmp_path / "harmless.jsonl", range(0, 20, 2))
    assert "needs both hateful and harmless" in train("--train", harmless).stderr


def test_the_card_counts_validation_memes_that_were_trained_on(train, data):
    assert train("--train", data / "train.jsonl", data / "val.jsonl").json()["card"]["validation_copies"] == 12


def test_after_a_kill_the_same_command_resumes(home, data, bert, features, tmp_path, caplog):
    recipe = tiny.write_recipe(tmp_path / "long.yaml", bert, updates=200, checkpoint_every=10)
    command = [
        "train",
        "--train",
        data / "train.jsonl",
        "--val",
        data / "val.jsonl",
        "--recipe",
        recipe,
        "--features",
        features,
    ]
    with subprocess.Popen([sys.executable, "-m", "memesift", *command]) as process:
        wait_until(lambda: list(home.runs.glob("*/*/history.json")))
        process.kill()
    assert home.versions.all() == []
    ran = run(*command, "--json")
    assert [each["update"] for each in ran.json()["card"]["checkpoints"]] == list(range(10, 201, 10))
    assert "Resuming after update" in ran.stderr + caplog.text
