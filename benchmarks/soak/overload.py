"""Measures completed requests a second when five times the capacity arrives, and compares that with the peak."""

import asyncio
import base64
import json
import random
import time
from collections import Counter, deque

import aiohttp  # as a load generator, since it takes a quarter of the CPU that httpx takes for a request

from benchmarks.soak import memes
from benchmarks.soak.service import TIMEOUT, Service
from benchmarks.tables import print_table

_OVERLOAD_FACTOR, _MIN_SHARE_OF_PEAK = 5, 0.9
_CALLERS = (32, 64)  # enough for full batches, and too few to fill the queue
_WARM_UP_MEMES = 128  # memes that warm it up, and tell how many more to make
_SETTLE = 10  # seconds before counting starts


def overload(service: Service, seconds: int, seed: int) -> list[str]:
    return asyncio.run(_compare(service, seconds, random.Random(seed)))


async def _compare(service: Service, seconds: int, rng: random.Random) -> list[str]:
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(TIMEOUT)
    async with aiohttp.ClientSession(service.http, connector=connector, timeout=timeout) as http:
        first, began = _Load(http, rng, _WARM_UP_MEMES), time.monotonic()
        await asyncio.gather(*(first.send() for _ in range(_WARM_UP_MEMES)))
        rough = _WARM_UP_MEMES / (time.monotonic() - began)

        async def load() -> _Load:
            count = int(3 * rough * (_SETTLE + seconds)) + 2 * service.home.settings.queue_size
            return await asyncio.to_thread(_Load, http, rng, count)  # so that the session sees its connections close

        before = await (await load()).closed_loop(_CALLERS[0], seconds)
        under = await (flood := await load()).open_loop(_OVERLOAD_FACTOR * before, seconds)
        after = await (await load()).closed_loop(_CALLERS[1], seconds)

    peak, offered = max(before, after), flood.answers.total() / (_SETTLE + seconds)
    rows = [
        [f"{callers} callers in turn", f"{rate:.1f}"] for callers, rate in zip(_CALLERS, (before, after), strict=True)
    ]
    rows.append([f"{offered:.0f} arrivals a second", f"{under:.1f}, or {under / peak:.0%} of the peak"])
    print_table(f"New memes, one a request, for {seconds} s", ["load", "completed a second"], rows)
    print(f"\nUnder overload: {', '.join(f'{count:,} {answer}' for answer, count in flood.answers.most_common())}.")
    print(f"The slowest answer from /healthz, /readyz or /metrics took {flood.slowest_probe:.2f} s.")
    checks = {
        f"It completed less than {_MIN_SHARE_OF_PEAK:.0%} of its peak.": under < _MIN_SHARE_OF_PEAK * peak,
        "The queue never filled. Run it for longer.": not flood.answers["429 with Retry-After"],
        "Some answers were neither verdicts nor a 429.": flood.answers.keys() - {"200", "429 with Retry-After"},
    }
    return [fault for fault, found in checks.items() if found]


class _Load:
    def __init__(self, http: aiohttp.ClientSession, rng: random.Random, count: int) -> None:
        """Generates the memes in advance, to leave the cores to the service during the measurement."""
        made = ({"image": base64.b64encode(memes.picture(rng)).decode(), "text": memes.text(rng)} for _ in range(count))
        self._http, self._unseen = http, deque(json.dumps(each).encode() for each in made)
        self._completed: list[float] = []
        self.answers: Counter[str] = Counter()
        self.slowest_probe = 0.0

    async def send(self) -> None:
        body = self._unseen.popleft()
        async with self._http.post("/v1/classify", data=body, headers={"Content-Type": "application/json"}) as reply:
            await reply.read()
        self.answers[f"{reply.status}{' with Retry-After' * ('Retry-After' in reply.headers)}"] += 1
        if reply.ok:
            self._completed.append(time.monotonic())
        else:
            self._unseen.append(body)

    async def closed_loop(self, callers: int, seconds: int) -> float:
        """Each caller sends its next request as soon as the last is answered."""
        start = time.monotonic() + _SETTLE

        async def call() -> None:
            while time.monotonic() < start + seconds:
                await self.send()

        await asyncio.gather(*(call() for _ in range(callers)))
        return self._rate(start, seconds)

    async def open_loop(self, rate: float, seconds: int) -> float:
        """Requests arrive on time, whether or not the earlier ones were answered."""
        began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._probe(until=began + _SETTLE + seconds))
            for number in range(int(rate * (_SETTLE + seconds))):
                await asyncio.sleep(began + number / rate - time.monotonic())
                tasks.create_task(self.send())
        return self._rate(began + _SETTLE, seconds)

    async def _probe(self, until: float) -> None:
        while time.monotonic() < until:
            for route in ("/healthz", "/readyz", "/metrics"):
                asked = time.monotonic()
                async with self._http.get(route, raise_for_status=True) as reply:
                    await reply.read()
                self.slowest_probe = max(self.slowest_probe, time.monotonic() - asked)
                await asyncio.sleep(1)

    def _rate(self, start: float, seconds: int) -> float:
        return sum(start <= at < start + seconds for at in self._completed) / seconds
