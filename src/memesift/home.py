"""A home: all of a deployment's state. It is one folder, unless the settings name a database and a bucket."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path

from sqlalchemy import Engine

from memesift.inputs.readings import MemeReader
from memesift.judge.protocol import Judge
from memesift.judge.rounds import Judging
from memesift.judge.settling import Settling
from memesift.judge.trust import Trust
from memesift.review.announcements import Events
from memesift.review.assignment import ReviewQueue
from memesift.review.file_queue import FileQueue
from memesift.review.hash_lists import HashLists
from memesift.review.labels import Labels
from memesift.review.policies import Policies
from memesift.review.quality.blind_tasks import BlindTasks
from memesift.review.quarantines import Quarantines
from memesift.review.raids import Raids
from memesift.review.removals import count_earlier_posts
from memesift.review.traffic import Traffic
from memesift.review.workflow import Reviews
from memesift.schema.errors import HomeError
from memesift.schema.settings import Settings
from memesift.store import postgres
from memesift.store.audit_log import AuditLog
from memesift.store.blobs import Blobs, make_private
from memesift.store.bucket import Bucket
from memesift.store.database import open_database
from memesift.store.files import ARCHIVES, FEATURES, PICTURES, QUARANTINE, FeatureFiles, PictureFiles
from memesift.store.kept_files import KeptFiles
from memesift.store.keys import Keys
from memesift.store.locks import LocalLock, holding
from memesift.store.maintenance import PostgresMaintenance, SqliteMaintenance
from memesift.store.memes import Memes
from memesift.store.retrain_runs import RetrainRuns
from memesift.store.sqlite import DATABASE
from memesift.store.threshold_choices import ThresholdChoices
from memesift.store.verdicts import Verdicts
from memesift.store.versions import Versions

UPKEEP = "upkeep"
"""The name of the lock that upkeep, erasure, a retrain and a backup hold, as they delete memes or need them kept."""

_FILE_MOVES = "file-moves"
_PRIVATE = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", PICTURES, QUARANTINE, FEATURES, "runs", "logs", "journals")
"""The paths that only the owner may read. The home folder keeps its mode, as it may have other uses."""


class Home:
    def __init__(self, settings: Settings, patience: float = 60) -> None:
        """`patience` is how many seconds a write waits for the database."""
        self.settings = settings
        self.model_store = settings.home / ARCHIVES
        """The folder of archives. With a bucket, it holds local copies."""
        self.runs = settings.home / "runs"
        self.logs = settings.home / "logs"
        self.bucket = Bucket(settings.storage_url) if settings.storage_url else None
        self.blobs: Blobs = self.bucket or Blobs(settings.home)
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds other people's posts
            self.engine = engine = open_database(_database_of(settings), patience, may_be_new=self._has_no_archive)
            self.model_store.mkdir(exist_ok=True)  # only now, as a newer release's home must be left as it is
        except OSError as error:
            raise HomeError(f"The home {settings.home} cannot be used: {error.strerror}. Set MEMESIFT_HOME.") from None
        for name in _PRIVATE:
            make_private(settings.home / name)
        self.features = FeatureFiles(self.blobs, FEATURES)
        self.pictures = PictureFiles(self.blobs, PICTURES)
        self.quarantined_pictures = PictureFiles(self.blobs, QUARANTINE)
        self.memes = Memes(engine, self.pictures)
        self.reader = MemeReader.from_settings(settings, self.memes.reading)
        """It reuses the readings that are stored with memes, and stores none itself."""
        self.events = events = Events(engine, self.memes, settings.keep_days, settings.how_to_appeal)
        files = self.pictures, self.quarantined_pictures, self.features
        self.files = kept = KeptFiles(engine, files, partial(_holding_quietly, engine, settings, _FILE_MOVES))
        self.quarantines = Quarantines(engine, events, kept, settings.keep_days)
        self.policies = Policies(engine, self.memes, events, kept)
        self.traffic = Traffic(engine, self.memes, events, kept, settings)
        self.labels = Labels(engine, self.memes, events, settings.keep_days)
        self.hash_lists = HashLists(engine, events)
        self.raids = Raids(engine, self.memes, events, kept, self.labels)
        self.verdicts = Verdicts(engine, self.memes)
        self.reviews = Reviews(
            engine, self.memes, events, kept, self.labels, settings.keep_days, settings.second_opinion_share
        )
        self.blind_tasks = BlindTasks(engine, self.memes, settings.second_opinion_share, settings.keep_days)
        self.file_queue = FileQueue(engine, kept)
        self.review_queue = ReviewQueue(engine, self.memes, settings.second_opinion_share)
        self.judge_trust = Trust(engine, settings.judge_model)
        settling = Settling(engine, self.memes, events, self.judge_trust)
        self.judging = Judging(engine, self.memes, settings.judge_per_day, settling)
        self.versions = Versions(engine, self.memes)
        self.retrain_runs = RetrainRuns(engine)
        self.threshold_choices = ThresholdChoices(engine)
        self.keys = Keys(engine)
        self.audit_log = AuditLog(engine)
        self.maintenance = PostgresMaintenance(engine) if settings.database_url else SqliteMaintenance(engine)
        self.policies.adopt_shipped(settings.policy or settings.home / "policy.md")
        count_earlier_posts(engine)

    @cached_property
    def judge(self) -> Judge | None:
        """The judge that the settings name, if any. It refuses a meme whose picture is in quarantine."""
        url, model, secret = self.settings.judge_url, self.settings.judge_model, self.settings.judge_key
        if not (url and model):
            return None
        from memesift.judge.endpoint import EndpointJudge  # slow to import

        key = secret.get_secret_value() if secret else None
        return EndpointJudge(url, model, key, lambda meme: self.quarantines.pictures().matches(meme))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def lock(self, name: str, *, busy: str | None = None) -> Iterator[None]:
        """Holds a lock across processes and replicas. It waits for the lock, or with `busy` raises that message."""
        with holding(_named_lock(self.engine, self.settings, name), busy):
            yield

    def _has_no_archive(self) -> bool:
        return not any(each.name.endswith(".mar") for each in self.blobs.under(ARCHIVES))


def _named_lock(engine: Engine, settings: Settings, name: str) -> LocalLock | postgres.Lock:
    return postgres.Lock(engine, name) if settings.database_url else LocalLock(settings.home / "locks" / name)


@contextmanager
def _holding_quietly(engine: Engine, settings: Settings, name: str) -> Iterator[None]:
    """Holds a lock that is never held for long, so waiting for it is not logged."""
    with ExitStack() as stack:
        stack.callback((lock := _named_lock(engine, settings, name)).release)
        lock.acquire()
        yield


def _database_of(settings: Settings) -> Path | str:
    embedded = settings.home / DATABASE
    if settings.database_url is None:
        return embedded
    if embedded.exists():
        raise HomeError(
            f"database_url is set, but {settings.home} has a database of its own, whose labels would be left behind. "
            "To bring them along, run: memesift data move. Or else set MEMESIFT_HOME to another folder."
        )
    return settings.database_url.get_secret_value()
