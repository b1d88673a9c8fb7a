import importlib.util
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.inputs.columns import Layout
    from memesift.inputs.places import Place
    from memesift.schema.version import Version
    from memesift.scoring.batch import BatchEngine
    from memesift.scoring.sources import EnabledPolicies
    from memesift_client.replies import Verdict


class _Cluster(NamedTuple):
    scheduler: str | None
    workers: int | None


def score(
    image: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, help="A picture or a video.")] = None,
    text: Annotated[str | None, typer.Option(metavar="T", help="The words in the picture, or else it is read.")] = None,
    caption: Annotated[str | None, typer.Option(metavar="C", help="The post's own words.")] = None,
    input_file: Annotated[
        str | None, typer.Option("--input", metavar="FILE", help="A data file or a folder of pictures, also on S3.")
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Where its verdicts go: .jsonl, .csv or .parquet, also on S3.")
    ] = None,
    model: options.Model = None,
    images: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the pictures are, if not beside the file. Also on S3.")
    ] = None,
    features: options.Features = None,
    columns: options.Columns = None,
    engine: Annotated[Literal["process", "dask"], typer.Option(help="Where a file is scored.")] = "process",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, instead of a cluster on this machine.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Workers in the cluster on this machine: one for 4 cores.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score one meme, or a file of them, with no server. Nothing is recorded. A file resumes after a kill."""
    one_meme, cluster = (image, text, caption) != (None, None, None), _cluster(engine, scheduler, workers)
    if one_meme and not (input_file or output or cluster):
        _score_meme(image, text, caption, model, features, as_json)
    elif input_file and output and not one_meme:
        source = _input(input_file)
        target, layout = _output(output, source), options.layout(_images(images) if images else None, columns)
        _score_file(source, target, layout, model, features, cluster, as_json)
    else:
        raise typer.BadParameter(
            "Give IMAGE, --text or both, and any --caption; or else --input and --output, and any --engine."
        )


def _cluster(engine: str, scheduler: str | None, workers: int | None) -> _Cluster | None:
    if engine != "dask":
        if scheduler is not None or workers:
            raise typer.BadParameter("--scheduler and --workers need --engine dask.")
        return None
    if scheduler is not None and not scheduler.strip():  # a variable that was not set must not start a cluster here
        raise typer.BadParameter("It is empty.", param_hint="--scheduler")
    if scheduler and workers:
        raise typer.BadParameter("A scheduler has its own workers.", param_hint="--workers")
    if not importlib.util.find_spec("distributed"):
        raise typer.BadParameter("It needs the extra `dask`. In a clone: pip install '.[dask]'", param_hint="--engine")
    return _Cluster(scheduler, workers)


def _place(text: str, flag: str) -> "Place":
    from memesift.inputs.places import parse_place

    try:
        return parse_place(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def _input(text: str) -> "Place":
    if isinstance(place := _place(text, "--input"), Path) and not place.exists():
        raise typer.BadParameter(f"{place} does not exist.", param_hint="--input")
    return place


def _output(text: str, source: "Place") -> "Place":
    from memesift.scoring.outputs import WRITERS

    if (place := _place(text, "--output")).suffix.lower() not in WRITERS:
        raise typer.BadParameter("Its name must end in .jsonl, .csv or .parquet.", param_hint="--output")
    both_here = isinstance(place, Path) and isinstance(source, Path) and place.exists() and place.samefile(source)
    if both_here or place == source:
        raise typer.BadParameter("It would overwrite the input.", param_hint="--output")
    if not isinstance(place, Path):
        place.check_bucket()
    elif place.is_dir():
        raise typer.BadParameter(f"{place} is a folder.", param_hint="--output")
    return place


def _images(text: str) -> "Place":
    if not (place := _place(text, "--images")).is_dir():
        raise typer.BadParameter(f"There is no folder {place}.", param_hint="--images")
    return place


def _score_meme(
    image: Path | None, text: str | None, caption: str | None, model: str | None, features: Path | None, as_json: bool
) -> None:
    from memesift.inputs.memes import decode_meme
    from memesift.inputs.rows import read_picture_file
    from memesift.schema.submission import Submission
    from memesift.scoring.sources import versions_to_score

    submission = Submission.parse(
        {"image": read_picture_file(image) if image else None, "text": text, "caption": caption}
    )
    meme = decode_meme(submission, image.stem if image else None)
    home = options.open_home()
    version, enabled = versions_to_score(home, model)

    from memesift.scoring.policy_set import PolicySet

    [verdict] = PolicySet.from_home(home, version, enabled, features).verdicts([home.reader.read(meme)])
    print(verdict.model_dump_json() if as_json else _describe(verdict))


def _describe(verdict: "Verdict") -> str:
    notes = ", ".join([f"version {verdict.model_version}", *verdict.warnings])
    lines = [f"{verdict.decision}: score {verdict.score:.4f} ({notes})"]
    if [*verdict.policies] != ["hate"]:
        width = max(map(len, verdict.policies))
        for name, each in verdict.policies.items():
            score = "unavailable" if each.score is None else f"{each.score:.4f}"
            lines.append(f"  {name:<{width}}  {each.decision:<6}  {score}")
    return "\n".join(lines)


def _score_file(
    path: "Place",
    output: "Place",
    layout: "Layout",
    model: str | None,
    features: Path | None,
    cluster: _Cluster | None,
    as_json: bool,
) -> None:
    from memesift.inputs.datafile import Rows
    from memesift.schema.errors import BadInputError
    from memesift.scoring.batch import write_verdicts
    from memesift.scoring.sources import versions_to_score

    rows = Rows(path, layout, labelled=False)
    home = options.open_home()
    version, enabled = versions_to_score(home, model)
    with _engine(home, version, enabled, features, cluster) as engine:
        models = f"{version.sha256} {features} {enabled.identity}"
        bad = write_verdicts(engine, rows, output, models, home.settings.home / "journals")
    if bad == len(rows):
        raise BadInputError(f"No row of {path} could be scored. {output} has each row's error.")
    if as_json:
        print(json.dumps({"output": str(output), "scored": len(rows) - bad, "errors": bad}))
    else:
        print(f"Scored {len(rows) - bad} of {len(rows)} rows into {output}.")


@contextmanager
def _engine(
    home: "Home", version: "Version", enabled: "EnabledPolicies", features: Path | None, cluster: _Cluster | None
) -> Iterator["BatchEngine"]:
    if cluster:
        from memesift.scoring.cluster.engine import on_dask
        from memesift.scoring.cluster.job import Job

        with on_dask(Job.of(home, version, enabled, features), *cluster) as engine:
            yield engine
    else:
        from memesift.scoring.files import OneProcess
        from memesift.scoring.policy_set import PolicySet

        yield OneProcess(PolicySet.from_home(home, version, enabled, features))
