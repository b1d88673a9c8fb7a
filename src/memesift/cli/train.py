from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from memesift.cli import options
from memesift.cli.figures import describe, describe_decisions, policy_flag

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.schema.recipes import Recipe
    from memesift.schema.version import Version
    from memesift.training.distributed.context import DistributedContext


class TrainCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reads `--train a b` as `--train a --train b`, so that a shell's wildcard works."""
        spread: list[str] = []
        for arg in args:
            if spread[-2:-1] == ["--train"] and not arg.startswith("-"):
                spread.append("--train")
            spread.append(arg)
        try:
            return super().parse_args(ctx, spread)
        except typer.BadParameter:
            with _launched_context():  # a file may be missing on only one machine, and the others must be told
                raise


def train(
    *,
    train_files: Annotated[
        list[Path] | None,
        typer.Option(
            "--train",
            metavar="FILE...",
            exists=True,
            help="Labelled data files or folders to learn from. A classifier needs none.",
        ),
    ] = None,
    val: Annotated[
        Path,
        typer.Option(metavar="FILE", exists=True, help="Labelled memes that only report and gate."),
    ],
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="fusion (the default), fusion-large, visualbert, visualbert-detr or a YAML file."
        ),
    ] = None,
    policy: options.Policy = "hate",
    publish: Annotated[bool, typer.Option("--publish", help="Make the new version live.")] = False,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Instead of the recipe's.")
    ] = None,
    images: options.Images = None,
    features: options.Features = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    skip_bad_rows: options.SkipBadRows = False,
    allow_pickle: Annotated[
        bool, typer.Option("--allow-pickle", help="Trust the recipe's detectron2 .pkl, which can run code.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a new version, alone or under torchrun or accelerate launch. After a kill, the same command resumes."""
    from memesift.inputs.datafile import Rows
    from memesift.models.registry import is_trainable
    from memesift.schema.settings import Settings

    with _launched_context() as distributed:
        if distributed and not distributed.is_leader:
            from memesift.training.distributed.follower import follow

            follow(distributed, Settings.load(allow_pickle=allow_pickle or None))
            return

        layout = options.layout(images, columns, positive, policy)
        chosen = _recipe(recipe, policy)
        if not train_files and is_trainable(chosen):
            raise typer.BadParameter(
                f"The recipe {chosen.name} needs labelled memes to learn from.", param_hint="--train"
            )
        if seed is not None:
            chosen = chosen.model_copy(update={"seed": seed})
        if features:
            chosen = chosen.with_precomputed_features(features)
        *train_rows, val_rows = (Rows(path, layout, labelled=True) for path in [*(train_files or []), val])
        home = options.open_home(allow_pickle=allow_pickle or None)

        from memesift.training.distributed.context import ALONE
        from memesift.training.train import train

        distributed = distributed or ALONE
        version = train(
            home,
            chosen,
            train_rows,
            val_rows,
            publish=publish,
            policy=policy,
            skip_bad_rows=skip_bad_rows,
            distributed=distributed,
        )
        print(version.model_dump_json() if as_json else _describe(version, home), flush=True)


def _recipe(name: str | None, policy: str) -> "Recipe":
    """Without a name, a policy other than `hate` trains its own untrained model: its rule, or its classifier."""
    from memesift.schema.card import STARTER
    from memesift.training.recipe_files import load_recipe

    own = None if policy == "hate" else options.open_home().versions.of(policy).get(STARTER).card.recipe
    return own if own and name is None else load_recipe("fusion" if name is None else name)


@contextmanager
def _launched_context() -> Iterator["DistributedContext | None"]:
    """Yields the launcher's processes, or None without a launcher, so that bad arguments fail before PyTorch loads."""
    from memesift.schema.errors import BadInputError
    from memesift.training.distributed.launcher import is_launched, warn_if_single_process

    if not is_launched():
        warn_if_single_process()
        yield None
        return

    from memesift.training.distributed.rendezvous import joined

    with joined() as distributed:
        try:
            yield distributed
        except typer.BadParameter as error:
            raise BadInputError(error.format_message()) from None


def _describe(version: "Version", home: "Home") -> str:
    promote = f"memesift models promote {version.version}{policy_flag(version.card.policy)}"
    lines = [
        f"Version {version.version}, validated on {describe(version.card.validation, version.card.policy)}",
        describe_decisions(version.card, home),
        "It is live." if version.live else f"It is not live. See: {promote}",
    ]
    return "\n".join(lines)
