"""A meme with 20,000 posts is labelled, revoked and forgotten, while other posts' events are timed."""

import random
import subprocess
import time
import uuid
from collections.abc import Iterator

import httpx

from benchmarks.soak import memes
from benchmarks.soak.service import TIMEOUT, Service, wait_until
from benchmarks.speed.bench import command
from benchmarks.tables import print_table
from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.review.admission import ScoredMeme
from memesift.schema.submission import Submission
from memesift.store.database import PAUSE
from memesift_client.replies import Verdict

POSTS, _AT_ONCE = 20_000, 100
_TARGET = 5  # seconds from a label until the event of an unrelated post arrives
_PREFIX = "viral-"


class ViralMeme:
    """Records its posts directly in the store, because scoring so many would take the whole soak."""

    def __init__(self, service: Service, seed: int) -> None:
        self._service, self._rng = service, random.Random(f"viral-{seed}")
        self._waits: dict[str, float] = {}
        self._meme = self._new_meme()
        for start in range(0, POSTS, _AT_ONCE):
            _record(service.home, self._meme, [f"{_PREFIX}{number}" for number in range(start, start + _AT_ONCE)])
            time.sleep(PAUSE)

    def run(self) -> None:
        """Runs the scenario, and then erases its posts, so that the store holds only what the callers sent."""
        self._label(f"{_PREFIX}0", "revoked")
        self._time_an_unrelated_event("a label")
        self._label(f"{_PREFIX}1", "revoked")
        self._time_an_unrelated_event("an agreeing label")
        wait_until(lambda: len(self._last_decisions()) > POSTS // 10, "a tenth of the posts have heard")
        self._run("revoke", "--who", "revoked")
        self._time_an_unrelated_event("a revoke")
        self._label(f"{_PREFIX}2", "final")
        self._run("forget", "--ref", f"{_PREFIX}2")
        self._time_an_unrelated_event("forgetting one post")
        self._run("forget", "--ref", f"{_PREFIX}3", "--copies")
        self._time_an_unrelated_event("forgetting every post")
        self._run("forget", *(f"--ref={cause}" for cause in self._waits))

    def faults(self) -> Iterator[str]:
        wait_until(lambda: not self._service.home.events.backlog().size, "every event has been delivered")
        rows = [[cause, f"{seconds:.1f}"] for cause, seconds in self._waits.items()]
        print_table(f"A meme with {POSTS:,} posts", ["after", "seconds until an unrelated post's event"], rows)
        yield from (
            f"after {cause}, an event took {wait:.1f} s" for cause, wait in self._waits.items() if wait > _TARGET
        )
        if (blocked := list(self._last_decisions().values()).count("block")) != POSTS:
            yield f"{POSTS - blocked:,} of the viral meme's posts were not told `block` in the end"

    def _time_an_unrelated_event(self, cause: str) -> None:
        _record(self._service.home, self._new_meme(), [cause])
        began = time.monotonic()
        self._label(cause, "unrelated")
        wait_until(lambda: cause in self._service.decisions, f"the event after {cause} has arrived")
        self._waits[cause] = time.monotonic() - began

    def _last_decisions(self) -> dict[str, str | None]:
        return {ref: decision for ref, decision in self._service.decisions.copy().items() if ref.startswith(_PREFIX)}

    def _new_meme(self) -> Submission:
        return Submission(image=memes.picture(self._rng), text=memes.text(self._rng))

    def _label(self, ref: str, who: str) -> None:
        label = {"ref": ref, "hateful": True, "who": who}
        httpx.post(f"{self._service.http}/v1/labels", json=label, trust_env=False, timeout=TIMEOUT).raise_for_status()

    def _run(self, *arguments: str) -> None:
        subprocess.run(command(self._service.home.settings.home, "data", *arguments), check=True, capture_output=True)


def _record(home: Home, submission: Submission, refs: list[str]) -> None:
    meme, said = decode_meme(submission), {"score": 0.6, "hateful": True, "decision": "review", "model_version": "1"}
    verdicts = [Verdict(id=uuid.uuid4().hex, ref=ref, **said) for ref in refs]
    home.traffic.record([ScoredMeme(submission, meme, verdict, 0.6, None, {}) for verdict in verdicts])
