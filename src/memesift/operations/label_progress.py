"""Counts a policy's labels, and how many more the gate needs, from the same data as a retrain would gather."""

import threading
import time
from typing import NamedTuple

from memesift.home import Home
from memesift.operations.retrain_data import gather, learnt
from memesift.schema.overview import ClassProgress, LabelProgress
from memesift.stats.gate import labels_to_add

_ALWAYS_CURRENT = 1000  # examples
_PAUSE = 3  # times the CPU time that the count took, so that counting takes at most a quarter of a core


def label_progress(home: Home, policy: str) -> LabelProgress:
    data, settings = gather(home, home.versions.of(policy).get()), home.settings
    held_back = data.held_back.lacking(settings.gate_least)
    can_evaluate = data.can_evaluate(settings.gate_least)
    violating, harmless = (
        ClassProgress(
            labels=sum(each.violates == violates for each in data.labels),
            needed=0 if can_evaluate else labels_to_add(lacking, settings.held_back_share),
        )
        for violates, lacking in zip((True, False), held_back, strict=True)
    )
    return LabelProgress(
        violating=violating,
        harmless=harmless,
        examples=len(data.examples),
        new=len(learnt(data.new)),
        without_picture=data.without_picture,
        too_few=data.why_too_little(settings, policy),
    )


class _Counted(NamedTuple):
    progress: LabelProgress
    log_entry: int | None
    reused_until: float


class LabelCounter:
    """Counts again only after a change in the audit log. Counting reads every label, so a large set has pauses too."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._counted: dict[str, _Counted] = {}
        self._one_at_a_time = threading.Lock()

    def progress(self, policy: str) -> LabelProgress:
        with self._one_at_a_time:
            last, log_entry = self._counted.get(policy), self._home.audit_log.last_id()
            if last and (last.log_entry == log_entry or time.monotonic() < last.reused_until):
                return last.progress
            began = time.thread_time()
            progress = label_progress(self._home, policy)
            pause = _PAUSE * (time.thread_time() - began) if progress.examples > _ALWAYS_CURRENT else 0
            self._counted[policy] = _Counted(progress, log_entry, time.monotonic() + pause)
            return progress
