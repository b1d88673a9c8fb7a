from pathlib import Path

import pytest

from memesift.schema.errors import BadInputError
from memesift.training.recipe_files import load_recipe

CONFIGS = Path(__file__).parents[2] / "training"


@pytest.mark.parametrize(
    ("name", "schedule"), [("paper-1", (3000, 32, 2000, "linear")), ("paper-2", (3500, 80, 500, "cosine"))]
)
def test_the_papers_settings(name, schedule):
    recipe = load_recipe(str(CONFIGS / f"{name}.yaml"))
    training, regions = recipe.training, recipe.regions
    assert (training.updates, training.batch_size, training.warmup_updates, training.decay) == schedule
    assert (training.learning_rate, recipe.transformer.max_tokens) == (5e-5, 128)
    assert (regions.count, regions.nms_iou, regions.short_side, regions.long_side) == (100, 0.5, 800, 1333)


def test_each_extractor_has_a_recipe_that_loads():
    names = ["visualbert", "visualbert-detr", str(CONFIGS / "detectron2.yaml")]
    assert [load_recipe(name).regions.extractor for name in names] == ["torchvision", "detr", "detectron2"]


def test_the_large_fusion_differs_from_the_default_only_in_its_towers():
    base, large = (load_recipe(name).model_dump() for name in ("fusion", "fusion-large"))
    assert {key for key in base if base[key] != large[key]} == {"name", "towers"}


def test_paths_are_relative_to_the_recipe_and_hub_names_are_left_alone(tmp_path):
    (tmp_path / "detector.pth").touch()
    (tmp_path / "mine.yaml").write_text("regions: {weights: detector.pth}\ntransformer: {start_from: owner/model}")
    recipe = load_recipe(str(tmp_path / "mine.yaml"))
    assert (recipe.name, recipe.regions.weights) == ("mine", str(tmp_path / "detector.pth"))
    assert recipe.transformer.start_from == "owner/model"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("training: {update: 5}", "training.update: Extra"),
        ("training: {updates: 5}", r"warmup_updates \(500\) must be less than updates \(5\)"),
        ("regions: {extractor: yolo}", "yolo"),
        ("format: 2", "format"),
        ("model: clip", "fusion or visualbert"),
        ("head: {penalty: .inf}", "head.penalty"),
        ("training: [", "not valid YAML"),
        ("", "must hold a recipe's settings"),
    ],
)
def test_a_mistake_names_its_field(tmp_path, content, cause):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(BadInputError, match=cause):
        load_recipe(str(tmp_path / "mine.yaml"))
