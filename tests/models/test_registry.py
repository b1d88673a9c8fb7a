import subprocess
import sys

import pytest
from pydantic import TypeAdapter, ValidationError

from memesift.models.protocol import Model
from memesift.models.registry import KINDS, recipe_class
from memesift.schema.recipes import Recipe
from memesift.training.recipe_files import load_recipe
from memesift.training.train import untrained_model
from tests.support import tiny_classifier, tiny_fusion


def test_every_kind_follows_the_protocol_and_its_recipe_survives_json(home, towers, recipe_file, tmp_path):
    files = [
        tiny_fusion.write_recipe(tmp_path / "fusion.yaml", towers),
        recipe_file,
        tiny_classifier.write_recipe(tmp_path / "vit.yaml", tiny_classifier.save_untrained(tmp_path / "vit", "vit")),
    ]
    models = [untrained_model(home, load_recipe(str(file))) for file in files]
    assert [model.recipe.model for model in models] == list(KINDS)
    for model in models:
        assert isinstance(model, Model)
        parsed = TypeAdapter(Recipe).validate_json(TypeAdapter(Recipe).dump_json(model.recipe))
        assert (type(parsed), parsed) == (recipe_class(model.recipe.model), model.recipe)


def test_a_recipe_of_an_unknown_kind_is_refused():
    with pytest.raises(ValidationError, match="'fusion', 'visualbert', 'classifier'"):
        TypeAdapter(Recipe).validate_python({"name": "mine", "model": "clip"})


@pytest.mark.parametrize("first", ["memesift.schema.card", "memesift.models.classifier.recipe"])
def test_cards_and_recipes_of_every_kind_are_parsed_without_pytorch(first):
    code = (
        f"import sys, {first}, memesift.schema.card, memesift.training.recipe_files; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
