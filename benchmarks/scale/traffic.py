"""A month of made-up traffic, written straight into a home, with every cap reached."""

import hashlib
import json
import random
import string
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import TypeVar

import numpy as np
from sqlalchemy import Connection, Table, bindparam, insert, select, update

from memesift.home import Home
from memesift.matching.signatures import FREQUENCIES, Signature, Sketch
from memesift.policies.decisions import with_policies
from memesift.review.admission import ScoredMeme
from memesift.review.removals import count_earlier_posts
from memesift.schema.country import COUNTRIES
from memesift.schema.meme import Meme, Picture
from memesift.schema.submission import Submission
from memesift.store import tables
from memesift.store.database import is_embedded, writing
from memesift_client.replies import PolicyVerdict, Verdict

T = TypeVar("T")

MONTH = timedelta(days=29)
REPEATED, LABELLED, BLOCKED, REVIEWED = 0.3, 0.01, 0.001, 0.05  # of posts
_AT_ONCE = 10_000
_PICTURE = bytes(100)  # a stand-in, which nothing decodes
_COUNTRIES = sorted(COUNTRIES)
_LANGUAGES = ["en", "es", "pt", "de", "fr", "ar", "hi", "id", "ru", "tr", "it", "ja", "pl", "nl", "zh"]
_LETTERS = [8, 2, 3, 4, 13, 2, 2, 6, 7, 0.2, 1, 4, 2, 7, 8, 2, 0.1, 6, 6, 9, 3, 1, 2, 0.2, 2, 0.1]  # as in English


def random_signature(draw: np.random.Generator, sketches: int = 2) -> bytes:
    falling = np.hypot(*np.indices((FREQUENCIES, FREQUENCIES))) + 1
    drawn = (Sketch((draw.normal(size=falling.shape) / falling).astype(np.float32), 0) for _ in range(sketches))
    return Signature(tuple(drawn), flatness=0.1).to_bytes()


class MadeUp:
    """Words, repeats, languages and countries all follow Zipf's law."""

    def __init__(self) -> None:
        self._draw = draw = random.Random(0)
        self.words = [
            "".join(draw.choices(string.ascii_lowercase, _LETTERS, k=draw.randint(3, 9))) for _ in range(10**5)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.memes: list[Meme] = []
        self.posts: list[tuple[str, Meme]] = []

    def text(self, draw: random.Random) -> str:
        return " ".join(draw.choices(self.words, cum_weights=self._weights, k=draw.randint(4, 20)))

    def meme(self) -> Meme:
        draw = self._draw
        if self.memes and draw.random() < REPEATED:
            return self._by_zipf(self.memes)
        text = self.text(draw)
        picture = Picture(hashlib.sha256(draw.randbytes(8)).hexdigest(), _no_pixels, draw.randbytes(32))
        self.memes.append(Meme(picture, text, text))
        return self.memes[-1]

    def decision(self) -> str:
        return self._draw.choices(["block", "review", "allow"], [BLOCKED, REVIEWED, 1 - BLOCKED - REVIEWED])[0]

    def scored_meme(self) -> ScoredMeme:
        meme, decision = self.meme(), self.decision()
        score = self._draw.uniform(0, 0.5) + 0.5 * (decision != "allow")
        ref = uuid.uuid4().hex
        verdict = Verdict(
            id=uuid.uuid4().hex, ref=ref, score=score, hateful=False, decision=decision, model_version="1"
        )
        hate = PolicyVerdict(score=score, violates=False, decision=decision, model_version="1")
        verdict = with_policies(verdict, {"hate": hate})
        features = {f"encoder/{meme.picture.digest}": np.zeros(768, np.float32)}
        confident = False if score < 0.1 else None
        return ScoredMeme(Submission(image=_PICTURE, text=meme.text), meme, verdict, score, confident, features)

    def fill(self, home: Home, count: int, *, with_files: bool = True) -> None:
        start = datetime.now(UTC) - MONTH
        for first in range(0, count, _AT_ONCE):
            known = len(self.memes)
            posts = [(uuid.uuid4().hex, self.meme()) for _ in range(min(_AT_ONCE, count - first))]
            times = [start + MONTH * (first + at) / count for at in range(len(posts))]
            verdicts = [self.verdict(*post, time) for post, time in zip(posts, times, strict=True)]
            labels = [_label(*post, times[0]) for post in posts if self._draw.random() < LABELLED]
            with writing(home.engine) as connection:
                _load(connection, tables.memes, [_meme(meme, times[0]) for meme in self.memes[known:]])
                _load(
                    connection, tables.texts, [{"meme": meme.key, "folded": meme.text} for meme in self.memes[known:]]
                )
                _load(connection, tables.verdicts, verdicts)
                connection.execute(insert(tables.labels), labels)
            self.posts += posts
        self._add_answered_tasks(home)
        self._reach_the_caps(home, with_files)
        count_earlier_posts(home.engine)

    def _by_zipf(self, ranked: Sequence[T]) -> T:
        return ranked[int(len(ranked) ** self._draw.random()) - 1]

    def _add_answered_tasks(self, home: Home) -> None:
        """Gives each label the task that it answered, after a wait of seconds to days."""
        with writing(home.engine) as connection:
            answered = [
                {"id": uuid.uuid4().hex, "kind": self._by_zipf(["flagged", "report", "audit", "appeal", "appeal"])}
                | {"meme": label.meme, "lookup": label.lookup, "verdict": label.verdict, "label": label.id}
                | {"created_at": label.created_at - timedelta(seconds=10 ** self._draw.uniform(1, 5.5))}
                | {"chance": 0.1, "priority": 0, "copies": 1}
                for label in connection.execute(select(tables.labels))
            ]
            connection.execute(insert(tables.reviews), answered)

    def verdict(self, verdict: str, meme: Meme, time: datetime) -> dict[str, object]:
        decision = self.decision()
        score = self._draw.uniform(0, 0.5) + 0.5 * (decision != "allow")
        said = {"raw_probability": score, "score": score, "decision": decision, "model_decision": decision}
        said["policies"] = {"hate": {"score": score, "decision": decision, "model_decision": decision}}
        about = {"id": verdict, "meme": meme.key, "ref": f"post-{verdict}", "sender": verdict[:4], "created_at": time}
        about |= {"language": self._by_zipf(_LANGUAGES), "country": self._by_zipf(_COUNTRIES)}
        return about | said | {"hateful": False, "source": "model", "model_version": "1"}

    def _reach_the_caps(self, home: Home, with_files: bool) -> None:
        """With the newest memes. Every flagged one has a question, as when moderators are behind."""
        caps, now = home.settings, datetime.now(UTC)
        reasons = ["flagged"] * caps.max_flagged + ["candidate"] * caps.max_candidates + ["sample"] * caps.max_sampled
        newest = {meme.key: (verdict, meme) for verdict, meme in reversed(self.posts)}.values()
        kept, candidates, questions = [], [], []
        for reason, (verdict, meme) in zip(reasons, newest, strict=False):
            if with_files:
                home.pictures.put(meme.picture.digest, _PICTURE)
            about = {"meme": meme.key, "created_at": now}
            kept.append({"meme": meme.key, "kept_for": reason, "kept_at": now - timedelta(seconds=len(kept))})
            if reason == "candidate":
                candidates.append(about | {"hateful": False, "raw_probability": 0.001, "model_version": "1"})
                continue
            kind, chance = ("audit", 0.1) if reason == "sample" else ("flagged", None)
            asked = {"id": uuid.uuid4().hex, "kind": kind, "chance": chance, "priority": self._draw.uniform(0.5, 1)}
            until = {"expires_at": now + timedelta(days=caps.keep_days), "copies": 1}
            questions.append(about | asked | until | {"lookup": meme.lookup, "verdict": verdict})
        with writing(home.engine) as connection:
            connection.execute(update(tables.memes).where(tables.memes.c.key == bindparam("meme")), kept)
            connection.execute(insert(tables.candidates), candidates)
            connection.execute(insert(tables.reviews), questions)


def _load(connection: Connection, table: Table, rows: list[dict[str, object]]) -> None:
    if is_embedded(connection):
        connection.execute(insert(table), rows)
        return
    connection.exec_driver_sql("SET LOCAL session_replication_role = replica")  # which checks no foreign key
    with connection.connection.cursor().copy(f"COPY {table.name} ({', '.join(rows[0])}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([json.dumps(each) if isinstance(each, dict) else each for each in row.values()])


def _meme(meme: Meme, time: datetime) -> dict[str, object]:
    picture = {"picture": meme.picture.digest, "pdq": meme.pdq}
    return picture | {"key": meme.key, "lookup": meme.lookup, "text": meme.text, "created_at": time}


def _label(verdict: str, meme: Meme, time: datetime) -> dict[str, object]:
    about = {"meme": meme.key, "lookup": meme.lookup, "verdict": verdict, "created_at": time}
    return about | {"violates": False, "who": "moderator", "source": "moderator", "scope": "post"}


def _no_pixels() -> None:
    raise AssertionError("The store needs none.")
