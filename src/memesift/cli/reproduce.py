from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options


def reproduce(
    hateful_memes: Annotated[
        Path,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="The Hateful Memes set, as it is unpacked."),
    ],
    memotion: Annotated[
        Path,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Holds labels.csv and label_memotion.jsonl."),
    ],
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", metavar="NAME|FILE", help="Instead of paper-1 and paper-2. Repeatable."),
    ] = None,
    features: options.Features = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many times to run each stage.")] = 1,
    reviewed: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Memotion pictures that people found hateful."),
    ] = None,
    ask_judge: Annotated[
        bool, typer.Option("--ask-judge", help="Add the stage `judged`, which sends Memotion memes to the judge.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="For the results.")] = Path("reproduction"),
    as_json: options.Json = False,
) -> None:
    """Run the paper's Table 2. After a kill, the same command resumes."""
    from memesift.schema.errors import BadInputError, MemesiftError
    from memesift.training.paper.report import SETTINGS
    from memesift.training.paper.reproduce import reproduce
    from memesift.training.paper.stages import CUTOUTS
    from memesift.training.recipe_files import load_recipe

    chosen = [load_recipe(name) for name in recipes or SETTINGS]
    if features:
        chosen = [recipe.with_precomputed_features(features) for recipe in chosen]
    found = reproduce(options.open_home(), chosen, seeds, hateful_memes, memotion, reviewed, out, ask_judge=ask_judge)
    if as_json:
        print(found.model_dump_json(exclude={"results": {"__all__": {"pool"}}}))
    else:
        print(found.table, "\nDepartures from the paper:", *(f"- {each}" for each in found.departures), sep="\n")
        print(f"\nEach stage's id,proba,label file is in {out}." + " So is loss.png." * bool(found.loss_curves))
    if found.judge_failure:
        raise MemesiftError(f"The stage `judged` is not complete. {found.judge_failure}")
    if found.cutouts_awaited:
        raise BadInputError(
            f"The stages that add Memotion memes wait for features of the pictures in {out / CUTOUTS}. Make them with "
            f"the extractor that made the others, put them in {features}, and run the same command again."
        )
