"""A home: the one folder that holds all of a deployment's state."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from memesift.schema.errors import HomeError
from memesift.schema.settings import Settings
from memesift.store.audit_log import AuditLog
from memesift.store.blobs import FeatureFiles, PictureFiles
from memesift.store.database import open_database
from memesift.store.events import Events
from memesift.store.forgetting import Forgetting
from memesift.store.keys import Keys
from memesift.store.labels import Labels
from memesift.store.memes import Memes
from memesift.store.quarantines import Quarantines
from memesift.store.questions import Questions
from memesift.store.retention import Retention
from memesift.store.reviews import Reviews
from memesift.store.space import Space
from memesift.store.traffic import Traffic
from memesift.store.turns import Turns
from memesift.store.upkeep import Upkeep
from memesift.store.verdicts import Verdicts
from memesift.store.versions import Versions

log = logging.getLogger(__name__)

DATABASE = "memesift.db"
UPKEEP = "upkeep"
"""The lock of whoever deletes memes, or counts on their staying: upkeep, forgetting, a turn and a backup."""


class Home:
    def __init__(self, settings: Settings, patience: float = 60) -> None:
        """`patience` is how many seconds a write waits for the database."""
        self.settings = settings
        self.model_store = settings.home / "model_store"
        self.runs = settings.home / "runs"
        self.logs = settings.home / "logs"
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds other people's posts
            is_new = not any(self.model_store.glob("*.mar"))
            self._engine = engine = open_database(settings.home / DATABASE, patience, may_be_new=is_new)
            self.model_store.mkdir(exist_ok=True)  # only now, as a newer release's home must be left as it is
        except OSError as error:
            raise HomeError(f"The home {settings.home} cannot be used: {error.strerror}. Set MEMESIFT_HOME.") from None
        self.features = FeatureFiles(settings.home / "features")
        self.pictures = PictureFiles(settings.home / "pictures")
        self.memes = Memes(engine, self.pictures)
        self.events = events = Events(engine, self.memes, settings.keep_days)
        self.traffic = Traffic(engine, self.memes, events, self.features, settings)
        self.labels = Labels(engine, self.memes, events, settings.keep_days)
        self.verdicts = Verdicts(engine, self.memes)
        self.reviews = Reviews(engine, self.memes, events, settings.keep_days)
        self.questions = Questions(engine, self.memes)
        self.vault = PictureFiles(settings.home / "quarantine")
        files = self.pictures, self.vault, self.features
        self.quarantines = Quarantines(engine, self.memes, events, files, settings.keep_days)
        self.versions = Versions(engine, self.memes)
        self.turns = Turns(engine)
        self.keys = Keys(engine)
        self.audit_log = AuditLog(engine)
        self.space = Space(engine, settings.home / DATABASE)
        parts = engine, self.memes, events, self.pictures, self.features
        self.upkeep = Upkeep(partial(Retention, *parts), events, self.space, settings)
        self.forgetting = Forgetting(*parts)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def lock(self, name: str, *, busy: str | None = None) -> Iterator[None]:
        """A lock across processes that dies with its holder. It waits, or with `busy` fails with that message."""
        lock = FileLock(self.settings.home / "locks" / name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if busy:
                raise HomeError(busy) from None
            log.info("Waiting for other work on this home to end.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
