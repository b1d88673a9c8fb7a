import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.operations.backup import Backup
    from memesift.schema.erasure import ErasureResult

log = logging.getLogger(__name__)

_WHY_IT_STAYS = {
    "posts": "other posts have it",
    "label": "its label settles other posts",
    "question": "a reviewer must see it to settle other posts, or a file has queued it",
    "imported": "its label was imported from a file",
}


def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="A verdict's id, or a meme's for all its posts.")
    ] = None,
    more_ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help="The same. Repeatable.")] = None,
    refs: Annotated[
        list[str] | None, typer.Option("--ref", metavar="REF", help="Your own id for a post. Repeatable.")
    ] = None,
    senders: Annotated[
        list[str] | None, typer.Option("--sender", metavar="SENDER", help="Every post of this sender. Repeatable.")
    ] = None,
    copies: Annotated[
        bool, typer.Option("--copies", help="Also every other post of the same meme, and its labels.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and erase nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase a post, with its picture, text and labels if no other post needs them."""
    if not (ids or more_ids or refs or senders):
        raise typer.BadParameter("Say which posts, by an id, with --ref or with --sender.")

    from memesift.operations.erasure.commands import forget
    from memesift.operations.erasure.steps import Erasure
    from memesift.schema.erasure import ErasureRequest
    from memesift.schema.submission import storable

    def names(*given: list[str] | None) -> list[str]:
        return sorted({storable(name) for some in given for name in some or ()})

    home = options.open_home()
    request = ErasureRequest(ids=names(ids, more_ids), refs=names(refs), senders=names(senders), copies=copies)
    found, scrubbed = (Erasure(home).preview(request), False) if dry_run else forget(home, request)
    if as_json:
        print(json.dumps(found.model_dump() | {"scrubbed": scrubbed, "dry_run": dry_run}))
    else:
        print(*_describe_erasure(found, "Would erase" if dry_run else "Erased"), sep="\n")


def _describe_erasure(found: "ErasureResult", verb: str) -> Iterator[str]:
    yield f"{verb} {found.posts} posts, {found.memes} memes and {found.labels} labels."
    for stay in found.stays:
        yield f"The meme {stay.meme} stays, with its picture, text and labels: {_WHY_IT_STAYS[stay.reason]}."
    if found.stays:
        yield "To erase a meme with all its posts and labels, which lifts its block: memesift data forget MEME"
    if found.blocks_lifted:
        yield f"{found.blocks_lifted} of the labels blocked a meme. Its next upload is left to the model."
    for policy, count in found.policy_examples.items():
        yield f"{count} of the memes were examples of the policy {policy}, which is scored without them."
    if found.events_owed:
        yield f"{found.events_owed} of the posts are owed an event, which has the post's ref until it is sent."
    if found.versions:
        yield f"Versions that trained on it: {', '.join(found.versions)}. For one that has not: memesift retrain"
    elif found.memes:
        yield "No version trained on it."
    if found.picture_stays_for:
        yield "The picture stays, as other memes have it. To erase those too:"
        yield f"  memesift data forget {' '.join(found.picture_stays_for)}"


def tidy(
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Also shrink the database, and rid it of erased bytes. Writes wait.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Enforce retention and the disk cap now. `serve` and `retrain` do so by themselves."""
    from memesift.operations.erasure.commands import tidy

    done = tidy(options.open_home(), rewrite=rewrite)
    summary = f"Deleted {done.posts} posts and {done.pictures} pictures. The home holds {done.used_gb:.3g} GB."
    print(json.dumps(done._asdict()) if as_json else summary)


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write.")], as_json: options.Json = False
) -> None:
    """Copy the home into one file. The service may be running."""
    from memesift.operations.backup import back_up, back_up_read_only, is_read_only
    from memesift.schema.errors import HomeError
    from memesift.schema.settings import Settings
    from memesift.store.sqlite import DATABASE

    settings = Settings.load()
    if not (settings.database_url or (settings.home / DATABASE).exists()):  # a mistyped home must not replace a backup
        raise HomeError(f"{settings.home} has no database to back up. Check MEMESIFT_HOME.")
    made = back_up_read_only(settings, file) if is_read_only(settings) else back_up(options.open_home(), file)
    if made.quarantined:
        log.warning("The backup holds %d pictures that are in quarantine.", made.quarantined)
    print(made.model_dump_json() if as_json else f"Wrote {file}: {_contents(made)}.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `data backup` wrote.")],
    as_json: options.Json = False,
) -> None:
    """Make a new home from a backup. One that exists is never overwritten."""
    from memesift.operations.backup import restore
    from memesift.schema.settings import Settings

    settings = Settings.load()
    made = restore(settings, file)
    summary = f"Restored {settings.home} as it was on {made.created:%Y-%m-%d at %H:%M} UTC: {_contents(made)}."
    print(made.model_dump_json() if as_json else summary)
    if Settings.load().database_url:  # the backup may have brought it
        log.warning("It is an embedded home. To put it in the empty database at database_url: memesift data move")


def move(as_json: options.Json = False) -> None:
    """Move an embedded home to the PostgreSQL and the bucket that database_url and storage_url name."""
    from memesift.operations.moving import move
    from memesift.schema.settings import Settings

    moved = move(Settings.load())
    summary = (
        f"Moved {moved.verdicts} verdicts, {moved.labels} labels and {moved.files} files. "
        f"The old copies are in {moved.left_in}, where erasing does not reach. Delete it once the service runs."
    )
    print(moved.model_dump_json() if as_json else summary)


def audit_log(
    action: Annotated[str | None, typer.Option(metavar="NAME", help="Only this, such as meme.forgotten.")] = None,
    since: options.Since = None,
    until: options.Until = None,
    as_json: options.Json = False,
) -> None:
    """List who promoted, labelled, erased or changed a key, the oldest first."""
    from memesift.schema.submission import storable

    entries = options.open_home().audit_log.entries(action and storable(action), since, until)
    if as_json:
        print(json.dumps([entry.model_dump(mode="json") for entry in entries]))
        return
    for entry in entries:  # as JSON, so that no name can pass for a line of its own
        details = " ".join(f"{name}={json.dumps(value)}" for name, value in entry.details.items())
        print(f"{entry.created_at:%Y-%m-%d %H:%M:%S} UTC  {json.dumps(entry.actor)}  {entry.action}  {details}")


def _contents(backup: "Backup") -> str:
    return f"the database, {backup.archives} archives and {backup.pictures} pictures"
