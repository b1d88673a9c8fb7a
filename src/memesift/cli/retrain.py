import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.schema.retrain import RetrainResult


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
    """Train a challenger on people's labels and pseudo-labels, and publish it if it passes the gate."""
    seconds, layout = options.interval(every, "--every"), options.layout(images, columns)

    from memesift.operations.schedule import lower_priority, retraining
    from memesift.training.distributed.launcher import refuse_launcher

    refuse_launcher("retrain")
    lower_priority()
    home = options.open_home()
    if seconds:
        arguments = [f"--{name}={path}" for name, path in (("pool", pool), ("images", images)) if path]
        arguments += [f"--column={column}" for column in columns or []] + ["--dry-run"] * dry_run + ["--json"] * as_json
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with retraining(seconds, home.settings, arguments):
            while True:
                signal.pause()

    from memesift.inputs.datafile import Rows
    from memesift.training.retrain.run import retrain

    turn = retrain(home, Rows(pool, layout, labelled=False) if pool else None, dry_run=dry_run)
    print(turn.model_dump_json() if as_json else _describe(turn))


def _describe(turn: "RetrainResult") -> str:
    selection, subject = turn.selection, f" version {turn.version}" if turn.version else ""
    lines = [f"{turn.outcome.capitalize()}{subject}. {turn.reason}"]
    if turn.waiting:
        lines = [f"Version {turn.version} waits for a person: memesift models promote {turn.version}", turn.reason]
    if selection.fell:
        fell = ", ".join(f"{count} {step.replace('_', ' ')}" for step, count in selection.fell.items() if count)
        lines.append(
            f"Pseudo-labels: of {selection.candidates + selection.pool} memes, {selection.hateful} hateful and "
            f"{selection.not_hateful} harmless were chosen. Left out: {fell or 'none'}."
        )
    if selection.control:
        lines.append(
            f"With them, {selection.control}, so they were {'kept' if selection.pseudo_labels_kept else 'dropped'}."
        )
    return "\n".join(lines)
