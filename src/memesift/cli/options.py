"""Options that several commands take."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.inputs.columns import Layout
    from memesift.inputs.places import Place

HATE = "hate"  # not imported from the schema, as that would slow `--help`


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{text!r} is not a time such as 2026-03-01 or 2026-03-01T09:30+01:00.") from None


Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
Model = Annotated[str | None, typer.Option(metavar="VERSION", help="The version to use, instead of the live one.")]
Policy = Annotated[str, typer.Option(metavar="NAME", help="The policy that it is about.")]
Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Where the pictures are, if not beside the file."),
]
Features = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", exists=True, file_okay=False, help="Precomputed regions, a <stem>.npy for each picture."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="ROLE=NAME", help="The file's own name for id, img, text, caption or label. Repeatable."
    ),
]
Positive = Annotated[
    list[str] | None, typer.Option(metavar="VALUE", help="A label that means a violation; no other does. Repeatable.")
]
Since = Annotated[
    datetime | None,
    typer.Option(metavar="TIME", parser=_parse_time, help="From this time, such as 2026-03-01T09:30 (UTC)."),
]
Until = Annotated[datetime | None, typer.Option(metavar="TIME", parser=_parse_time, help="Up to this time.")]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="List unusable rows and go on without them.")]


def layout(
    images: "Place | None", columns: list[str] | None, positive: list[str] | None = None, policy: str = HATE
) -> "Layout":
    from memesift.inputs.columns import USUAL_NAMES, Layout

    names = {}
    for column in columns or []:
        role, _, name = column.partition("=")
        if role not in USUAL_NAMES or not name:
            roles = ", ".join(USUAL_NAMES)
            raise typer.BadParameter(f"{column!r} is not ROLE=NAME with a role among {roles}.", param_hint="--column")
        names[role] = name
    return Layout(images, names, tuple(positive or ()), policy)


def interval(text: str | None, flag: str) -> float | None:
    from memesift.operations.schedule import parse_interval

    try:
        return None if text is None else parse_interval(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def open_home(patience: float = 60, **flags: Any) -> "Home":
    from memesift.home import Home
    from memesift.registry.starter import adopt_starter
    from memesift.schema.settings import Settings

    home = Home(Settings.load(**flags), patience)
    adopt_starter(home)
    return home
