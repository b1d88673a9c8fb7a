import getpass
import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from memesift.cli import check, maintenance, options, queue, report

app = typer.Typer(
    help="Check data files, bring people's labels in, take them back, get data out, erase it, and back it up.",
    no_args_is_help=True,
)
app.command()(check.check)
app.command()(queue.queue)
for command in (
    maintenance.forget,
    maintenance.tidy,
    maintenance.backup,
    maintenance.restore,
    maintenance.move,
    maintenance.audit_log,
):
    app.command()(command)


@app.command("import")
def import_labels(
    file: Annotated[Path, typer.Argument(exists=True, help="A labelled data file, or a folder of class folders.")],
    who: Annotated[str | None, typer.Option(metavar="NAME", help="Who labelled them.  [default: your login]")] = None,
    policy: options.Policy = options.HATE,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="They are checked, so they judge challengers and are not trained on.")
    ] = False,
    images: options.Images = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    skip_bad_rows: options.SkipBadRows = False,
    as_json: options.Json = False,
) -> None:
    """Store a file's labels as people's labels, for the next retrain."""
    from memesift.inputs.datafile import Rows
    from memesift.operations.labels import import_labels
    from memesift.schema.meme import Example
    from memesift.schema.policy import word_for_violating
    from memesift.schema.submission import storable
    from memesift.training.datasets import read_labelled, uploads_of

    layout, home = options.layout(images, columns, positive, policy), options.open_home()
    home.policies.get(policy)  # so that a misspelt name is not reported as a missing column
    rows = Rows(file, layout, labelled=True)
    usable, described = read_labelled(home, rows, lambda _: None, skip_bad_rows)
    examples = [Example(row.meme, bool(row.violates)) for row in usable]
    who = storable(who or getpass.getuser())
    import_labels(home, examples, who, "trusted" if trusted else "import", policy, uploads_of(usable))
    violates = sum(example.violates for example in examples)
    word = word_for_violating(policy)
    if as_json:
        counts = {"imported": len(examples), word: violates, "skipped": described.skipped}
        print(json.dumps(counts | ({"unknown": rows.unknown} if rows.unknown else {})))
        return
    print(f"Imported {len(examples)} labels, {violates} of them {word}. Next: memesift retrain")
    if rows.unknown:
        print(f"{rows.unknown} rows have no label under {policy}, and were left out.")


@app.command()
def revoke(
    who: Annotated[str | None, typer.Option(metavar="NAME", help="The reviewer whose labels are undone.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="Only this policy's.  [default: all]")] = None,
    since: options.Since = None,
    until: options.Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count them, and undo nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Undo labels by reviewer, policy and time. They stop acting at once, and their memes return to the queue."""
    if not (who or policy or since or until):
        raise typer.BadParameter("Say which labels, with --who, --policy, --since or --until.")

    from memesift.schema.submission import storable

    home = options.open_home()
    opinions = home.blind_tasks.opinions_by(who and storable(who), since, until)
    labels = [*home.labels.given_by(who and storable(who), since, until), *opinions]
    if policy is not None:
        name = home.policies.get(policy).name
        labels, opinions = ([each for each in some if each.policy == name] for some in (labels, opinions))
    if not dry_run:
        for opinion in opinions:
            home.blind_tasks.undo(opinion.label_id, getpass.getuser())
        home.labels.undo([label.label_id for label in labels], getpass.getuser())
    if as_json:
        print(json.dumps({"revoked": len(labels), "dry_run": dry_run}))
    elif dry_run or not labels:
        print(f"{len(labels)} labels match. None was revoked.")
    else:
        print(
            f"Revoked {len(labels)} labels. A version that learnt from them stays live until you roll back or retrain."
        )


@app.command()
def export(
    output: Annotated[
        Path, typer.Option(metavar="FILE", dir_okay=False, help="A .jsonl or .csv file. Pictures go beside it.")
    ],
    kind: Annotated[
        Literal["labels", "judgements", "candidates", "verdicts", "statements"], typer.Argument(help="What to export.")
    ] = "labels",
    policy: Annotated[
        str, typer.Option(metavar="NAME", help="The policy of the labels or answers, or of the version in --model.")
    ] = options.HATE,
    model: Annotated[str | None, typer.Option(metavar="VERSION", help="Only the verdicts of this version.")] = None,
    since: options.Since = None,
    until: options.Until = None,
    as_json: options.Json = False,
) -> None:
    """Write the labels that stand, the judge's answers, kept unlabelled memes, verdicts, or statements of reasons."""
    if kind == "statements":
        if model or policy != options.HATE:
            raise typer.BadParameter("Statements are chosen by --since and --until, and not by --model or --policy.")
        report.export_statements(output, since, until, as_json)
        return
    if output.suffix.lower() not in (".jsonl", ".csv"):
        raise typer.BadParameter("Its name must end in .jsonl or .csv.", param_hint="--output")
    if kind != "verdicts" and (model or since or until):
        raise typer.BadParameter("--model, --since and --until choose among verdicts: data export verdicts")

    from memesift.operations import export

    home = options.open_home()
    versions = home.versions.of(policy)
    if kind == "verdicts":
        version, is_flat = model and versions.get(model).version, export.is_csv(output)
        entries = export.verdicts(home, policy, version, since, until, flat=is_flat)
    elif kind == "judgements":
        entries = export.judgements(home, policy)
    else:
        entries = export.labels(home, policy) if kind == "labels" else export.candidates(home)
    rows, lacking = export.write(home, entries, output)
    if as_json:
        print(json.dumps({"output": str(output), "rows": rows, "without_picture": lacking}))
        return
    print(f"Wrote {rows} {kind}{f' under {policy}' if kind in ('labels', 'judgements') else ''} to {output}.")
    if lacking:
        advice = "give `train` --skip-bad-rows to go on without them" if kind == "labels" else "`score` refuses them"
        print(f"{lacking} have `picture_needed`, as theirs was not kept. Put your copy at each `img`, or {advice}.")
