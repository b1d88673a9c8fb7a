"""Which version to load next, given those that have failed to."""

from collections import Counter
from collections.abc import Sequence

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_WAIT_WITH_NONE = 10, 300, 30  # seconds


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
        """The live version, which is the lineage's last. While none answers, those before it get their turn too."""
        choices = [each for each in lineage[-1:] if each != answering] if answering else reversed(lineage)
        longest = _LONGEST_WAIT if answering else _LONGEST_WAIT_WITH_NONE
        due = (each for each in choices if self._is_due(each, now, longest))
        return min(due, key=self._failures.__getitem__, default=None)

    def _is_due(self, version: str, now: float, longest: float) -> bool:
        failures = self._failures[version]
        return not failures or now - self._failed_at[version] >= min(_FIRST_WAIT << (failures - 1), longest)
