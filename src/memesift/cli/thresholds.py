from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.home import Home

app = typer.Typer(help="Set a review budget or a review threshold, with no restart.", no_args_is_help=True)


@app.command()
def show(policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """Show a policy's thresholds, and where they come from."""
    _print_state(options.open_home(), policy, as_json)


@app.command("set")
def set_choice(
    reviews_per_day: Annotated[int | None, typer.Option(metavar="N", help="A budget, for every version.")] = None,
    memes_per_day: Annotated[
        int | None, typer.Option(metavar="N", help="The traffic that the budget is for, instead of the last day's.")
    ] = None,
    review_threshold: Annotated[float | None, typer.Option(metavar="T", help="A score, for the live version.")] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Set a review budget, or fix the review threshold. A running service applies it to its next batch."""
    if reviews_per_day is None and review_threshold is None:
        raise typer.BadParameter("Give --reviews-per-day or --review-threshold.")

    from memesift.operations.thresholds import set_threshold
    from memesift.schema.threshold_choice import ThresholdRequest

    request = ThresholdRequest.parse(
        {"review_threshold": review_threshold, "reviews_per_day": reviews_per_day, "memes_per_day": memes_per_day}
    )
    set_threshold(home := options.open_home(), policy, request)
    _print_state(home, policy, as_json)


@app.command()
def reset(policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """Go back to each version's own threshold."""
    from memesift.operations.thresholds import set_threshold
    from memesift.schema.threshold_choice import ThresholdRequest

    set_threshold(home := options.open_home(), policy, ThresholdRequest())
    _print_state(home, policy, as_json)


@app.command()
def undo(policy: options.Policy = "hate", as_json: options.Json = False) -> None:
    """Undo the last `set` or `reset`. Run it again to undo the one before."""
    home = options.open_home()
    undone = home.threshold_choices.undo(home.policies.get(policy).name)
    if not as_json:
        print(f"Undone: {undone}.")
    _print_state(home, policy, as_json)


def _print_state(home: "Home", policy: str, as_json: bool) -> None:
    from memesift.operations.thresholds import recent_scores, threshold_state

    card = home.versions.of(policy).get().card
    state = threshold_state(home, card, recent_scores(home, card))
    review, block = state.thresholds.review, state.thresholds.block
    lines = [
        f"The review threshold of {policy} is {review:.3g}. {state.origin}",
        f"Version {state.version} " + ("blocks nothing." if block is None else f"blocks from {block:.3g}."),
        *state.notices,
    ]
    print(state.model_dump_json() if as_json else "\n".join(lines))
