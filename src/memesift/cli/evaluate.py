import json
from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options
from memesift.cli.figures import describe


def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Labelled memes.")],
    model: options.Model = None,
    images: options.Images = None,
    features: options.Features = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    as_json: options.Json = False,
) -> None:
    """Measure a version on a labelled file. Nothing is recorded."""
    from memesift.inputs.datafile import Rows

    rows = Rows(file, options.layout(images, columns, positive), labelled=True)
    home = options.open_home()
    version = home.versions.get(model).version

    from memesift.scoring.scorer import Scorer
    from memesift.training.evaluate import evaluate_file

    evaluation = evaluate_file(Scorer.from_home(home, version, features=features), rows)
    skipped = len(rows) - evaluation.n
    if as_json:
        print(json.dumps({"version": version, "skipped": skipped} | evaluation.model_dump()))
        return
    print(f"Version {version} on {describe(evaluation)}")
    if skipped:
        print(f"Left out: {skipped} of the file's {len(rows)} rows.")
