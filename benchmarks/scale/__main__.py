"""Times the queue, search, the report, candidate selection and recording in a small home and a large one, turn about.

python -m benchmarks.scale [--postgres]     # needs an idle machine, and for PostgreSQL its server's programs
"""

import argparse
import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from benchmarks.scale.traffic import MONTH, MadeUp
from benchmarks.tables import print_table
from memesift.home import Home
from memesift.operations.backtest import backtest_threshold
from memesift.operations.label_progress import label_progress
from memesift.operations.labels import give_label
from memesift.operations.overview import overview
from memesift.operations.report.figures import make_report
from memesift.operations.report.layout import lay_out
from memesift.operations.retention import Retention
from memesift.operations.reviews import queue_state
from memesift.operations.search import meme_history, search
from memesift.operations.upkeep import Upkeep
from memesift.registry.archive import read_card
from memesift.registry.model_store import add_version
from memesift.registry.starter import starter_folder
from memesift.schema.backtest import BacktestRequest
from memesift.schema.console import SearchRequest
from memesift.schema.label import LabelRequest
from memesift.schema.report import Period
from memesift.schema.settings import Settings
from tests.support.servers import postgres

ROUNDS = 5
SERVER = ["shared_buffers=2GB", "max_wal_size=8GB"]
Task = tuple[str, Callable[[], object]]


def tasks(home: Home, made_up: MadeUp) -> Iterator[Task]:
    """Yields the tasks to time. The work between two yields is not timed."""

    def looking_for(words: str = "", **more: str) -> Callable[[], object]:
        return lambda: search(home, SearchRequest(words=words, **more))

    asked, added, words = [], [], made_up.words
    yield "the next question", lambda: asked.append(home.review_queue.ask("moderator"))
    yield "its label", lambda: give_label(home, LabelRequest(review=asked[0].review, hateful=True))
    yield "the queue's state", lambda: queue_state(home.review_queue)
    yield "search: the newest", looking_for()
    yield "search: a `ref`", looking_for(f"post-{made_up.posts[len(made_up.posts) // 2][0]}")
    yield "search: blocked posts", looking_for(decision="block")
    yield "search: a common word", looking_for(words[9])
    yield "search: a middling word", looking_for(words[199])
    yield "search: a rare word", looking_for(words[19_999])
    yield "search: two words", looking_for(f"{words[9]} {words[199]}")
    yield "search: a word that is not there", looking_for("marmalade")
    yield "search: two characters that are not there", looking_for("q7")
    yield "the history of the most repeated meme", lambda: meme_history(home, made_up.memes[0].key)
    month = BacktestRequest(since=datetime.now(UTC) - MONTH, review_threshold=0.48)  # which moves 4% of the posts
    yield "the Models page", lambda: overview(home)
    yield "its count of labels", lambda: label_progress(home, "hate")
    yield "a backtest of a threshold", lambda: backtest_threshold(home, month)
    yield "candidate selection", lambda: home.labels.on([each.meme for each in home.traffic.kept()])
    noon = datetime.now(UTC).replace(hour=12)
    cut = Period(since=noon - timedelta(days=27), until=noon - timedelta(days=1))
    yield "the report", lambda: make_report(home.engine, home.events, Period())
    yield "the report, from noon to noon", lambda: make_report(home.engine, home.events, cut)
    yield "the report's page", lambda: lay_out(make_report(home.engine, home.events, Period()))
    for size in (1, 16, 64):
        batches = [[made_up.scored_meme() for _ in range(size)] for _ in range(10)]
        yield f"recording 10 batches of {size}", lambda batches=batches: [*map(home.traffic.record, batches)]
    retention, now = Retention(home.engine, home.memes, home.events, home.files), datetime.now(UTC)
    yield "deleting 10 batches of 100 old posts", lambda: [*islice(retention.expire_posts(now, now), 10)]
    yield "a round of upkeep", Upkeep(home).run
    yield "a quarantine", lambda: added.append(home.quarantines.add(made_up.memes[-1].picture, "moderator", None))
    home.quarantines.release(added[0].quarantine_id, "moderator")


def settled_size(home: Home) -> int:
    """Returns the bytes in use. It first vacuums PostgreSQL, which would have done so while such a home grew."""
    if not home.settings.database_url:
        return home.maintenance.in_use()
    with home.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
        connection.exec_driver_sql("CHECKPOINT")
        return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one()


def measure(homes: list[tuple[Home, MadeUp]]) -> Iterator[list[str]]:
    taken: dict[str, list[list[float]]] = {}
    for _ in range(ROUNDS + 1):
        for at, each in enumerate(homes):
            for name, task in tasks(*each):
                began = time.perf_counter()
                task()
                taken.setdefault(name, [[], []])[at].append(1000 * (time.perf_counter() - began))
    for name, both in taken.items():
        small, large = (times[1:] for times in both)  # the first round warms up
        cells = [f"{median(times):,.0f} ({min(times):,.0f} to {max(times):,.0f})" for times in (small, large)]
        yield [name, *cells, f"{median(large) / median(small):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--verdicts", type=int, nargs=2, default=[100_000, 1_000_000])
    given = parser.parse_args()
    with ExitStack() as held:
        server, homes = held.enter_context(postgres(SERVER)) if given.postgres else None, []
        for count in given.verdicts:
            folder = Path(held.enter_context(TemporaryDirectory()))
            url = held.enter_context(server.database()) if server else None
            settings = Settings.load(home=folder).embedded_in(folder)
            settings = settings.model_copy(update={"database_url": url and SecretStr(url)})
            (made_up := MadeUp()).fill(home := held.enter_context(closing(Home(settings))), count)
            starter = starter_folder("shipped")  # adopting it would also enable policies that these posts lack
            add_version(home, starter, read_card(starter), [], "", live=True, name="starter")
            print(f"{count:,} verdicts take {settled_size(home) / count:,.0f} bytes each.", flush=True)
            homes.append((home, made_up))
        gc.freeze()  # or each collection would walk the made-up memes
        header = ["ms: median (range)", *(f"{count:,} verdicts" for count in given.verdicts), "ratio"]
        print_table("PostgreSQL" if server else "SQLite", header, measure(homes))


main()
