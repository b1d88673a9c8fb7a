import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memesift.cli import options
from memesift.cli.figures import describe

if TYPE_CHECKING:
    from memesift.training.evaluate import FileEvaluation

_OUTCOMES = {
    "better": "Version {} ranks these memes better.",
    "worse": "Version {} ranks these memes worse.",
    "unclear": "These memes do not show which version ranks better.",
    "too_few": "There are too few memes of one class to say which version ranks better.",
}


def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, help="A labelled data file, or a folder of class folders.")],
    model: options.Model = None,
    policy: options.Policy = "hate",
    against: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Compare with this version, on the same memes.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", dir_okay=False, writable=True, help="Write plots, slices and mistakes."),
    ] = None,
    slices: Annotated[
        list[str] | None,
        typer.Option(
            "--slice", metavar="COLUMN", help="Slice the report by it. Repeatable.  [default: those with few values]"
        ),
    ] = None,
    images: options.Images = None,
    features: options.Features = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    as_json: options.Json = False,
) -> None:
    """Measure a version on a labelled file. Nothing is recorded."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("Its name must end in .html.", param_hint="--report")
    if slices and not report:
        raise typer.BadParameter("Slices are part of the report. Add --report FILE.html.", param_hint="--slice")

    from memesift.inputs.datafile import Rows

    rows = Rows(file, options.layout(images, columns, positive, policy), labelled=True)
    sliced = []
    for name in slices or []:
        if (column := rows.column(name)) is None:
            raise typer.BadParameter(f"{file} has no column {name!r}. {rows.list_columns()}", param_hint="--slice")
        sliced.append(column)
    home = options.open_home()
    versions = home.versions.of(policy)
    version, other = versions.get(model), versions.get(against) if against else None
    if other and other.version == version.version:
        raise typer.BadParameter(f"Version {against} is the one being measured. Name another.", param_hint="--against")
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)  # to fail now, and not after the scoring

    from memesift.training.evaluate import evaluate_against, evaluate_file

    found = evaluate_file(home, version, rows, features)
    if other:
        found = evaluate_against(home, other, found, features)
    if report:
        from memesift.training.report.page import write_report

        write_report(home, found, sliced, report)
    if as_json:
        print(json.dumps(_fields(found) | ({"report": str(report)} if report else {})))
    else:
        print(_describe(found) + f"\nThe report is in {report}." * bool(report))


def _fields(found: "FileEvaluation") -> dict[str, Any]:
    fields = {
        "version": found.subject.version.version,
        "skipped": found.skipped,
    } | found.subject.evaluation.model_dump()
    if found.against and (change := found.difference):
        fields["against"] = {"version": found.against.version.version} | found.against.evaluation.model_dump()
        bounds = {name: change.comparison and getattr(change.comparison, name) for name in ("gain", "low", "high")}
        fields["comparison"] = bounds | {"outcome": change.outcome, "fixed": change.fixed, "broken": change.broken}
    return fields


def _describe(found: "FileEvaluation") -> str:
    versions = filter(None, (found.subject, found.against))
    lines = [
        f"Version {each.version.version} on {describe(each.evaluation, each.version.card.policy)}" for each in versions
    ]
    if found.against and (change := found.difference):
        subject = found.subject.version.version
        lines.append(_OUTCOMES[change.outcome].format(subject))
        if pair := change.comparison:
            bounds = f"{pair.low:+.3f} to {pair.high:+.3f}, each a one-sided 95% bound"
            lines.append(f"  AUROC    {pair.gain:+.3f} ({bounds})")
        other = found.against.version.version
        lines.append(f"  Version {subject} fixes {change.fixed} of {other}'s mistakes, and adds {change.broken}.")
    if found.skipped:
        lines.append(f"Left out: {found.skipped} of the file's {len(found.file)} rows.")
    return "\n".join(lines)
