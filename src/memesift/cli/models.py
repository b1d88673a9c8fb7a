import json
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options
from memesift.cli.figures import describe, describe_decisions, describe_early_exits, describe_precisions

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.schema.version import Version

app = typer.Typer(help="List versions, and choose which is live.", no_args_is_help=True)


@app.command("list")
def list_versions(policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """List a policy's versions, the oldest first."""
    from rich.console import Console
    from rich.table import Table

    from memesift.operations.version_states import version_states
    from memesift.registry.starter import starter_advice
    from memesift.schema.errors import NoModelError

    versions = (home := options.open_home()).versions.of(policy).all()
    states, notices = version_states(home, versions, policy)
    if as_json:
        print(json.dumps([each.model_dump(mode="json") | {"state": states[each.version]} for each in versions]))
        return
    if not versions:
        print(NoModelError())
        return
    table = Table("version", "state", "recipe", "created (UTC)", "val AUROC", "gate", box=None, pad_edge=False)
    for each in versions:
        card = each.card
        created = f"{card.created:%Y-%m-%d %H:%M}"
        auroc = "-" if card.validation.auroc is None else f"{card.validation.auroc:.3f}"
        table.add_row(each.version, states[each.version], card.recipe.name, created, auroc, each.reason)
    Console(markup=False, emoji=False).print(table)
    for notice in notices:
        print(notice)
    if advice := starter_advice(home, policy):
        print(advice)


@app.command()
def show(
    version: Annotated[str | None, typer.Argument(help="By default, the live one.")] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Show a version's model card."""
    from memesift.operations.version_states import version_states
    from memesift.schema.policy import word_for_violating

    home = options.open_home()
    shown = (versions := home.versions.of(policy)).get(version)
    state = version_states(home, versions.all(), policy).by_version[shown.version]
    if as_json:
        print(json.dumps(shown.model_dump(mode="json") | {"state": state}))
        return
    card = shown.card
    if not card.is_measured:
        print(_describe_untrained(home, shown, state))
        return
    origin = f"from version {card.parent}" if card.parent else "from files"
    print(f"Version {shown.version} ({state}), trained {origin} on {card.created:%Y-%m-%d at %H:%M} UTC")
    if policy != "hate":
        print(f"Policy: {policy}, revision {card.revision}")
    if shown.reason:
        print(f"Gate: {shown.reason}")
    print(f"Recipe: {card.recipe.name}, seed {card.recipe.seed}, encoder {card.encoder}")
    print(describe_decisions(card, home))
    print(f"Files: {', '.join(file.name for file in card.files) or 'none'}")
    for count in card.counts:
        print(
            f"  {count.split:<10}{count.source:<10}{count.memes:>7} memes, {count.hateful} {word_for_violating(policy)}"
        )
    if card.judge:
        print(f"The examples from `judge` are model-labelled, by {card.judge}.")
    print(f"Held out in training: {describe(card.held_out, policy)}")
    print(f"Validation: {describe(card.validation, policy)}")
    if card.validation_copies:
        print(f"  {card.validation_copies} of them have a picture that is also in the training data.")
    print(describe_precisions(card))
    print(describe_early_exits(card))
    for note in card.notes:
        print(f"Note: {note}")


@app.command()
def fetch(
    version: Annotated[str | None, typer.Argument(help="By default, the live one.")] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Download the encoders that a version needs, so that it loads with no network."""
    from memesift.inputs.hub import local_copy

    card = options.open_home().versions.of(policy).get(version).card
    folders = {each.name: str(local_copy(each)) for each in card.downloads}
    lines = [f"{name} is in {folder}" for name, folder in folders.items()] or ["Its archive holds all that it needs."]
    print(json.dumps(folders) if as_json else "\n".join(lines))


@app.command()
def promote(version: str, policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """Make a version live. A running service swaps to it."""
    from memesift.operations.versions import promote

    _announce(promote(options.open_home(), version, policy=policy), as_json)


@app.command()
def rollback(
    version: Annotated[str | None, typer.Argument(help="Refuse unless it leads to this version.")] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Go back to the version that was live before this one."""
    from memesift.operations.versions import rollback

    _announce(rollback(options.open_home(), policy=policy, to=version), as_json)


@app.command()
def prune(
    keep: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the newest to keep.")] = 3,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Delete old archives, but never the live one, the one that a rollback needs, or a starter."""
    from memesift.operations.versions import prune

    pruned = prune(options.open_home(), keep, policy)
    print(json.dumps({"pruned": pruned}) if as_json else f"Pruned: {', '.join(pruned) or 'nothing'}.")


@app.command()
def runs(
    last: Annotated[int, typer.Option(min=1, max=10**6, metavar="N", help="How many of the latest.")] = 20,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """List the loop's turns, the oldest first."""
    from memesift.operations.retrain_runs import latest_runs

    home = options.open_home()
    found = latest_runs(home, last, home.policies.get(policy).name)
    if as_json:
        print(json.dumps([run.model_dump(mode="json") for run in found]))
        return
    for run in found:
        outcome, reason = (run.turn.outcome, run.turn.reason) if run.turn else ("failed", run.error)
        version = f" version {run.turn.version}" if run.turn and run.turn.version else ""
        ending = "running" if run.is_running else f"{outcome}{version}: {reason}"
        ending = f"cancelled by {run.cancelled_by}" if run.cancelled_by else ending
        print(f"{run.started_at:%Y-%m-%d %H:%M} UTC, from version {run.live}, {ending}")
    if not found:
        print("There has been no turn yet. See: memesift retrain")


@app.command()
def repeat(version: str, policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """Train a version again from its own recipe, seed and examples. The result is not made live."""
    home = options.open_home()
    original = home.versions.of(policy).get(version)

    from memesift.training.train import repeat

    again = repeat(home, original)
    validation = describe(again.card.validation, policy)
    summary = f"Version {again.version} repeats version {version}. Validation: {validation}"
    print(again.model_dump_json() if as_json else summary)


def _describe_untrained(home: "Home", version: "Version", state: str) -> str:
    from memesift.operations.thresholds import thresholds_in_force

    policy = home.policies.get(version.card.policy)
    model = f"the classifier {policy.model.name}" if policy.model else "its rule and its examples"
    lines = [f"Version {version.version} ({state}) scores {policy.name}, revision {policy.revision}, by {model}."]
    if version.live:
        lines.append(f"It sends a score of {thresholds_in_force(home, policy.name).review:.3f} or more to review.")
    return "\n".join([*lines, *version.card.notes, f"To train it on labels: memesift retrain --policy {policy.name}"])


def _announce(version: "Version", as_json: bool) -> None:
    its = "" if version.card.policy == "hate" else f" for {version.card.policy}"
    said = f"Version {version.version} is live{its}. A running service swaps to it once it has loaded."
    print(version.model_dump_json() if as_json else said)
