from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.schema.backtest import Backtest
    from memesift.schema.meme import Meme

_FLIPS_PRINTED = 10


def backtest(
    since: options.Since,
    model: Annotated[str | None, typer.Option(metavar="VERSION", help="A version to try on the kept memes.")] = None,
    review_threshold: Annotated[
        float | None, typer.Option(metavar="T", help="A threshold to try, instead of the one in force.")
    ] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Show what a review threshold or a version would have changed in past traffic. It changes nothing."""
    from memesift.operations.backtest import backtest_threshold
    from memesift.operations.version_backtest import backtest_version
    from memesift.schema.backtest import BacktestRequest

    def score(memes: list["Meme"]) -> list[float]:
        from memesift.scoring.loader import load_version
        from memesift.training.evaluate import score_all

        scorer = load_version(home, home.versions.of(policy).get(model))
        return [each.calibrated for each in score_all(scorer, memes, "Scoring the kept memes")]

    fields = {"policy": policy, "since": since, "model": model, "review_threshold": review_threshold}
    request, home = BacktestRequest.parse(fields), options.open_home()
    found = backtest_version(home, request, score) if model else backtest_threshold(home, request)
    print(found.model_dump_json() if as_json else _describe(found))


def _describe(found: "Backtest") -> str:
    since, (low, high) = f"since {found.since:%Y-%m-%d %H:%M} UTC", found.changed_interval
    if not found.posts:
        return f"No post has been stored {since}."
    tried = f"a review threshold of {found.thresholds.review:.3g}"
    tried = f"version {found.version} and {tried}" if found.basis == "kept memes" else tried
    changed = f"{found.changed:,}" if low == high else f"about {found.changed:,} (95% interval {low:,} to {high:,})"
    lines = [
        f"With {tried}, {changed} of the {found.posts:,} posts {since} would have had another decision under "
        f"{found.policy}.",
        *(f"  {each.posts:>9,} from {each.before} to {each.after}" for each in found.changes),
        f"\n{'':<24}{'before':>10}{'after':>10}",
        *(f"{decision:<24}{posts:>10,}{found.after[decision]:>10,}" for decision, posts in found.before.items()),
    ]
    if labels := found.agreement:
        before, after = labels.before, labels.after
        lines += [
            f"\nOn {labels.violating:,} memes that people labelled as violating, and {labels.harmless:,} as harmless:",
            f"{'agrees with the label':<24}{before.agreed.share:>10.1%}{after.agreed.share:>10.1%}",
            f"{'violations allowed':<24}{before.missed:>10,}{after.missed:>10,}",
            f"{'harmless memes flagged':<24}{before.wrongly_flagged:>10,}{after.wrongly_flagged:>10,}",
        ]
    if found.flips:
        lines.append("\nSome of the posts that change. Look one up by its id in the console, or use --json for more:")
    lines += [
        f"  {each.id}  {each.before} to {each.after}  {each.score_after:.3f}" for each in found.flips[:_FLIPS_PRINTED]
    ]
    return "\n".join([*lines, "", *found.notes])
