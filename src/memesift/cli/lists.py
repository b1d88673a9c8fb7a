import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.schema.hash_list import StoredList

app = typer.Typer(help="Import and export lists of the PDQ hashes of known pictures.", no_args_is_help=True)

Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="As `lists list` gives it.", show_default=False)]
NameFlag = Annotated[str | None, typer.Option("--name", metavar="NAME", help="The same as NAME.")]


@app.command("import")
def import_file(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A hash on each line, or ThreatExchange's CSV.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="A list that has this name is replaced.")],
    policy: options.Policy = "hate",
    action: Annotated[Literal["block", "review"], typer.Option(help="What a post of a listed picture gets.")] = "block",
    distance: Annotated[int, typer.Option(metavar="BITS", help="How far a hash may be from a listed one.")] = 31,
    as_json: options.Json = False,
) -> None:
    """Import a list. It decides new posts from now on, unless a person has labelled them."""
    from memesift.inputs.places import parse_place
    from memesift.operations.hash_lists import import_list
    from memesift.schema.hash_list import ListRule

    rule = ListRule(name=name, policy=policy, action=action, distance=distance)
    saved, left_out = import_list(options.open_home(), parse_place(file), rule)
    if as_json:
        print(json.dumps(saved.model_dump(mode="json") | {"left_out": left_out}))
        return
    print(f"Imported {_describe(saved)}.")
    if left_out:
        print(f"Entries that were left out, as they are of other types or are marked as harmless: {left_out:,}.")


@app.command()
def export(
    name: Name = None,
    name_flag: NameFlag = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv file gets ThreatExchange's CSV, any other a hash a line."),
    ] = None,
    policy: options.Policy = "hate",
    as_json: options.Json = False,
) -> None:
    """Print or save a list. With no NAME, it has the pictures that people have labelled as violating the policy."""
    from memesift.inputs.hash_lists import hash_list_lines
    from memesift.operations.hash_lists import labelled_hashes
    from memesift.schema.meme import PDQ_BYTES
    from memesift.store.blobs import atomic_write

    home, name = options.open_home(), name or name_flag
    hashes = home.hash_lists.hashes(name) if name else labelled_hashes(home, policy)
    lines = hash_list_lines(hashes, name or policy, "csv" if output and output.suffix.lower() == ".csv" else "text")
    count = len(hashes) // PDQ_BYTES
    if output:
        with atomic_write(output) as unfinished, unfinished.open("w", encoding="utf-8") as file:
            file.writelines(lines)
        print(json.dumps({"output": str(output), "size": count}) if as_json else f"Wrote {count:,} hashes to {output}.")
    else:
        sys.stdout.writelines([json.dumps([line.strip() for line in lines]), "\n"] if as_json else lines)
    home.audit_log.add("list.exported", name=name, policy=None if name else policy, size=count)


@app.command("list")
def list_lists(as_json: options.Json = False) -> None:
    """List every hash list."""
    found = options.open_home().hash_lists.all()
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    for each in found:
        print(f"{_describe(each)}, imported {each.imported_at:%Y-%m-%d %H:%M} UTC")
    if not found:
        print("There is no hash list. Import one with: memesift lists import FILE --name NAME")


@app.command()
def remove(name: Name = None, name_flag: NameFlag = None, as_json: options.Json = False) -> None:
    """Remove a list. Each post that it has blocked or held gets an event."""
    if not (name := name or name_flag):
        raise typer.BadParameter("Name the list to remove.", param_hint="NAME")
    removed = options.open_home().hash_lists.remove(name)
    print(removed.model_dump_json() if as_json else f"The list {name} is removed.")


def _describe(each: "StoredList") -> str:
    return f"{each.name}: {each.size:,} hashes, {each.action} under {each.policy} within {each.distance} bits"
