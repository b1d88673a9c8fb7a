import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memesift.cli import options

if TYPE_CHECKING:
    from memesift.operations.backup import Backup

log = logging.getLogger(__name__)


def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="A verdict's id, or a meme's.")] = None,
    more_ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help="The same. Repeatable.")] = None,
    refs: Annotated[
        list[str] | None, typer.Option("--ref", metavar="REF", help="Your own id for a post. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and erase nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase a meme's picture, text, features, verdicts and labels, and list the versions that trained on it."""
    if not (ids or more_ids or refs):
        raise typer.BadParameter("Say which meme, by an id or with --ref.")

    from memesift.operations.erasing import forget
    from memesift.schema.verdict import storable

    home = options.open_home()
    named = [storable(each) for each in (*(ids or ()), *(more_ids or ()))], [storable(each) for each in refs or ()]
    found, scrubbed = (home.forgetting.preview(*named), False) if dry_run else forget(home, *named)
    if as_json:
        print(json.dumps(found.model_dump() | {"scrubbed": scrubbed, "dry_run": dry_run}))
        return
    verb = "Would erase" if dry_run else "Erased"
    print(f"{verb} {found.memes} memes, with {found.posts} posts and {found.labels} labels.")
    if found.versions:
        print(f"Versions that trained on it: {', '.join(found.versions)}. For one that has not: memesift retrain")
    else:
        print("No version trained on it.")
    if found.picture_stays_for:
        print("The picture stays, as other memes have it. To erase those too:")
        print(f"  memesift data forget {' '.join(found.picture_stays_for)}")


def tidy(
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Also shrink the database, and rid it of erased bytes. Writes wait.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Enforce retention and the disk cap now. `serve` and `retrain` do so by themselves."""
    from memesift.operations.erasing import tidy

    done = tidy(options.open_home(), rewrite=rewrite)
    summary = f"Deleted {done.posts} posts and {done.pictures} pictures. The home holds {done.used_gb:.3g} GB."
    print(json.dumps(done._asdict()) if as_json else summary)


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write.")], as_json: options.Json = False
) -> None:
    """Copy the home into one file. The service may be running."""
    from memesift.operations.backup import back_up
    from memesift.schema.errors import HomeError
    from memesift.schema.settings import Settings
    from memesift.store.sqlite import DATABASE

    settings = Settings.load()
    if not (settings.database_url or (settings.home / DATABASE).exists()):  # or a typo would replace a good backup
        raise HomeError(f"{settings.home} has no database to back up. Check MEMESIFT_HOME.")
    made = back_up(options.open_home(), file)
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
    from memesift.schema.verdict import storable

    entries = options.open_home().audit_log.entries(action and storable(action), since, until)
    if as_json:
        print(json.dumps([entry.model_dump(mode="json") for entry in entries]))
        return
    for entry in entries:  # as JSON, so that no name can pass for a line of its own
        details = " ".join(f"{name}={json.dumps(value)}" for name, value in entry.details.items())
        print(f"{entry.created_at:%Y-%m-%d %H:%M:%S} UTC  {json.dumps(entry.actor)}  {entry.action}  {details}")


def _contents(backup: "Backup") -> str:
    return f"the database, {backup.archives} archives and {backup.pictures} pictures"
