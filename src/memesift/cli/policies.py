import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.schema.policy import Policy
    from memesift.schema.policy_summary import PolicySummary

log = logging.getLogger(__name__)

app = typer.Typer(help="Add, list, show, enable and disable the rules that are enforced.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `policies list` gives it.")]

_HEADINGS = ("policy", "state", "revision", "version", "labels", "precision (95% interval)", "flagged", "waiting")


@app.command()
def add(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="YAML with at least `name` and `rule`.")],
    as_json: options.Json = False,
) -> None:
    """Add a policy and enable it. Adding a name again makes its next revision."""
    from memesift.operations.policies import add_policy_file

    home = options.open_home()
    policy = add_policy_file(home, file)
    violating = [each.violates for each in home.policies.examples(policy.name)]
    examples = f", with {sum(violating)} violating and {violating.count(False)} allowed examples" * bool(violating)
    summary = f"{policy.name} is enabled, as revision {policy.revision}{examples}."
    if policy.model:
        summary += f" A violation is its classifier's label {' or '.join(map(repr, policy.model.labels))}."
    _report(home, policy, summary, as_json)


@app.command("list")
def list_policies(as_json: options.Json = False) -> None:
    """List every policy, with its labels, its measured precision and its load."""
    from memesift.operations.policies import policy_summaries

    summaries = policy_summaries(options.open_home())
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in summaries]))
        return
    rows = [_HEADINGS, *map(_cells, summaries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for notice in (notice for each in summaries if each.enabled for notice in each.notices):
        log.info("%s", notice)


@app.command()
def show(name: Name, as_json: options.Json = False) -> None:
    """Print a policy's latest revision, as a file that `policies add` accepts."""
    from memesift.inputs.policy_file import examples_as_written, policy_as_yaml

    policies = options.open_home().policies
    policy, examples = policies.get(name), policies.examples(name)
    if as_json:
        print(json.dumps(policy.model_dump(mode="json") | {"examples": examples_as_written(examples)}))
    else:
        print(f"# Revision {policy.revision}, of {policy.created_at:%Y-%m-%d}. It is {_state(policy)}.")
        print(policy_as_yaml(policy, examples), end="")


@app.command()
def enable(name: Name, as_json: options.Json = False) -> None:
    """Score new posts under a policy. A running service needs no restart."""
    from memesift.operations.policies import enable_policy

    home = options.open_home()
    _report(home, enable_policy(home, name), f"{name} is enabled.", as_json)


@app.command()
def disable(name: Name, as_json: options.Json = False) -> None:
    """Stop scoring new posts under a policy, and free the posts that only it holds. Its labels are kept."""
    home = options.open_home()
    summary = f"{name} is disabled. The posts that only it held are freed, and those that it removed stay removed."
    _report(home, home.policies.disable(name), summary, as_json)


def _report(home: "Home", policy: "Policy", summary: str, as_json: bool) -> None:
    from memesift.operations.policies import policy_notices

    notices = policy_notices(home, policy) if policy.enabled else []
    print(json.dumps(policy.model_dump(mode="json") | {"notices": notices}) if as_json else summary)
    for notice in notices:
        log.warning("%s", notice)


def _cells(policy: "PolicySummary") -> Sequence[str]:
    precision = "unmeasured" if policy.unmeasured else "-"
    if measured := policy.precision:
        precision = f"{measured.share:.0%} of {measured.of} ({measured.interval[0]:.0%} to {measured.interval[1]:.0%})"
    flagged = f"{policy.flagged.share:.1%} of {policy.flagged.of}" if policy.flagged else "-"
    stored = policy.revision, policy.live_version or "none", policy.labels
    return policy.name, _state(policy), *map(str, stored), precision, flagged, str(policy.waiting)


def _state(policy: "Policy") -> str:
    return "enabled" if policy.enabled else "disabled"
