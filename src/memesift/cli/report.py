import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options

_SUFFIXES = (".json", ".csv", ".html")


def report(
    since: options.Since = None,
    until: options.Until = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write it, as .json, .csv or .html.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Count a period's posts, removals, reports and appeals, by policy, language and country."""
    if output and output.suffix.lower() not in _SUFFIXES:
        raise typer.BadParameter("Its name must end in .json, .csv or .html.", param_hint="--output")

    from memesift.operations.report import formats, wording
    from memesift.operations.report.figures import make_report
    from memesift.schema.report import Period
    from memesift.store.blobs import atomic_write

    period = Period.parse({"since": since, "until": until})
    home = options.open_home()
    made = make_report(home.engine, home.events, period)
    if output:
        with atomic_write(output) as temporary:
            temporary.write_text(formats.WRITERS[output.suffix.lower()[1:]](made), encoding="utf-8", newline="")
    if as_json:
        print(made.model_dump_json())
        return
    print(f"{wording.describe_period(made)}:")
    for each in wording.headlines(made):
        print(f"  {each.title:<16}{each.value:>12}   {each.detail}")
    where = f"The report is in {output}." if output else "For each policy, language and country: --output report.html"
    print(*wording.notes(made), where, sep="\n")


def export_statements(output: Path, since: datetime | None, until: datetime | None, as_json: bool) -> None:
    if output.suffix.lower() != ".jsonl":
        raise typer.BadParameter("Its name must end in .jsonl.", param_hint="--output")

    from memesift.operations.dsa_export import statement_lines
    from memesift.schema.report import Period
    from memesift.store.blobs import atomic_write

    period, rows = Period.parse({"since": since, "until": until}), 0
    home = options.open_home()
    with atomic_write(output) as temporary, temporary.open("w", encoding="utf-8") as file:
        for line in statement_lines(home.engine, home.events, period):
            file.write(line)
            rows += 1
    written = f"Wrote {rows} statements to {output}, as the DSA Transparency Database takes them."
    print(json.dumps({"output": str(output), "rows": rows}) if as_json else written)
