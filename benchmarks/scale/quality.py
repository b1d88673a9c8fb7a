"""Times the Quality page in a large home on SQLite, beside the queue's state, which every Review page asks for.

python -m benchmarks.scale.quality [--labels 100000]     # reports this process's CPU time
"""

import argparse
import random
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, insert, literal, select

from benchmarks.scale.traffic import MadeUp
from benchmarks.tables import print_table, spread
from memesift.home import Home
from memesift.operations.reviews import queue_state
from memesift.review.quality.figures import quality
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.store import tables
from memesift.store.database import writing

ROUNDS = 3
POSTS_PER_LABEL, MODERATORS = 10, 50
SECOND, CHECKED, DISAGREEING, APPEALED = 0.1, 0.1, 0.1, 0.02  # `DISAGREEING` is of second opinions, the rest of labels
TRUSTED, DOUBTED = 1000, 200


def fill(connection: Connection, count: int) -> None:
    """Every disagreement is left open, which is the slowest case."""
    draw, made_up, now = random.Random(0), MadeUp(), datetime.now(UTC)
    while len(made_up.memes) < count:
        made_up.meme()
    rows: dict[str, list[dict[str, object]]] = {
        name: [] for name in ("memes", "verdicts", "labels", "opinions", "reviews")
    }

    def anyone() -> str:
        return f"moderator-{draw.randrange(MODERATORS)}"

    def add_label(meme: Meme, **columns: object) -> int:
        about = {"meme": meme.key, "lookup": meme.lookup, "who": anyone(), "created_at": now}
        rows["labels"].append({"id": len(rows["labels"]) + 1} | about | columns)
        return len(rows["labels"])

    def add_opinion(kind: str, checked: int, violates: bool) -> None:
        number = 2 * count + len(rows["opinions"])
        said = {"kind": kind, "checked": checked, "violates": violates, "who": anyone(), "created_at": now}
        rows["opinions"].append({"id": number, "review": f"{number:032}"} | said)

    for place, meme in enumerate(made_up.memes):
        verdict, violates = f"0{place:031}", draw.random() < 0.2
        stored = {"key": meme.key, "lookup": meme.lookup, "text": meme.text, "picture": meme.picture.digest}
        rows["memes"].append(stored | {"pdq": meme.pdq, "created_at": now})
        rows["verdicts"].append(made_up.verdict(verdict, meme, now))
        source = "trusted" if place < TRUSTED else "moderator"
        first = add_label(meme, verdict=verdict, violates=violates, source=source, scope="meme")
        if place < TRUSTED:
            continue
        if draw.random() < SECOND:
            add_opinion("second_opinion", first, violates != (draw.random() < DISAGREEING))
        if draw.random() < CHECKED:
            add_opinion("check", draw.randint(1, TRUSTED), draw.random() < 0.2)
        if draw.random() < APPEALED:
            answer = add_label(meme, verdict=verdict, violates=draw.random() < 0.5, source="appeal", scope="post")
            task = {"id": verdict, "kind": "appeal", "priority": 0, "copies": 1, "created_at": now, "label": answer}
            rows["reviews"].append(task | {"meme": meme.key, "lookup": meme.lookup, "verdict": verdict})
    for name, its in rows.items():
        connection.execute(insert(tables.metadata.tables[name]), its)
    connection.execute(insert(tables.doubts), [{"label": TRUSTED + at, "doubt": 0.9} for at in range(DOUBTED)])
    verdicts, rest = tables.verdicts, [column for column in tables.verdicts.c if column.name != "id"]
    for digit in range(1, POSTS_PER_LABEL):
        again = select(literal(str(digit)).concat(func.substr(verdicts.c.id, 2)), *rest).where(verdicts.c.id < "1")
        connection.execute(insert(verdicts).from_select([verdicts.c.id, *rest], again))


def seconds(task: Callable[[], object]) -> float:
    began = time.process_time()
    task()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--labels", type=int, default=100_000)
    count = parser.parse_args().labels
    with TemporaryDirectory() as folder, closing(Home(Settings.load(home=folder).embedded_in(Path(folder)))) as home:
        with writing(home.engine) as connection:
            connection.exec_driver_sql("PRAGMA cache_size = -1000000")  # KiB, only to fill it quickly
            fill(connection, count)
        home.engine.dispose()

        def page() -> str:
            return quality(home.engine, "hate", SECOND).model_dump_json()

        rows = [["the page's first request, which imports NLTK", f"{seconds(page):.2f}"]]
        tasks = {"the Quality page": page, "the queue's state": lambda: queue_state(home.review_queue, "moderator-1")}
        rows += [[name, spread([seconds(task) for _ in range(ROUNDS)])] for name, task in tasks.items()]
        title = f"{POSTS_PER_LABEL * count:,} verdicts and {count:,} labelled memes"
        print_table(title, ["task", "CPU seconds: median (range)"], rows)


if __name__ == "__main__":
    main()
