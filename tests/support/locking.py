"""Fails any test in which a thread calls the blobs, local or on S3, while it holds the database's write lock."""

import inspect
import threading
from contextlib import contextmanager
from functools import wraps
from weakref import WeakSet

import pytest
from sqlalchemy import Connection

from memesift.store import sqlite
from memesift.store.blobs import Blobs
from memesift.store.bucket import Bucket


class _Writes(threading.local):
    def __init__(self):
        self.connections = WeakSet()  # a strong reference would keep a finished command's database open

    def open(self):
        return any(each.in_transaction() for each in self.connections)


@contextmanager
def failing_blob_calls_under_the_write_lock():
    writes, execute = _Writes(), Connection.exec_driver_sql

    def noting_locks(connection, statement, *more, **options):
        result = execute(connection, statement, *more, **options)
        if statement == sqlite.WRITE or "pg_advisory_xact_lock" in statement:
            writes.connections.add(connection)
        return result

    def checked(method):
        @wraps(method)
        def call(*arguments, **options):
            if writes.open():  # `pytest.fail` raises what no `except Exception` hides
                pytest.fail(f"{method.__qualname__} was called under the write lock.")
            return method(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "exec_driver_sql", noting_locks)
        for kind in (Blobs, Bucket):
            for name, method in list(vars(kind).items()):
                if inspect.isfunction(method) and not name.startswith("_") and name != "where":
                    patch.setattr(kind, name, checked(method))
        yield
