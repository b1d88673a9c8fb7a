"""Chooses which version to load next, and backs off from versions that failed to load."""

from collections import Counter
from collections.abc import Sequence

_FIRST_DELAY, _MAX_DELAY, _MAX_DELAY_WITHOUT_MODEL = 10, 300, 30  # seconds


class LoadBackoff:
    def __init__(self) -> None:
        self._failures: Counter[str] = Counter()
        self._failed_at: dict[str, float] = {}

    def failed(self, version: str, now: float) -> None:
        self._failures[version] += 1
        self._failed_at[version] = now

    def loaded(self, version: str) -> None:
        del self._failures[version]

    def failing(self) -> list[str]:
        """Returns the versions whose last attempt failed."""
        return sorted(self._failures)

    def all_failed(self, lineage: Sequence[str]) -> bool:
        return all(self._failures[version] for version in lineage)

    def next(self, lineage: Sequence[str], answering: str | None, now: float) -> str | None:
        """Returns the version to load now, or None.

        That is the live version, the last in `lineage`. While no version is answering, earlier ones are tried too.
        """
        choices = [each for each in lineage[-1:] if each != answering] if answering else reversed(lineage)
        max_delay = _MAX_DELAY if answering else _MAX_DELAY_WITHOUT_MODEL
        due = (each for each in choices if self.is_due(each, now, max_delay))
        return min(due, key=self._failures.__getitem__, default=None)

    def is_due(self, version: str, now: float, max_delay: float = _MAX_DELAY) -> bool:
        failures = self._failures[version]
        return not failures or now - self._failed_at[version] >= min(_FIRST_DELAY << (failures - 1), max_delay)
