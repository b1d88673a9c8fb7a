from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.training.check import Balance, CheckResult, Location

_SHOWN = 20
_LOCATIONS_SHOWN = 6


def check(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", exists=True, help="Data files or folders of pictures, labelled or not."),
    ],
    split: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Names each row's split.  [default: each file is one]")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if anything is found.")] = False,
    policy: options.Policy = options.HATE,
    images: options.Images = None,
    columns: options.Columns = None,
    positive: options.Positive = None,
    as_json: options.Json = False,
) -> None:
    """List bad rows, class balance, copies across splits and conflicting labels."""
    from memesift.inputs.datafile import Rows
    from memesift.schema.policy import word_for_violating
    from memesift.training.check import check_files

    layout, distinct = options.layout(images, columns, positive, policy), {path.resolve(): path for path in files}
    checked = check_files([Rows(path, layout, labelled=None) for path in distinct.values()], split)
    word = word_for_violating(policy)
    print(checked.model_dump_json() if as_json else "\n".join(map(_printable, _describe(checked, word))))
    if not checked.splits or (strict and not checked.is_clean):
        raise typer.Exit(1)


def _describe(checked: "CheckResult", word: str) -> Iterator[str]:
    """`word` is the name of the violating class."""
    yield f"Usable rows: {sum(each.memes for each in checked.splits)} of {checked.rows}"
    yield from (_balance(split, word) for split in checked.splits)
    if checked.repeated_rows:
        yield f"  Rows that repeat an earlier meme: {checked.repeated_rows}"
    for title, faults in (("Missing pictures", checked.missing_pictures), ("Other bad rows", checked.bad_rows)):
        yield from _section(title, [f"{each.where}: {each.detail}" for each in faults])
    yield from _section("Memes with conflicting labels", [_group(each, word) for each in checked.conflicting_labels])
    if len(checked.splits) < 2:
        yield "Copies across splits: not looked for. Give several files, or --split COLUMN."
        return
    yield from _section("Copies across splits", [_group(each) for each in checked.copies_across_splits])
    for leak in checked.leaks:
        yield f"Memes of {leak.split} with a copy in {leak.other}: {leak.copies}, {leak.same_memes} with the same text"


def _balance(split: "Balance", word: str) -> str:
    parts = [f"{split.memes} memes"]
    if labelled := split.hateful + split.not_hateful:
        parts += [f"{split.hateful} {word} ({split.hateful / labelled:.1%})", f"{split.not_hateful} not"]
    kinds = {"unlabelled": split.unlabelled, "text only": split.text_only, "picture only": split.picture_only}
    parts += [f"{count} {kind}" for kind, count in kinds.items() if count]
    one_class = labelled and not (split.hateful and split.not_hateful)
    return f"  {split.split}: {', '.join(parts)}" + (". Training needs both classes." if one_class else "")


def _section(title: str, lines: list[str]) -> Iterator[str]:
    yield f"{title}: {len(lines) or 'none'}"
    yield from (f"  {line}" for line in lines[:_SHOWN])
    if len(lines) > _SHOWN:
        yield f"  and {len(lines) - _SHOWN} more, which --json lists"


def _group(locations: list["Location"], word: str = "") -> str:
    labels = {True: f" {word}", False: f" not {word}", None: ""}
    shown = [
        each.where + f" ({each.split})" * (each.split != each.file) + labels[each.hateful] * bool(word)
        for each in locations[:_LOCATIONS_SHOWN]
    ]
    return ", ".join(shown) + f" and {len(locations) - len(shown)} more" * (len(locations) > len(shown))


def _printable(line: str) -> str:
    """Replaces control characters, so that a cell's content cannot send commands to the terminal."""
    return "".join(each if each.isprintable() else "\ufffd" for each in line)
