"""Connects to PostgreSQL, and provides its write lock and its named locks."""

import hashlib
import logging
import os
import re
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any, Self

from sqlalchemy import Connection, Engine, create_engine, event, func, select, text
from sqlalchemy.engine import ExceptionContext

from memesift.schema.errors import BadInputError, HomeError, StoreUnavailableError

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.1  # seconds between tries for a lock that another process holds
_LEASE, _RENEW_EVERY = 120, 10  # seconds
# The setting came with PostgreSQL 14. On an older server this statement does nothing.
_START_LEASE = text("SELECT set_config(name, :lease, false) FROM pg_settings WHERE name = 'idle_session_timeout'")
_END_LEASE = text("SELECT set_config(name, NULL, false) FROM pg_settings WHERE name = 'idle_session_timeout'")

# Defaults that the URL can override. Without them, a query to a lost server waits for a quarter of an hour.
_CONNECTION = {"application_name": "memesift", "connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}
_SESSION = {
    "timezone": "UTC",
    "client_encoding": "UTF8",
    "default_transaction_isolation": "read committed",  # a writer must see what was committed while it waited
    "jit": "off",  # compiling takes longer than any of our queries
    # So that the locks of a machine that has gone are free within half a minute.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25s",
}
_ADDRESS = re.compile(r"^.*failed: |(?<=resolve host) '.*'")  # removed from the errors that callers see
_UNREADABLE = "database_url cannot be read. Percent-encode any %, @, / or space in its parts."
_READ_ONLY = "25006"
_ADVICE = {
    "55P03": "Another process is writing to it. Try again.",
    "53100": "Make room on its disk.",
    "53200": "Give it more memory, or raise its max_locks_per_transaction.",
    _READ_ONLY: "Point database_url at the primary.",
    "25P03": "Try again.",
    "42501": "Its role must own the database.",
    "42P01": "Run: memesift doctor",
}


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"memesift {name}".encode()).digest()[:8], signed=True)


# Ends the transaction of a frozen writer, for which all others would wait for ever.
_UNLESS_FROZEN = "set_config('idle_in_transaction_session_timeout', '2min', true)"
WRITE = f"SELECT {_UNLESS_FROZEN}, pg_advisory_xact_lock({lock_key('write')})"
WRITE_SHARED = f"SELECT {_UNLESS_FROZEN}, pg_advisory_xact_lock_shared({lock_key('write')})"


def connect(url: str, patience: float) -> Engine:
    try:
        import psycopg
    except ImportError:
        raise BadInputError("database_url needs the extra `postgres`. In a clone: pip install '.[postgres]'") from None
    try:
        given = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # whose message may quote the password
        raise BadInputError(_UNREADABLE) from None
    if re.search("://.*[@/].*@", url):  # libpq would take the rest of the password for a host, and quote it
        raise BadInputError(_UNREADABLE)
    hosts = given.get("hostaddr") or given.get("host") or os.environ.get("PGHOST", "")
    if "," in str(hosts):  # libpq would take the first that answers, even a standby
        given.setdefault("target_session_attrs", os.environ.get("PGTARGETSESSIONATTRS", "read-write"))
    # A prepared statement gets one plan for all values, and a search for a rare word needs another than a common one.
    arguments = _CONNECTION | given | {"prepare_threshold": None}
    engine = create_engine(
        "postgresql+psycopg://", connect_args=arguments, hide_parameters=True, max_overflow=-1, pool_pre_ping=True
    )
    event.listen(engine, "connect", partial(_configure, patience), insert=True)
    event.listen(engine, "handle_error", _explain)
    return engine


class Lock:
    """A lock among all users of the database. It has its own connection, so it is released if its holder dies.

    A pooler or proxy answers TCP keepalives for a holder whose machine is lost. So the server is also told to close
    the connection once it has been idle for the length of a lease, and a thread of the holder keeps it busy.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self._key = lock_key(f"lock {name}")
        self._connection: Connection | None = None
        self._released = threading.Event()
        self._renewer: threading.Thread | None = None

    def try_to_acquire(self) -> bool:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._connection.execute(_START_LEASE, {"lease": f"{_LEASE}s"})
        if not self._connection.scalar(select(func.pg_try_advisory_lock(self._key))):
            return False
        self._renewer = threading.Thread(target=self._renew, args=[self._connection], name="lease", daemon=True)
        self._renewer.start()
        return True

    def acquire(self) -> None:
        while not self.try_to_acquire():
            time.sleep(_LOOK_EVERY)

    def release(self) -> None:
        self._released.set()
        if self._renewer:
            self._renewer.join()
        if self._connection:
            with self._connection, suppress(StoreUnavailableError):  # then it is free already
                if not self._connection.invalidated:
                    self._connection.execute(select(func.pg_advisory_unlock_all()))
                    self._connection.execute(_END_LEASE)

    def _renew(self, connection: Connection) -> None:
        try:
            while not self._released.wait(_RENEW_EVERY):
                connection.execute(select(1))
        except StoreUnavailableError as error:
            log.warning("A lock was lost with its connection, so another process can take it. %s", error)

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _configure(patience: float, connection: Any, _: object) -> None:
    from psycopg.types.string import StrDumperUnknown

    class WithoutNul(StrDumperUnknown):
        """Replaces NUL, which PostgreSQL refuses even in a value that is only searched for."""

        def dump(self, text: str) -> Any:
            return super().dump(text.replace("\0", "\ufffd"))

    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise HomeError(f"The database's encoding is {encoding}, and memes need UTF8. Create one with ENCODING 'UTF8'.")
    connection.adapters.register_dumper(str, WithoutNul)
    settings = _SESSION | {"lock_timeout": str(max(round(patience * 1000), 1))}  # 0 would be for ever
    connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in settings.items()))
    connection.commit()


def _explain(context: ExceptionContext) -> None:
    """Raises StoreUnavailableError for a database that is down, locked, full or read-only, but not for bad SQL."""
    import psycopg

    error = context.original_exception
    advice = _ADVICE.get(state := getattr(error, "sqlstate", ""))
    if state == _READ_ONLY:  # the pool's connections are dropped, so that new ones look for the primary again
        context.is_disconnect = True
    if (advice or isinstance(error, psycopg.OperationalError)) and not context.is_pre_ping:
        cause = " ".join(_ADDRESS.sub("", str(error).partition("\n")[0]).split())
        raise StoreUnavailableError(f"The database cannot be used: {cause}. {advice or 'Check it, and database_url.'}")
