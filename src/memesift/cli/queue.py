import json
from pathlib import Path
from typing import Annotated

import typer

from memesift.cli import options


def queue(
    file: Annotated[Path, typer.Argument(exists=True, help="A data file or a folder of pictures. Labels are ignored.")],
    policy: options.Policy = options.HATE,
    images: options.Images = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Put a file's memes in the review queue, to be asked when nothing else waits."""
    from memesift.inputs.datafile import Rows
    from memesift.review.file_queue import FileMeme
    from memesift.schema.errors import PolicyDisabledError
    from memesift.scoring.coverage import coverage
    from memesift.training.datasets import read_lazily

    rows = Rows(file, options.layout(images, columns), labelled=False)
    home = options.open_home()
    if not home.policies.get(policy).enabled:
        raise PolicyDisabledError(policy)
    usable = read_lazily(rows, lambda _: None, home.reader)
    queued = home.file_queue.add(
        [FileMeme(row.meme, row.read_image, coverage(row.meme, None).language) for row in usable], policy
    )
    known, bad = len(usable) - queued, len(rows) - len(usable)
    if as_json:
        print(json.dumps({"queued": queued, "known": known, "skipped": bad}))
        return
    print(f"Queued {queued} of {len(rows)} memes. Label them in the console, at /review on the running service.")
    if known:
        print(f"{known} are already labelled, waiting or in quarantine.")
