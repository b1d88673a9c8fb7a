"""Runs backtests for the console. One of a version runs as `memesift backtest`, as the gateway loads no model."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE

from memesift.home import Home
from memesift.operations.backtest import backtest_threshold, thresholds_to_try
from memesift.schema.backtest import Backtest, BacktestRequest
from memesift.schema.errors import ModelError


class Backtests:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._one_process = asyncio.Lock()
        # A lock would be released when its caller goes, while the thread runs on. Here a waiting backtest is dropped.
        self._one_thread = ThreadPoolExecutor(1, "backtest")

    async def run(self, request: BacktestRequest) -> Backtest:
        if request.model is None:
            return await asyncio.wrap_future(self._one_thread.submit(backtest_threshold, self._home, request))
        await asyncio.to_thread(self._check, request)
        async with self._one_process:
            return await self._in_a_process(request)

    def _check(self, request: BacktestRequest) -> None:
        """Refuses a bad request here, so that the caller gets its own error and not that of a failed process."""
        card = self._home.versions.of(request.policy).get(request.model).card
        thresholds_to_try(self._home, card, request.review_threshold)

    async def _in_a_process(self, request: BacktestRequest) -> Backtest:
        fields = request.model_dump(mode="json", exclude_none=True)
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
        environment = os.environ | self._home.settings.as_environment() | {"MEMESIFT_LOG_FORMAT": "text"}
        command = sys.executable, "-m", "memesift", "backtest", "--json", *arguments
        process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE, env=environment)
        try:
            output, messages = await process.communicate()
        finally:  # the caller may have gone
            with suppress(ProcessLookupError):
                process.kill()
        if process.returncode:
            last = messages.decode(errors="replace").strip().rpartition("\n")[2]
            known = last.removeprefix("error: ") if last.startswith("error: ") else None  # others may quote a meme
            raise ModelError(known or f"The backtest ended with the exit status {process.returncode}.")
        return Backtest.model_validate_json(output)
