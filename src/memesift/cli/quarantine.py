import getpass
import json
import logging
from typing import Annotated

import typer

from memesift.cli import options

log = logging.getLogger(__name__)

app = typer.Typer(
    help="See, confirm and release the pictures that moderators found might be illegal.", no_args_is_help=True
)

Number = Annotated[int, typer.Argument(metavar="ID", help="As `quarantine list` gives it.")]


@app.command("list")
def list_quarantines(as_json: options.Json = False) -> None:
    """List every quarantine, and the uncertain copies that wait for you, the oldest first."""
    found = options.open_home().quarantines.all()
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    for each in found:
        notes = f": {each.reason!r}" * bool(each.reason) + f" (released by {each.released_by})" * bool(each.released_at)
        cause = f"a copy of {each.follows}" if each.follows else f"by {each.who!r}{notes}"
        cause = f"may be {cause}: confirm or release it" if each.held else cause
        print(f"{each.quarantine_id}  {each.created_at:%Y-%m-%d %H:%M} UTC, {cause}")
    if not found:
        print("No picture has been put in quarantine.")


@app.command()
def files(number: Number, as_json: options.Json = False) -> None:
    """Print where a quarantined picture and its copies are. They are not opened."""
    found = options.open_home().quarantines.files(number)
    print(json.dumps(found) if as_json else "\n".join(found) or "None of its files is in quarantine.")


@app.command()
def confirm(number: Number, as_json: options.Json = False) -> None:
    """Quarantine a picture that is held because it may be a copy. Its posts are blocked."""
    confirmed = options.open_home().quarantines.confirm(number, getpass.getuser())
    print(confirmed.model_dump_json() if as_json else f"The picture is now in quarantine {confirmed.quarantine_id}.")


@app.command()
def release(number: Number, as_json: options.Json = False) -> None:
    """End a quarantine or a hold. The picture's labels act again, and its questions return to the queue."""
    quarantines = options.open_home().quarantines
    released = quarantines.release(number, getpass.getuser())
    for other in quarantines.overlapping(number):
        log.warning("The picture is still blocked, by quarantine %d.", other)
    print(released.model_dump_json() if as_json else f"Quarantine {number} is released.")
