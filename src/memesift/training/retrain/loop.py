"""Retrains one policy, or each enabled policy in turn, under the home's locks, and records every run."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial

from memesift.home import UPKEEP, Home
from memesift.inputs.datafile import Rows
from memesift.models.cache import MemoryCache
from memesift.operations.retrain_runs import RUN_LOCK, only_retrain, watching
from memesift.operations.upkeep import Upkeep
from memesift.schema.policy import HATE
from memesift.schema.retrain import RetrainResult, RetrainRun, RunEndedError
from memesift.scoring.loader import ModelLoader
from memesift.training.retrain.run import GATE_SETTINGS, Retrain

_FEATURES_IN_MEMORY = 2**30  # bytes


def retrain(
    home: Home,
    pool: Rows | None = None,
    *,
    dry_run: bool = False,
    policy: str = HATE,
    recorded: int | None = None,
    stop: Callable[[], object] = lambda: None,
) -> RetrainResult:
    """Trains a challenger to the live version and publishes it if it passes. A dry run changes and records nothing.

    `recorded` is the number of this run if another process has recorded it, and holds its locks. If the run is
    cancelled, `stop` is called from another thread. If that does not end it, it ends at its next stage.
    """
    with nullcontext() if recorded else only_retrain(home), home.lock(UPKEEP):
        loop = _Loop(home, pool, dry_run, stop)
        return loop.take(loop.turn_of(policy), recorded)


def retrain_enabled(
    home: Home, pool: Rows | None = None, *, dry_run: bool = False, stop: Callable[[], object] = lambda: None
) -> Iterator[tuple[str, RetrainResult | Exception]]:
    """Retrains `hate`, and each other enabled policy that has something new. A failure is yielded, and stops none."""
    with only_retrain(home):
        loop = _Loop(home, pool, dry_run, stop)
        for name in (each.name for each in home.policies.enabled()):
            try:
                with home.lock(UPKEEP):  # for each policy in turn, so that an erasure need not wait for them all
                    turn = loop.turn_of(name)
                    result = loop.take(turn) if name == HATE or loop.has_something_new(turn) else None
            except RunEndedError:
                raise
            except Exception as error:
                yield name, error
            else:
                if result:
                    yield name, result


class _Loop:
    """What the runs of one command share: one round of upkeep, the loaded encoders and the features in memory."""

    def __init__(self, home: Home, pool: Rows | None, dry_run: bool, stop: Callable[[], object]) -> None:
        self._stop = stop
        self._home = home
        self._pool = pool
        self._dry_run = dry_run
        self._needs_upkeep = not dry_run
        self._loader = ModelLoader.of_home(home, MemoryCache(home.features, _FEATURES_IN_MEMORY, write_through=True))

    def turn_of(self, name: str) -> Retrain:
        live = self._home.versions.of(name).get()
        return Retrain(self._home, self._home.policies.get(name), live, self._loader, self._pool, self._dry_run)

    def has_something_new(self, turn: Retrain) -> bool:
        """Returns False for an untrained policy with no label or answer, as perhaps nobody would take its lessons."""
        self._upkeep()
        is_in_use = turn.live.card.is_measured or bool(self._home.labels.standing(turn.policy.name) or turn.answers)
        return is_in_use and turn.has_something_new

    def take(self, turn: Retrain, recorded: int | None = None) -> RetrainResult:
        if self._dry_run:
            return turn.run()
        runs, live = self._home.retrain_runs.of(turn.policy.name), turn.live
        settings = turn.settings.model_dump(mode="json", include=GATE_SETTINGS)
        run = RetrainRun(started_at=datetime.now(UTC), live=live.version, seed=live.card.recipe.seed, settings=settings)
        with nullcontext() if recorded else self._home.lock(RUN_LOCK):
            number = recorded or runs.start(run)
            turn.enter = partial(runs.advance, number)
            try:
                with watching(runs, number, self._stop):
                    self._upkeep()
                    run.turn = turn.run()
            except Exception as error:
                run.error = str(error) or type(error).__name__
                raise
            finally:
                runs.finish(number, run, turn.inputs if run.turn else None)
        return run.turn

    def _upkeep(self) -> None:
        if self._needs_upkeep:
            self._needs_upkeep = False
            Upkeep(self._home).run()
