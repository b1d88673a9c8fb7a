import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options

log = logging.getLogger(__name__)


def queue(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Memes. Any labels in it are ignored.")],
    images: options.Images = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Put a file's memes in the review queue, to be asked when nothing else waits."""
    from memesift.inputs.datafile import BadRow, Rows
    from memesift.schema.errors import BadInputError
    from memesift.scoring.progress import track

    rows = Rows(file, options.layout(images, columns), labelled=False)
    home, queued, bad = options.open_home(), 0, 0
    for row in track(iter(rows), f"Reading {file.name}", len(rows)):
        if isinstance(row, BadRow):
            log.warning("%s", row)
            bad += 1
        else:
            queued += home.reviews.ask_about(row.meme, row.image)
    if bad == len(rows):
        raise BadInputError(f"No row of {file} can be used.")
    known = len(rows) - queued - bad
    if as_json:
        print(json.dumps({"queued": queued, "known": known, "skipped": bad}))
        return
    print(f"Queued {queued} of {len(rows)} memes. Label them in the console, at /review on the running service.")
    if known:
        print(f"{known} are already labelled, waiting or in quarantine.")
