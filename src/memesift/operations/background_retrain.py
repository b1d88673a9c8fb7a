"""Starts one `memesift retrain` process for the console's Retrain button, and follows it until it ends."""

import atexit
import sys
import threading
from concurrent.futures import Future
from contextvars import copy_context
from datetime import UTC, datetime

from memesift.home import Home
from memesift.operations.retrain_runs import RUN_LOCK, only_retrain, watching
from memesift.operations.schedule import start_retrain
from memesift.schema.retrain import RetrainRun


def retrain_in_background(home: Home, policy: str) -> None:
    """Returns once the run is recorded. Raises `RetrainBusyError` if another is running in the home.

    The process has the lowest priority, and may take long to start. So this side holds the locks and makes the record,
    and every replica sees the run at once.
    """
    live = home.versions.of(policy).get()
    run = RetrainRun(started_at=datetime.now(UTC), live=live.version, seed=live.card.recipe.seed, settings={})
    runs, recorded = home.retrain_runs.of(policy), Future[int]()

    def follow() -> None:
        try:
            with only_retrain(home), home.lock(RUN_LOCK):  # a lock is released by the thread that took it
                number = runs.start(run)
                home.audit_log.add("retrain.started", policy=policy, run=number)
                process = start_retrain(
                    home.settings, [f"--policy={policy}", f"--run={number}", *output], sys.__stderr__
                )
                atexit.register(process.terminate)
                recorded.set_result(number)
                with watching(runs, number, process.terminate):
                    status = process.wait()
                atexit.unregister(process.terminate)
                if runs.get(number).is_running:
                    error = f"It ended early, with the exit status {status}. The service's log may say why."
                    runs.finish(number, run.model_copy(update={"error": error}), None)
        except Exception as error:
            if recorded.done():
                raise
            recorded.set_exception(error)

    output = ["--json"] if home.settings.log_format == "json" else []
    threading.Thread(target=copy_context().run, args=[follow], name="retrain", daemon=True).start()
    recorded.result()
