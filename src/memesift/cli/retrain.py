import json
import logging
import os
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memesift.cli import options
from memesift.cli.figures import policy_flag

if TYPE_CHECKING:
    from memesift.schema.retrain import JudgeRecord, RetrainResult

log = logging.getLogger(__name__)


def retrain(
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this policy, instead of each that has something new.")
    ] = None,
    pool: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Unlabelled memes to pseudo-label too."),
    ] = None,
    ask_judge: Annotated[
        bool, typer.Option("--ask-judge", help="Send the pool's memes to the judge, under --policy or else hate.")
    ] = False,
    every: Annotated[str | None, typer.Option(metavar="INTERVAL", help="Repeat until stopped, such as 6h.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be added, and train nothing.")] = False,
    images: options.Images = None,
    columns: options.Columns = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each turn as one line of JSON.")] = False,
    run: Annotated[int | None, typer.Option(hidden=True, help="The record that the service has made of it.")] = None,
) -> None:
    """Train a challenger on people's labels and pseudo-labels, and publish it if it passes the gate."""
    seconds, layout = options.interval(every, "--every"), options.layout(images, columns)
    if ask_judge and not pool:
        raise typer.BadParameter("Name the file to send with --pool.", param_hint="--ask-judge")

    from memesift.operations.schedule import lower_priority, retraining
    from memesift.training.distributed.launcher import refuse_launcher

    refuse_launcher("retrain")
    lower_priority()
    home = options.open_home()
    if policy is not None:
        home.policies.get(policy)  # so that a wrong name is refused at once
    if seconds:
        named = {"policy": policy, "pool": pool, "images": images}
        arguments = [f"--{name}={value}" for name, value in named.items() if value]
        arguments += [f"--column={column}" for column in columns or []] + ["--dry-run"] * dry_run + ["--json"] * as_json
        arguments += ["--ask-judge"] * ask_judge
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with retraining(seconds, home.settings, arguments):
            while True:
                signal.pause()

    from memesift.inputs.datafile import Rows
    from memesift.training.retrain.loop import retrain, retrain_enabled

    rows = Rows(pool, layout, labelled=False) if pool else None
    if rows and ask_judge:
        from memesift.training.retrain.judged_pool import ask_about_pool

        ask_about_pool(home, rows, policy or options.HATE, dry_run=dry_run)
    elif rows and home.settings.judge_url:
        log.info("The judge is asked about a pool only with --ask-judge, as that sends the file to it.")
    if policy is None:
        _report_each(retrain_enabled(home, rows, dry_run=dry_run, stop=_stop), as_json)
    else:
        turn = retrain(home, rows, dry_run=dry_run, policy=policy, recorded=run, stop=_stop)
        print(turn.model_dump_json() if as_json else _describe(turn, policy))


def _stop() -> None:
    log.warning("This run was cancelled in the console.")
    os.kill(os.getpid(), signal.SIGTERM)


def _report_each(turns: Iterable[tuple[str, "RetrainResult | Exception"]], as_json: bool) -> None:
    """Prints each policy's turn as it ends. The JSON is one object: the turn of `hate`, with the others inside it."""
    from memesift.schema.errors import MemesiftError
    from memesift.schema.retrain import RetrainResult

    ended: dict[str, RetrainResult | Exception] = {}
    for name, turn in turns:
        ended[name] = turn
        if isinstance(turn, RetrainResult) and not as_json:
            print(f"{name}: " * (name != "hate") + _describe(turn, name), flush=True)
        elif isinstance(turn, Exception) and name != "hate":
            is_expected = isinstance(turn, MemesiftError | OSError)
            log.error("The retrain of %s failed. %s", name, turn, exc_info=None if is_expected else turn)
    hate = ended.pop("hate", RetrainResult(outcome="skipped", reason="The policy hate is not enabled."))
    if isinstance(hate, Exception):
        raise hate
    if as_json:
        others = {"policies": {name: _fields(turn) for name, turn in ended.items()}} if ended else {}
        print(json.dumps(_fields(hate) | others, separators=(",", ":")))
    if any(isinstance(turn, Exception) for turn in ended.values()):
        raise typer.Exit(1)


def _fields(turn: "RetrainResult | Exception") -> dict[str, Any]:
    return {"outcome": "failed", "reason": str(turn)} if isinstance(turn, Exception) else turn.model_dump(mode="json")


def _describe(turn: "RetrainResult", policy: str) -> str:
    from memesift.schema.policy import word_for_violating

    selection, subject = turn.selection, f" version {turn.version}" if turn.version else ""
    lines = [f"{turn.outcome.capitalize()}{subject}. {turn.reason}"]
    if turn.waiting:
        promote = f"memesift models promote {turn.version}{policy_flag(policy)}"
        lines = [f"Version {turn.version} waits for a person: {promote}", turn.reason]
    lines += [
        f"  {'passed' if check.passed else 'FAILED'}: {check.name}. {check.figure} {check.limit}"
        for check in turn.checks
    ]
    if judge := selection.judge:
        lines.append(_describe_judge(judge, word_for_violating(policy)))
    if selection.fell:
        offered = judge.answers if judge and judge.is_used else selection.candidates + selection.pool
        fell = ", ".join(f"{count} {step.replace('_', ' ')}" for step, count in selection.fell.items() if count)
        lines.append(
            f"Pseudo-labels: of {offered} memes, {selection.hateful} "
            f"{word_for_violating(policy)} and {selection.not_hateful} harmless were chosen. "
            f"Left out: {fell or 'none'}."
        )
    if selection.control:
        lines.append(
            f"With them, {selection.control}, so they were {'kept' if selection.pseudo_labels_kept else 'dropped'}."
        )
    return "\n".join(lines)


def _describe_judge(judge: "JudgeRecord", violating: str) -> str:
    said = f"The judge {judge.model} has answered {judge.answers} memes that no person has labelled."
    said += f" {judge.accuracy}." if judge.accuracy else ""
    if judge.accuracy and judge.accuracy.is_refused:
        return f"{said} That is not clearly better than chance, so its answers were not used."
    if any(judge.lacking):
        more = f"{judge.lacking[0]} more {violating} and {judge.lacking[1]} more harmless answers"
        return f"{said} They are not enough to train on. It takes {more} that pass the filters."
    return said if judge.is_used else f"{said} None passed the filters, or this recipe needs more of people's labels."
