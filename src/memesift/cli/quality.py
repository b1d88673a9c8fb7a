from collections.abc import Iterator
from typing import TYPE_CHECKING

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.schema.quality import Estimate, Quality
    from memesift_client.replies import Label

_HEADINGS = ("moderator", "answers", "agrees with colleagues", "right on checks", "overturned on appeal")


def quality(policy: options.Policy = options.HATE, since: options.Since = None, as_json: options.Json = False) -> None:
    """Show moderators' agreement and figures for the last 90 days, open disagreements, and doubted labels."""
    from memesift.review.quality import figures

    home = options.open_home()
    found = figures.quality(home.engine, policy, home.settings.second_opinion_share, since)
    print(found.model_dump_json() if as_json else "\n".join(_lines(found)))


def _lines(found: "Quality") -> Iterator[str]:
    yield f"{found.policy}, since {found.since:%Y-%m-%d}. Each figure has its 95% interval and its count."
    if not found.second_opinion_share:
        yield "Second opinions and checks are off. To turn them on, set second_opinion_share = 0.05 in memesift.toml."
    yield f"Agreement (Krippendorff's alpha): {_figure(found.alpha, '.2f')}"
    rows = [
        (_printable(each.who), str(each.answers), *map(_figure, (each.agreement, each.checks, each.overturned)))
        for each in found.moderators
    ]
    if rows:
        widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (_HEADINGS, *rows))
    yield f"\nOpen disagreements: {found.open_disagreements}"
    yield from (f"  {each.meme}  {_answer(each.label)}, {_answer(each.second)}" for each in found.disagreements)
    yield f"\nLabels that the last retrain doubts: {len(found.doubted)}"
    yield from (f"  {each.meme}  {_answer(each.label)}, doubt {each.doubt:.0%}" for each in found.doubted)


def _figure(estimate: "Estimate", form: str = ".0%") -> str:
    if estimate.value is None or estimate.interval is None:
        return f"not enough yet, n={estimate.count}"
    low, high = estimate.interval
    return f"{estimate.value:{form}} ({low:{form}} to {high:{form}}), n={estimate.count}"


def _answer(label: "Label") -> str:
    return f"{'violates' if label.violates else 'allowed'} by {_printable(label.who)}"


def _printable(name: str) -> str:
    """Moderators choose their own names, which could hold a terminal's control codes."""
    return name if name.isprintable() else ascii(name)
