"""A home: the one folder that holds all of a deployment's state."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from memesift.schema.errors import HomeError
from memesift.schema.settings import Settings
from memesift.store.audit_log import AuditLog
from memesift.store.blobs import FeatureFiles, PictureFiles
from memesift.store.database import open_database
from memesift.store.events import Events
from memesift.store.keys import Keys
from memesift.store.labels import Labels
from memesift.store.memes import Memes
from memesift.store.quarantines import Quarantines
from memesift.store.questions import Questions
from memesift.store.reviews import Reviews
from memesift.store.traffic import Traffic
from memesift.store.turns import Turns
from memesift.store.upkeep import release
from memesift.store.verdicts import Verdicts
from memesift.store.versions import Versions

UPKEEP = "upkeep"


class Home:
    def __init__(self, settings: Settings, patience: float = 60) -> None:
        """`patience` is how many seconds a write waits for the database."""
        self.settings = settings
        self.model_store = settings.home / "model_store"
        self.runs = settings.home / "runs"
        self.logs = settings.home / "logs"
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds other people's posts
            self.model_store.mkdir(exist_ok=True)
        except OSError as error:
            raise HomeError(f"The home {settings.home} cannot be used: {error.strerror}. Set MEMESIFT_HOME.") from None
        is_new = not any(self.model_store.glob("*.mar"))
        self._engine = engine = open_database(settings.home / "memesift.db", patience, may_be_new=is_new)
        self.features = FeatureFiles(settings.home / "features")
        self._pictures = PictureFiles(settings.home / "pictures")
        self.memes = Memes(engine, self._pictures)
        self.events = events = Events(engine, self.memes, settings.keep_days)
        self.traffic = Traffic(engine, self.memes, events, self.features, settings)
        self.labels = Labels(engine, self.memes, events, settings.keep_days)
        self.verdicts = Verdicts(engine, self.memes)
        self.reviews = Reviews(engine, self.memes, events, settings.keep_days)
        self.questions = Questions(engine, self.memes)
        files = self._pictures, PictureFiles(settings.home / "quarantine"), self.features
        self.quarantines = Quarantines(engine, self.memes, events, files, settings.keep_days)
        self.versions = Versions(engine, self.memes)
        self.turns = Turns(engine)
        self.keys = Keys(engine)
        self.audit_log = AuditLog(engine)

    def release_expired(self) -> None:
        """The caller holds the lock `UPKEEP`, as a turn reads what this deletes."""
        self.events.expire()
        release(self._engine, self._pictures, self.features, self.settings.keep_days)

    @contextmanager
    def lock(self, name: str, *, busy: str | None = None) -> Iterator[None]:
        """A lock across processes that dies with its holder. It waits, or with `busy` fails with that message."""
        lock = FileLock(self.settings.home / "locks" / name)
        try:
            lock.acquire(blocking=busy is None)
        except Timeout:
            raise HomeError(busy) from None
        try:
            yield
        finally:
            lock.release()
