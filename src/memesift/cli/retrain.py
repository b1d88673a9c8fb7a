from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options
from memesift.training.schedule import parse_interval, repeat


def retrain(
    pool: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Unlabelled memes to pseudo-label too."),
    ] = None,
    every: Annotated[str | None, typer.Option(metavar="INTERVAL", help="Repeat until stopped, such as 6h.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be added, and train nothing.")] = False,
    images: options.Images = None,
    columns: options.Columns = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each turn as one line of JSON.")] = False,
) -> None:
    """Train on what the service has logged, and publish the result unless it is worse."""
    try:
        seconds = None if every is None else parse_interval(every)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--every") from None
    layout = options.layout(images, columns)
    home = options.open_home()

    from memesift.inputs.datafile import Rows
    from memesift.training.retrain import retrain

    def run_turn() -> None:
        turn = retrain(home, Rows(pool, layout, labelled=False) if pool else None, dry_run=dry_run)
        subject = f" version {turn.version}" if turn.version else ""
        print(turn.model_dump_json() if as_json else f"{turn.outcome.capitalize()}{subject}. {turn.reason}", flush=True)

    if seconds is None:
        run_turn()
    else:
        repeat(run_turn, seconds)
