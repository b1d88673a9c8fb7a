import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.inputs.columns import Layout


def score(
    image: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, help="The picture file.")] = None,
    text: Annotated[str | None, typer.Option(metavar="T", help="The words in the picture.")] = None,
    input_file: Annotated[
        Path | None, typer.Option("--input", metavar="FILE", exists=True, dir_okay=False, help="A data file to score.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Where its verdicts go: .jsonl or .csv.")
    ] = None,
    model: options.Model = None,
    images: options.Images = None,
    features: options.Features = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Score one meme, or a file of them, with no server. Nothing is recorded. A file resumes after a kill."""
    one_meme = image is not None or text is not None
    if one_meme and not (input_file or output):
        _score_meme(image, text, model, features, as_json)
    elif input_file and output and not one_meme:
        if output.suffix.lower() not in (".jsonl", ".csv"):
            raise typer.BadParameter("Its name must end in .jsonl or .csv.", param_hint="--output")
        if output.exists() and output.samefile(input_file):
            raise typer.BadParameter("It would overwrite the input.", param_hint="--output")
        _score_file(input_file, output, options.layout(images, columns), model, features, as_json)
    else:
        raise typer.BadParameter("Give IMAGE, --text or both; or else --input and --output.")


def _score_meme(image: Path | None, text: str | None, model: str | None, features: Path | None, as_json: bool) -> None:
    from memesift.inputs.datafile import read_picture_file
    from memesift.inputs.memes import decode_meme
    from memesift.schema.verdict import Submission

    submission = Submission.parse({"image": read_picture_file(image) if image else None, "text": text})
    meme = decode_meme(submission, image.stem if image else None)
    home = options.open_home()
    version = home.versions.get(model).version

    from memesift.scoring.scorer import Scorer

    scorer = Scorer.from_home(home, version, features=features)
    verdict = scorer.verdict(meme, scorer.score([meme])[0])
    if as_json:
        print(verdict.model_dump_json())
    else:
        notes = ", ".join([f"version {verdict.model_version}", *verdict.warnings])
        print(f"{verdict.decision}: score {verdict.score:.4f} ({notes})")


def _score_file(
    path: Path, output: Path, layout: "Layout", model: str | None, features: Path | None, as_json: bool
) -> None:
    from memesift.inputs.datafile import Rows
    from memesift.schema.errors import BadInputError

    rows = Rows(path, layout, labelled=False)
    home = options.open_home()
    version = home.versions.get(model)

    from memesift.scoring.files import write_verdicts
    from memesift.scoring.scorer import Scorer

    scorer = Scorer.from_home(home, version.version, features=features)
    bad = write_verdicts(scorer, rows, output, f"{version.sha256} {features}")
    if bad == len(rows):
        raise BadInputError(f"No row of {path} could be scored. {output} has each row's error.")
    if as_json:
        print(json.dumps({"output": str(output), "scored": len(rows) - bad, "errors": bad}))
    else:
        print(f"Scored {len(rows) - bad} of {len(rows)} rows into {output}.")
