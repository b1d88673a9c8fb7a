"""The `memesift` command. So that `--help` is quick, each command imports what it needs only when it runs."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from memesift import __version__
from memesift.cli import (
    backtest,
    data,
    doctor,
    evaluate,
    judge,
    keys,
    lists,
    logs,
    models,
    policies,
    quality,
    quarantine,
    report,
    reproduce,
    retrain,
    score,
    serve,
    starter,
    thresholds,
    train,
)

app = typer.Typer(
    help="Scores memes for hate and for your own policies, and gets better from its own traffic.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command()(score.score)
app.command(cls=train.TrainCommand)(train.train)
app.command()(evaluate.evaluate)
app.command()(retrain.retrain)
app.command()(backtest.backtest)
app.command()(report.report)
app.command()(quality.quality)
app.command()(reproduce.reproduce)
app.command()(doctor.doctor)
app.command(hidden=True)(starter.build_starter)
app.add_typer(data.app, name="data")
app.add_typer(judge.app, name="judge")
app.add_typer(keys.app, name="keys")
app.add_typer(lists.app, name="lists")
app.add_typer(models.app, name="models")
app.add_typer(policies.app, name="policies")
app.add_typer(quarantine.app, name="quarantine")
app.add_typer(thresholds.app, name="thresholds")


def _print_version(requested: bool) -> None:
    if requested:
        print(f"memesift {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where state is kept, instead of MEMESIFT_HOME.")
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it and exit.")
    ] = False,
) -> None:
    if home:
        os.environ["MEMESIFT_HOME"] = str(home)


def main(arguments: list[str] | None = None) -> None:
    logs.start()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # memesift checks and reports the loaded weights itself
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or else each failed handshake puts a plain line in a JSON log
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app(arguments, prog_name="memesift")
    except Exception as error:
        from memesift.schema.errors import MemesiftError

        if not isinstance(error, MemesiftError | OSError):
            raise
        logs.log_fatal_error(error)
        sys.exit(1)
