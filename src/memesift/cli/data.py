import getpass
import json
from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options

app = typer.Typer(help="Bring people's labels into the home.", no_args_is_help=True)


@app.command("import")
def import_labels(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Labelled memes.")],
    who: Annotated[str | None, typer.Option(metavar="NAME", help="Who labelled them.  [default: your login]")] = None,
    images: options.Images = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    skip_bad_rows: options.SkipBadRows = False,
    as_json: options.Json = False,
) -> None:
    """Store a file's labels as people's labels, for the next retrain."""
    from memesift.inputs.datafile import Rows
    from memesift.schema.verdict import storable
    from memesift.training.datasets import read_examples

    rows = Rows(file, options.layout(images, columns, positive), labelled=True)
    home = options.open_home()
    examples, described = read_examples(home, rows, "train", lambda _: None, skip_bad_rows)
    home.labels.add(examples, storable(who or getpass.getuser()), source="import")
    hateful = sum(example.hateful for example in examples)
    if as_json:
        print(json.dumps({"imported": len(examples), "hateful": hateful, "skipped": described.skipped}))
    else:
        print(f"Imported {len(examples)} labels, {hateful} of them hateful. Learn from them with: memesift retrain")
