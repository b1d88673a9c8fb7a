"""Makes a new version from labelled files, or from the examples of an earlier version."""

from collections.abc import Sequence

from memesift.home import Home
from memesift.inputs.datafile import Rows
from memesift.models.devices import pick_device
from memesift.models.protocol import Model, fast_precisions
from memesift.models.registry import model_class
from memesift.registry.model_store import LOCK, add_version, check_can_serve
from memesift.registry.starter import starter_folder
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example
from memesift.schema.policy import HATE, Policy
from memesift.schema.recipes import Recipe
from memesift.schema.version import Version
from memesift.scoring.loader import ModelLoader
from memesift.scoring.scorer import effective_precision
from memesift.stats.thresholds import effective_targets, settings_for
from memesift.training.challenger import trained
from memesift.training.datasets import keep_examples, read_labelled
from memesift.training.distributed.context import ALONE, DistributedContext
from memesift.training.distributed.job_spec import stop_followers
from memesift.training.distributed.launcher import refuse_launcher
from memesift.training.early_exit import serving_with, with_early_exits
from memesift.training.fidelity import starters_checks
from memesift.training.splitting import split_examples


def train(
    home: Home,
    recipe: Recipe,
    train_files: Sequence[Rows],
    val_file: Rows,
    *,
    publish: bool,
    policy: str = HATE,
    skip_bad_rows: bool = False,
    distributed: DistributedContext = ALONE,
) -> Version:
    """Under a launcher, only the first process calls this. The others must be running `follow`."""
    if publish:
        check_can_serve(recipe)
    its = home.policies.get(policy)
    model = untrained_model(home, recipe, its)
    read = [read_labelled(home, rows, model.check, skip_bad_rows) for rows in train_files]
    val, val_description = read_labelled(home, val_file, model.check, skip_bad_rows)
    train_rows = [row for rows, _ in read for row in rows]
    examples = split_examples(
        [Example(row.meme, bool(row.violates)) for row in train_rows],
        [Example(row.meme, bool(row.violates), "val") for row in val],
        model,
        policy,
    )
    examples = keep_examples(home, examples, [*train_rows, *val])  # last, so that refused data leaves no trace
    files = [description for _, description in read] + [val_description]
    training = trained(home, model, examples, files, distributed=distributed, policy=policy, revision=its.revision)
    with training as challenger:
        stop_followers(distributed)
        card = with_early_exits(challenger, home.settings).card
        with home.lock(LOCK):
            return add_version(home, challenger.model_files, card, examples, challenger.fingerprint, live=publish)


def repeat(home: Home, version: Version) -> Version:
    """Trains a new version from the same recipe, seed and examples, and does not make it live."""
    refuse_launcher("models repeat")
    if not (examples := home.versions.examples(version.version)):
        raise BadInputError("The starter comes without its data, so it cannot be trained again here.")
    card = version.card
    model = ModelLoader.of_home(home, home.features).load_archive(version).model.untrained_copy()
    if card.learnt_in in ("fp32", *fast_precisions(model, "auto")):
        model = model.at(card.learnt_in)
    training = trained(home, model, examples, card.files, card.parent, policy=card.policy, revision=card.revision)
    with training as again:
        # `retrain` may have set the review threshold and the early exits on traffic, which is not among the examples.
        kept = again.card.model_copy(update={"thresholds": card.thresholds, "traffic_shares": card.traffic_shares})
        kept.judge = card.judge
        kept = serving_with(again._replace(card=kept), card.early_exits, home.settings).card
        with home.lock(LOCK):
            return add_version(home, again.model_files, kept, examples, again.fingerprint, live=False)


def untrained_model(home: Home, recipe: Recipe, policy: Policy | None = None) -> Model:
    """Returns the model in the precision that it will probably serve in, so that it trains on the same features."""
    name = policy.name if policy else HATE
    settings = settings_for(name, home.settings)
    device = pick_device(settings.device)
    recipe = recipe.model_copy(update={"decisions": effective_targets(recipe, settings)})
    starter = starter_folder(settings.starter) if recipe.builds_on_the_starter else None
    recipe = with_the_rule_of(policy, recipe) if policy and starter else recipe
    model = model_class(recipe.model).from_recipe(recipe, settings, starter, home.features, device)
    if (checks := starters_checks(model, name, settings)) is not None:
        return model.at(effective_precision(model, checks, settings))
    return model.at([*fast_precisions(model, settings.precision), "fp32"][0])


def with_the_rule_of(policy: Policy, recipe: Recipe) -> Recipe:
    """Returns the recipe, set to start from the policy's rule where it would start from the starter's sense of hate."""
    starts_from_the_rule = policy.name != HATE and recipe.builds_on_the_starter
    return recipe.model_copy(update={"rule": policy.rule}) if starts_from_the_rule else recipe
