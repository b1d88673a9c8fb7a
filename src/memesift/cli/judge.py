from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.schema.trust import JudgeTrust

app = typer.Typer(help="See how well the judge agrees with people, and let it settle reviews.", no_args_is_help=True)

Answer = Annotated[Literal["violates", "allowed"] | None, typer.Option(help="Only this one of its two answers.")]


@app.command()
def show(policy: options.Policy = options.HATE, as_json: options.Json = False) -> None:
    """Show the judge's agreement with people in the last 30 days, and which reviews it settles."""
    _print(options.open_home().judge_trust.of(policy), as_json)


@app.command()
def start_settling(policy: options.Policy = options.HATE, answer: Answer = None, as_json: options.Json = False) -> None:
    """Let the judge settle held posts with each answer that it has earned."""
    _print(options.open_home().judge_trust.start(policy, answer), as_json)


@app.command()
def stop_settling(policy: options.Policy = options.HATE, answer: Answer = None, as_json: options.Json = False) -> None:
    """Leave every review to people again. What the judge has settled stands."""
    _print(options.open_home().judge_trust.stop(policy, answer), as_json)


def _print(trust: "JudgeTrust", as_json: bool) -> None:
    print(trust.model_dump_json() if as_json else "\n".join(_lines(trust)))


def _lines(trust: "JudgeTrust") -> Iterator[str]:
    from memesift.judge.trust import in_words

    if trust.model is None:
        yield "No judge is set. Set judge_url and judge_model."
        return
    yield f"{trust.model} under {trust.policy}, since {trust.since:%Y-%m-%d}. Each figure has its 95% interval."
    yield f"Held memes that a person has also answered: {trust.compared}. It was unsure of {trust.unsure}."
    for each in trust.answers:
        yield f'\nWhen it says "{each.answer}"'
        yield f"  agreement  {in_words(each.agreement)}"
        yield f"  overreach  {in_words(each.overreach)}"
        if each.stepped_back:
            yield f"  It has stepped back. {each.stepped_back}"
        if each.settles:
            yield f"  It settles reviews with this answer, and has settled {each.settled}."
        elif each.obstacle:
            yield f"  It only orders the queue. {each.obstacle}"
        else:
            command = f"memesift judge start-settling --policy {trust.policy} --answer {each.answer}"
            yield f"  It has earned this answer. To let it settle reviews, run: {command}"
