import json
import logging
from typing import Annotated, Literal

import typer

from memesift.cli import options

log = logging.getLogger(__name__)

app = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Who will use it. Its labels are given in this name.")
    ] = None,
    role: Annotated[
        Literal["classify", "review", "admin"], typer.Option(help="Each may do all that the one before it may.")
    ] = "classify",
    per_minute: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="Requests a minute. Each meme of a batch counts as one.")
    ] = 6000,
    as_json: options.Json = False,
) -> None:
    """Make a key and print it, this once. From the first key on, every caller needs one."""
    keys = options.open_home().keys
    key, secret = keys.create(name, role, per_minute)
    log.info("Key %s, of %s, has the role %s. Keep it now, as it cannot be shown again.", key.id, key.name, role)
    if len(keys.all()) == 1:
        log.info("It is the first, so from now on every caller needs a key.")
    print(json.dumps(key.model_dump(mode="json") | {"key": secret}) if as_json else secret)


@app.command("list")
def list_keys(as_json: options.Json = False) -> None:
    """List every key, the oldest first."""
    found = options.open_home().keys.all()
    if as_json:
        print(json.dumps([key.model_dump(mode="json") for key in found]))
        return
    for key in found:
        state = f"revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else f"{key.per_minute:,} a minute"
        print(f"{key.id}  {key.created_at:%Y-%m-%d}  {key.role:8}  {state:18}  {key.name}")
    if not found:
        print("There is no key, so the service answers this machine alone. Make one with: memesift keys create NAME")


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` gives it, or the key's name.")],
    as_json: options.Json = False,
) -> None:
    """End a key, and its sessions in the console."""
    keys = options.open_home().keys
    key = keys.revoke(which)
    if not keys.credentials().keys:
        log.warning("No key is left, so the service refuses every caller. Make one with: memesift keys create NAME")
    print(key.model_dump_json() if as_json else f"Key {key.id}, of {key.name}, is revoked.")
