"""Reports our results beside the paper's, and lists how the two experiments differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from memesift.models.visualbert.recipe import VisualBertRecipe
from memesift.schema.card import Evaluation
from memesift.schema.recipes import Recipe
from memesift.training.paper.stages import Result, Stage
from memesift.training.recipe_files import load_recipe

SETTINGS = ("paper-1", "paper-2")

# Test accuracy / AUROC, under settings 1 and 2.
_PUBLISHED: dict[Stage, tuple[str, str]] = {
    "base": ("70.30 / 75.23", "72.60 / 76.84"),
    "picks": ("72.35 / 76.87", "73.10 / 78.45"),
    "pseudo-labels": ("69.80 / 75.88", "72.30 / 77.83"),
    "reviewed": ("71.90 / 76.55", "69.85 / 74.28"),
    "judged": ("71.90 / 76.55", "69.85 / 74.28"),  # it stands in for the paper's review
}


def table(results: Sequence[Result]) -> str:
    """Returns a Markdown table. With several seeds, each figure is a mean with its standard deviation."""
    by_row = defaultdict(list)
    for result in results:
        by_row[result.recipe, result.stage].append(result)
    lines = [["recipe", "stage", "memes", "dev accuracy / AUROC", "test accuracy / AUROC", "the paper's test"]]
    lines.append(["---"] * len(lines[0]))
    for (recipe, stage), runs in by_row.items():
        published = _PUBLISHED[stage][SETTINGS.index(recipe)] if recipe in SETTINGS else " and ".join(_PUBLISHED[stage])
        figures = _figures([each.dev for each in runs]), _figures([each.test for each in runs if each.test])
        lines.append([recipe, stage, f"{fmean(each.trained_on for each in runs):,.0f}", *figures, published])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def departures(recipe: Recipe, results: Sequence[Result]) -> Iterator[str]:
    if not isinstance(recipe, VisualBertRecipe):
        yield f"{recipe.name} is not VisualBERT. It is fitted in closed form, so it has no checkpoints or loss curve."
    else:
        papers = [load_recipe(name).model_dump() for name in SETTINGS]
        if not recipe.reads_precomputed_features:
            yield f"{recipe.name} takes regions from {recipe.regions.extractor}, not from MMF's X-152 (--features)."
        if recipe.training.model_dump() not in [each["training"] for each in papers]:
            yield f"{recipe.name} has its own {recipe.training.updates} updates of {recipe.training.batch_size}."
        yield (
            f"{recipe.name} starts from {recipe.transformer.start_from or 'a COCO-pretrained VisualBERT'}, and runs on "
            "transformers with normalised text; the paper ran MMF."
        )
    rules = recipe.pseudo_labels
    yield f"{recipe.name} cuts out a square of {rules.cutout:g} of the short side, once for each pseudo-label."
    for each in results:
        if each.stage == "pseudo-labels" and each.recipe == recipe.name:
            yield (
                f"{recipe.name}, seed {each.seed}, made {each.added_hateful} hateful and {each.added_harmless} "
                "harmless pseudo-labels with its own second stage. The paper had 822 and 712."
            )


def judges_part(model: str, results: Sequence[Result]) -> list[str]:
    return [
        f"In `judged`, {model} takes the place of the paper's reviewers. For {each.recipe}, seed {each.seed}, it kept "
        f"{each.added_hateful} of the hateful pseudo-labels. The paper's kept 282."
        for each in results
        if each.stage == "judged"
    ]


def draw_losses(results: Sequence[Result], path: Path) -> bool:
    """Saves a plot of the training losses. Returns False, and saves nothing, if no model has a loss curve."""
    recipes = list(dict.fromkeys(each.recipe for each in results if each.checkpoints))
    if not recipes:
        return False
    figure = Figure(figsize=(6 * len(recipes), 4), layout="constrained")
    for axes, recipe in zip(figure.subplots(1, len(recipes), squeeze=False, sharey=True)[0], recipes, strict=True):
        lines = {}
        for result in (each for each in results if each.recipe == recipe):
            points = [(checkpoint.update, checkpoint.loss) for checkpoint in result.checkpoints]
            colour = f"C{list(_PUBLISHED).index(result.stage)}"
            [lines[result.stage]] = axes.plot(*zip(*points, strict=True), ".-", color=colour, alpha=0.8)
        axes.set(xlabel="update", ylabel="training loss, mean since the last point")
        axes.set_title(recipe, parse_math=False)
        axes.legend(lines.values(), lines.keys(), frameon=False)
    figure.savefig(path, dpi=110)
    return True


def _figures(evaluations: Sequence[Evaluation]) -> str:
    def summary(values: list[float]) -> str:
        if not values:
            return "-"
        return f"{100 * fmean(values):.2f}" + (f" ± {100 * stdev(values):.2f}" if len(values) > 1 else "")

    aurocs = [each.auroc for each in evaluations if each.auroc is not None]
    accuracies = [each.accuracy for each in evaluations if each.accuracy is not None]
    return f"{summary(accuracies)} / {summary(aurocs)}"
