import json
from typing import Annotated

import typer

from memesift.cli import options
from memesift.cli.figures import describe, describe_decisions
from memesift.schema.errors import NoModelError
from memesift.schema.version import Version

app = typer.Typer(help="List versions, and choose which is live.", no_args_is_help=True)


@app.command("list")
def list_versions(as_json: options.Json = False) -> None:
    """List every version, the oldest first."""
    from rich.console import Console
    from rich.table import Table

    versions = options.open_home().versions.all()
    if as_json:
        print(json.dumps([version.model_dump(mode="json") for version in versions]))
        return
    if not versions:
        print(NoModelError())
        return
    table = Table("version", "state", "recipe", "created (UTC)", "val AUROC", "gate", box=None, pad_edge=False)
    for each in versions:
        card = each.card
        created, auroc = f"{card.created:%Y-%m-%d %H:%M}", f"{card.validation.auroc:.3f}"
        table.add_row(each.version, _state(each), card.recipe.name, created, auroc, each.reason)
    Console(markup=False, emoji=False).print(table)


@app.command()
def show(
    version: Annotated[str | None, typer.Argument(help="By default, the live one.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show a version's model card."""
    home = options.open_home()
    shown = home.versions.get(version)
    if as_json:
        print(shown.model_dump_json())
        return
    card = shown.card
    origin = f"from version {card.parent}" if card.parent else "from files"
    print(f"Version {shown.version} ({_state(shown)}), trained {origin} on {card.created:%Y-%m-%d at %H:%M} UTC")
    if shown.reason:
        print(f"Gate: {shown.reason}")
    print(f"Recipe: {card.recipe.name}, seed {card.recipe.seed}, encoder {card.encoder}")
    print(describe_decisions(card, home.settings))
    print(f"Files: {', '.join(file.name for file in card.files) or 'none'}")
    for count in card.counts:
        print(f"  {count.split:<9}{count.source:<10}{count.memes:>7} memes, {count.hateful} hateful")
    print(f"Held out in training: {describe(card.held_out)}")
    print(f"Validation: {describe(card.validation)}")
    if card.validation_copies:
        print(f"  {card.validation_copies} of them have a picture that is also in the training data.")
    for note in card.notes:
        print(f"Note: {note}")


@app.command()
def fetch(
    version: Annotated[str | None, typer.Argument(help="By default, the live one.")] = None,
    as_json: options.Json = False,
) -> None:
    """Download the encoders that a version needs, so that it loads with no network."""
    from memesift.inputs.hub import local_copy

    folders = {each.name: str(local_copy(each)) for each in options.open_home().versions.get(version).card.downloads}
    lines = [f"{name} is in {folder}" for name, folder in folders.items()] or ["Its archive holds all that it needs."]
    print(json.dumps(folders) if as_json else "\n".join(lines))


@app.command()
def promote(version: str, as_json: options.Json = False) -> None:
    """Make a version live. A running service swaps to it."""
    from memesift.operations.versions import promote

    _announce(promote(options.open_home(), version), as_json)


@app.command()
def rollback(as_json: options.Json = False) -> None:
    """Go back to the version that was live before this one."""
    from memesift.operations.versions import rollback

    _announce(rollback(options.open_home()), as_json)


@app.command()
def prune(
    keep: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the newest to keep.")] = 3,
    as_json: options.Json = False,
) -> None:
    """Delete old archives, but never the live one, the one that a rollback needs, or the starter."""
    from memesift.operations.versions import prune

    pruned = prune(options.open_home(), keep)
    print(json.dumps({"pruned": pruned}) if as_json else f"Pruned: {', '.join(pruned) or 'nothing'}.")


def _state(version: Version) -> str:
    return "live" if version.live else "pruned" if version.pruned else "stored"


def _announce(version: Version, as_json: bool) -> None:
    print(version.model_dump_json() if as_json else f"Version {version.version} is live.")
