import json
import shutil

import numpy as np
import pytest
from PIL import Image

from memesift.matching.hash_index import HashIndex
from memesift.schema.errors import BadInputError
from memesift.training.paper import stages
from memesift.training.paper.data import read_data
from tests.support import memes, tiny, tiny_fusion
from tests.support.commands import run
from tests.support.judges import says

POOL = range(500, 512)


@pytest.fixture
def sets(tmp_path):
    """Flags that name generated sets of the real ones' layout."""
    hateful, memotion = tmp_path / "hateful", tmp_path / "memotion"
    for folder in (hateful, memotion):
        folder.mkdir()
    files = {
        "train": range(40),
        "dev_unseen": range(100, 112),
        "dev_seen": range(104, 116),
        "test_unseen": range(200, 210),
    }
    for name, seeds in files.items():
        memes.write_set(hateful / f"{name}.jsonl", seeds)
    memes.write_set(memotion / "unused.jsonl", POOL)
    memes.write_set(memotion / "label_memotion.jsonl", POOL[:4])
    rows = [f"{seed},{seed:05}.png,{memes.caption(seed)}" for seed in POOL]
    (memotion / "labels.csv").write_text("\n".join([",image_name,text_corrected", *rows]))
    (tmp_path / "reviewed.csv").write_text("Image;Label\n00505.png;hateful\n\n00506.png;0\n00507.png;TRUE\n")
    return ["--hateful-memes", hateful, "--memotion", memotion, "--out", tmp_path / "out"]


def test_the_stages_run_on_mmfs_features_once_the_cutouts_have_theirs(judge_server, sets, bert, tmp_path, monkeypatch):
    def extract(pictures):
        for path in pictures:
            np.save(features / f"{path.stem}.npy", np.random.default_rng(0).normal(size=(3, 8)))

    judge_server.reply = lambda _: says(0.1 if len(judge_server.requests) == 1 else 0.9)
    (features := tmp_path / "features").mkdir()
    extract(tmp_path.glob("*/img/*.png"))
    recipe = tiny.write_recipe(tmp_path / "tiny.yaml", bert, {"extractor": "precomputed", "folder": ".", "width": 8})
    command = ["reproduce", *sets, "--recipe", recipe, "--features", features, "--reviewed", tmp_path / "reviewed.csv"]
    assert ("| picks |" in run(*command).stdout, judge_server.requests) == (True, [])
    command.append("--ask-judge")
    monkeypatch.setenv("MEMESIFT_JUDGE_PER_DAY", "1")
    spent = run(*command)
    assert (spent.code, "today are spent" in spent.stderr, "| picks |" in spent.stdout) == (1, True, True)
    monkeypatch.delenv("MEMESIFT_JUDGE_PER_DAY")
    first = run(*command)
    assert (first.code, "wait for features" in first.stderr, "| picks |" in first.stdout) == (1, True, True)
    cutouts = list((tmp_path / "out/cutouts").iterdir())
    assert len(cutouts) == 8

    extract(cutouts)
    found = run(*command, "--json").json()
    assert [(each["stage"], each["trained_on"], each["test"]["auroc"]) for each in found["results"]] == [
        ("base", 40, 1),
        ("picks", 48, 1),
        ("pseudo-labels", 56, 1),
        ("reviewed", 50, 1),
        ("judged", 51, 1),
    ]
    header, *rows = (line.split(",") for line in (tmp_path / "out/tiny-seed0-picks.csv").read_text().splitlines())
    assert (header, [(row[0], row[2]) for row in rows[:2]]) == (["id", "proba", "label"], [("200", "0"), ("201", "1")])
    assert Image.open(found["loss_curves"]).format == "PNG"
    assert any("4 hateful and 4 harmless" in each for each in found["departures"])
    monkeypatch.delattr(stages, "fit_model")
    assert run(*command, "--json").json() == found
    assert (len(judge_server.requests), "it kept 3 of" in found["departures"][-1]) == (4, True)


def test_seeds_give_a_spread_and_a_test_set_with_no_labels_gives_only_the_csv(sets, towers, tmp_path):
    memes.write_set(tmp_path / "hateful/test_unseen.jsonl", range(200, 210), labelled=False)
    printed = run(
        "reproduce", *sets, "--recipe", tiny_fusion.write_recipe(tmp_path / "t.yaml", towers), "--seeds", 2
    ).ok()
    [row] = [line for line in printed.splitlines() if "| picks |" in line]
    assert ("±" in row, "| - / - |" in row, "73.10 / 78.45" in row) == (True, True, True)
    assert ("needs --reviewed" in printed, "has no labels" in printed) == (True, True)
    assert json.loads((tmp_path / "out/t-seed1-base.json").read_text())["seed"] == 1


def test_a_missing_file_or_an_unknown_reviewed_meme_is_named(sets, towers, tmp_path):
    command = ["reproduce", *sets, "--recipe", tiny_fusion.write_recipe(tmp_path / "t.yaml", towers)]
    (tmp_path / "reviewed.csv").write_text("img\n00505.png\nstray.png\n")
    assert "reviewed.csv:3: 'stray' is not a picture" in run(*command, "--reviewed", tmp_path / "reviewed.csv").stderr
    shutil.move(tmp_path / "hateful/dev_seen.jsonl", tmp_path)
    assert "has no dev_seen.jsonl" in run(*command).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("img,verdict\n00505.png,not hateful\n", "column 'verdict'"),
        ("img,label\n00505.png,\n", "reviewed.csv:2: The label must be 1 or 0"),
        ("img,label\n00505.png,0\n", "names no hateful meme"),
    ],
)
def test_a_reviewed_file_is_not_guessed_at(sets, tmp_path, content, cause):
    (tmp_path / "reviewed.csv").write_text(content)
    with pytest.raises(BadInputError, match=cause):
        read_data(sets[1], sets[3], tmp_path / "reviewed.csv", lambda _: None, HashIndex([]))
