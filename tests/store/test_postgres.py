"""Finding the primary among several hosts, and the leases of locks."""

import pytest

from memesift.schema.errors import StoreUnavailableError
from memesift.store import postgres as store
from tests.support import servers
from tests.support.service import wait_until


@pytest.fixture
def engine(database_url):
    yield (engine := store.connect(database_url, patience=60))
    engine.dispose()


def ask(engine, sql):
    with engine.begin() as connection:
        return connection.exec_driver_sql(sql).scalar()


def set_read_only(server, value):
    """Applies to the sessions that are open too, as when a primary is fenced before a switchover."""
    server.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    server.execute("SELECT pg_reload_conf()")
    watcher = store.connect(server.url("postgres"), patience=60)
    wait_until(lambda: ask(watcher, "SHOW transaction_read_only") == value)
    watcher.dispose()


def test_a_list_of_hosts_finds_the_primary_and_follows_it_when_it_changes(postgres):
    def port():
        return str(ask(engine, "SELECT inet_server_port()"))

    with servers.postgres() as first:
        hosts = [server.url("postgres").partition("@")[2].partition("/")[0] for server in (first, postgres)]
        url = f"postgresql://memesift@{','.join(hosts)}/postgres"
        engine = store.connect(url, patience=60)
        assert hosts[0].endswith(port())
        set_read_only(first, "on")
        wait_until(lambda: ask(engine, "SHOW transaction_read_only") == "on")
        with pytest.raises(StoreUnavailableError, match="read-only"):
            ask(engine, "CREATE TABLE note ()")
        assert hosts[1].endswith(port())
        engine.dispose()

        engine = store.connect(f"{url}?target_session_attrs=any", patience=60)
        assert hosts[0].endswith(port())
        engine.dispose()


def is_free(engine):
    lock = store.Lock(engine, "retrain")
    try:
        return lock.try_to_acquire()
    finally:
        lock.release()


def test_a_lock_is_freed_when_its_holder_falls_silent_though_the_connection_stays_open(engine, monkeypatch):
    """That is how a lost machine looks from behind a pooler."""
    with monkeypatch.context() as patch:
        patch.setattr(store, "_LEASE", 2)
        patch.setattr(store, "_RENEW_EVERY", 3600)
        (silent := store.Lock(engine, "retrain")).acquire()
        assert wait_until(lambda: is_free(engine), seconds=30)
    silent.release()


def test_a_holder_renews_its_lease_and_leaves_none_on_the_pooled_connection(engine, monkeypatch):
    last_heard = "SELECT state_change FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE locktype = 'advisory'"
    last_heard += " AND datname = current_database()"
    monkeypatch.setattr(store, "_RENEW_EVERY", 0.01)
    with store.Lock(engine, "retrain"):
        first = ask(engine, last_heard)
        wait_until(lambda: ask(engine, last_heard) > first, seconds=30)
        assert not is_free(engine)
    assert is_free(engine)
    assert {ask(engine, "SHOW idle_session_timeout") for _ in range(engine.pool.checkedin())} == {"0"}
