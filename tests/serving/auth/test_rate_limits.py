"""The rate limits of several replicas on one database, by a clock that the tests move."""

import asyncio
import threading
from contextlib import nullcontext, suppress

import pytest

from memesift.schema.errors import RateLimitedError, StoreUnavailableError
from memesift.serving.auth import rate_limits
from memesift.serving.auth.rate_limits import SHARE_EVERY, RateLimits
from memesift.store.database import writing
from memesift.store.rate_limits import Usage, add_usage

PER_MINUTE = 120


class Replicas:
    def __init__(self, home):
        self.now, self._engine = 0.0, home.engine
        self.key = home.keys.create("uploads", "classify", PER_MINUTE)[0]
        self.all = [self.start(offset) for offset in (0, 500, 9000)]

    def start(self, offset):
        """A machine's monotonic clock may start anywhere."""
        return RateLimits(self._engine, lambda: self.now + offset)

    def send(self, replica, requests):
        """Returns how many are admitted."""
        return asyncio.run(self.sending(replica, requests))

    async def sending(self, replica, requests):
        admitted = 0
        with suppress(RateLimitedError):
            while admitted < requests:
                await self.all[replica].admit(self.key)
                admitted += 1
        return admitted

    def run(self, seconds, requests=lambda replica: 0):
        """Before each of its reports, a replica gets `requests(replica)`. Returns how many are admitted."""

        async def steps():
            admitted = 0
            for _ in range(round(seconds / SHARE_EVERY)):
                for number, replica in enumerate(self.all):
                    self.now += SHARE_EVERY / len(self.all)
                    admitted += await self.sending(number, requests(number))
                    await replica.share()
            return admitted

        return asyncio.run(steps())


@pytest.fixture
def replicas(home, monkeypatch):
    replicas = Replicas(home)
    monkeypatch.setattr("memesift.store.rate_limits._now", lambda _: replicas.now)
    return replicas


def test_one_replica_serves_the_whole_allowance_and_the_others_then_refuse(replicas):
    assert replicas.send(2, 1000) == PER_MINUTE
    replicas.run(1)
    assert replicas.send(0, 1000) <= 2
    assert replicas.run(10, lambda replica: 1000 * (replica == 1)) == pytest.approx(20, abs=3)


def test_a_restart_gives_a_key_no_new_allowance(replicas):
    replicas.send(0, PER_MINUTE)
    replicas.run(SHARE_EVERY)
    replicas.all[0] = replicas.start(70)
    replicas.run(SHARE_EVERY)
    assert replicas.send(0, 1000) <= 2


def test_a_burst_on_every_replica_stays_within_the_bound_and_is_paid_back(replicas):
    assert [replicas.send(replica, 1000) for replica in range(3)] == [PER_MINUTE, 6, 6]
    replicas.run(1)
    replicas.now += 4
    assert [replicas.send(replica, 1000) for replica in range(3)] == [0, 0, 0]
    replicas.now += 11
    assert replicas.send(0, 1000) == pytest.approx(20, abs=2)


@pytest.mark.parametrize(("limit", "most"), [(3, 5), (10, 12), (200, 220)])
@pytest.mark.parametrize("at_once", [False, True])
def test_quick_requests_that_alternate_between_two_replicas_get_one_allowance(home, replicas, limit, most, at_once):
    replicas.key = home.keys.create("small", "classify", limit)[0]

    async def send():
        requests = [replicas.sending(number % 2, 1) for number in range(3 * limit)]
        return await asyncio.gather(*requests) if at_once else [await each for each in requests]

    assert limit <= sum(asyncio.run(send())) <= most


def test_a_database_that_hangs_holds_requests_up_only_once(replicas, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr(rate_limits, "add_usage", lambda *_: answers.wait(60) and {})
    monkeypatch.setattr(rate_limits, "_LONGEST_WAIT", 0.2)
    try:
        assert asyncio.run(asyncio.wait_for(replicas.sending(0, 1000), 10)) == PER_MINUTE
    finally:
        answers.set()


def test_replicas_that_each_get_the_keys_rate_admit_only_one_rate_between_them(replicas):
    assert replicas.run(40, lambda _: 1) == pytest.approx(PER_MINUTE + 80, abs=4)


def test_without_the_database_each_replica_limits_alone_and_nothing_is_owed_afterwards(replicas, monkeypatch, caplog):
    def away(*_):
        raise StoreUnavailableError("The database cannot be used.")

    with monkeypatch.context() as outage:
        outage.setattr(rate_limits, "add_usage", away)
        assert replicas.run(120, lambda _: 1000) == pytest.approx(3 * 3 * PER_MINUTE, abs=6)
    assert len(caplog.records) == 3
    replicas.run(1)
    assert replicas.send(0, 1) == 1


def test_requests_that_come_during_a_report_are_counted_once(replicas, monkeypatch):
    def slow(engine, new):
        monkeypatch.setattr(rate_limits, "add_usage", add_usage)
        replicas.all[0].charge(replicas.key, 30)
        return add_usage(engine, new)

    replicas.all[0].charge(replicas.key, 10)
    monkeypatch.setattr(rate_limits, "add_usage", slow)
    asyncio.run(replicas.all[0].share())
    assert replicas.send(0, 1000) == PER_MINUTE - 40
    for replica in replicas.all:
        asyncio.run(replica.share())
    replicas.now += 5
    assert replicas.send(1, 1000) == 10


def test_counts_add_up_by_the_databases_clock_and_on_postgresql_wait_for_no_writer(either_store, home):
    key = home.keys.create("slow", "classify", 1)[0].id
    add_usage(home.engine, {key: Usage(50, 1)})
    with writing(home.engine) if home.settings.database_url else nullcontext():
        [(used, _)] = add_usage(home.engine, {key: Usage(20, 1)}).values()
    assert 69 < used < 70
    home.keys.revoke(key)
    assert add_usage(home.engine, {}) == {}
