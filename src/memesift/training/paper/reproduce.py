"""Runs every stage under every recipe and seed. It publishes nothing, and stores no meme in the home."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from memesift.home import Home
from memesift.models.registry import is_trainable
from memesift.schema.errors import BadInputError
from memesift.schema.policy import HATE
from memesift.schema.recipes import Recipe
from memesift.schema.recipes.parts import PseudoLabels
from memesift.training.distributed.launcher import refuse_launcher
from memesift.training.paper import report
from memesift.training.paper.data import read_data
from memesift.training.paper.judged import JudgeFilter
from memesift.training.paper.stages import Result, Stages
from memesift.training.train import untrained_model


class Reproduction(BaseModel):
    results: list[Result]
    table: str
    departures: list[str]
    loss_curves: Path | None
    cutouts_awaited: int
    judge_failure: str | None
    """Why the stage `judged` is missing for some or all seeds, if it was asked for."""


def reproduce(
    home: Home,
    recipes: Sequence[Recipe],
    seeds: int,
    hateful_memes: Path,
    memotion: Path,
    reviewed: Path | None,
    out: Path,
    *,
    ask_judge: bool = False,
) -> Reproduction:
    refuse_launcher("reproduce")
    if ask_judge and not home.judge:
        raise BadInputError("--ask-judge needs a judge. Set judge_url and judge_model.")
    if untrainable := [recipe.name for recipe in recipes if not is_trainable(recipe)]:
        raise BadInputError(f"The experiment trains each recipe, and {untrainable[0]} cannot be trained.")
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise BadInputError("The recipes need different names, as their results are filed under them.")
    recipes = [_as_the_paper(recipe) for recipe in recipes]
    data = read_data(
        hateful_memes, memotion, reviewed, untrained_model(home, recipes[0]).check, home.quarantines.pictures()
    )
    hate, per_day = home.policies.get(HATE), home.settings.judge_per_day
    judge = JudgeFilter(home.engine, home.judge, hate, per_day, out) if ask_judge and home.judge else None
    results, awaited, failure = [], 0, None
    for recipe in recipes:
        for seed in range(recipe.seed, recipe.seed + seeds):
            model = untrained_model(home, recipe.model_copy(update={"seed": seed}))
            stages = Stages(model.at("fp32"), data, out, None if failure else judge)  # only fp32 is checked here
            results += stages.run()
            awaited += stages.cutouts_awaited
            failure = failure or stages.judge_failure
    departures = [*data.departures(), *(each for recipe in recipes for each in report.departures(recipe, results))]
    departures += report.judges_part(judge.judge.model, results) if judge else []
    curves = out / "loss.png"
    return Reproduction(
        results=results,
        table=report.table(results),
        departures=departures,
        loss_curves=curves if report.draw_losses(results, curves) else None,
        cutouts_awaited=awaited,
        judge_failure=failure,
    )


def _as_the_paper(recipe: Recipe) -> Recipe:
    if recipe.pseudo_labels.method == "paper":
        return recipe
    return recipe.model_copy(update={"pseudo_labels": PseudoLabels.model_validate("paper")})
