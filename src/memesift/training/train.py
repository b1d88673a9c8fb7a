"""A new version from labelled files."""

from collections.abc import Sequence

from memesift.inputs.datafile import Rows
from memesift.models.devices import pick_device
from memesift.models.regions.encoder import open_regions
from memesift.models.visualbert import VisualBert
from memesift.registry.model_store import LOCK, add_version, check_can_serve
from memesift.schema.meme import Meme
from memesift.schema.recipe import PrecomputedRegions, Recipe
from memesift.schema.version import Version
from memesift.store.home import Home
from memesift.training.challenger import trained
from memesift.training.datasets import read_examples, split_examples


def train(
    home: Home,
    recipe: Recipe,
    train_files: Sequence[Rows],
    val_file: Rows,
    *,
    publish: bool,
    skip_bad_rows: bool = False,
) -> Version:
    if publish:
        check_can_serve(recipe)
    device = pick_device(home.settings.device)
    encoder = open_regions(recipe.regions, home.features, device, allow_pickle=home.settings.allow_pickle)
    model = VisualBert.untrained(recipe, encoder, device)

    def check(meme: Meme) -> None:
        if isinstance(recipe.regions, PrecomputedRegions):  # a detector takes any picture, but a file may be missing
            model.features(meme)

    read = [read_examples(home, rows, "train", check, skip_bad_rows) for rows in train_files]
    val, val_description = read_examples(home, val_file, "val", check, skip_bad_rows)
    examples = split_examples([example for examples, _ in read for example in examples], val, recipe)
    files = [description for _, description in read] + [val_description]
    with trained(home, model, examples, files) as challenger, home.lock(LOCK):
        return add_version(
            home, challenger.model_files, challenger.card, examples, challenger.fingerprint, live=publish
        )
