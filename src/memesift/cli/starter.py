from pathlib import Path
from typing import Annotated

import typer

from memesift.cli.figures import describe, describe_early_exits, describe_precisions


def build_starter(
    config: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Such as training/starter/starter.yaml.")],
    data: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="Holds the files that the config names.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the starter is written.")],
    rules_only: Annotated[
        bool, typer.Option("--rules-only", help="Rebuild only the written rules and early exits, at --out.")
    ] = False,
) -> None:
    """Build a starter model. After a kill, the same command resumes."""
    from memesift.home import Home
    from memesift.inputs.config_files import read_config
    from memesift.schema.settings import Settings
    from memesift.training.starter.build import build, build_rules
    from memesift.training.starter.config import StarterConfig

    home, settings = Home(Settings.load()), read_config(StarterConfig, config)
    if rules_only:
        build_rules(home, settings, data, out)
        print(f"The weights for written rules are in {out}.")
        return
    card = build(home, settings, data, out)
    print(f"Memes that nothing was fitted on: {describe(card.held_out)}")
    print(f"Validation sentences: {describe(card.validation)}")
    print(describe_precisions(card))
    print(describe_early_exits(card))
