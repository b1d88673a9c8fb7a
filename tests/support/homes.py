"""Looks into a home from outside, and makes time pass in it."""

import os
import sqlite3
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, select, text

from memesift.store import database
from memesift.store.bucket import Bucket
from memesift.store.tables import Utc, metadata
from tests.support.traffic import post_scores, scored_meme

_days_older = Counter()  # by an object's URL


@contextmanager
def empty_database_at(revision, path):
    """Yields a transaction, and the tables of that revision, each after those that it refers to."""
    config, tables = Config(), MetaData()
    config.set_main_option("script_location", "memesift.store:migrations")
    with (engine := create_engine(f"sqlite:///{path}")).begin() as config.attributes["connection"]:
        command.upgrade(config, str(revision))
    tables.reflect(engine, only=lambda name, _: not name.startswith(("alembic_version", "trigrams")))
    with engine.begin() as connection:
        yield connection, {table.name: table for table in tables.sorted_tables}
    engine.dispose()


def as_migrated(table, row):
    """Returns a row of an earlier revision with today's column names. `announced` is left out, as its form changed."""
    renamed = {"hateful": "violates"} if table in ("labels", "examples") else {}
    return {renamed.get(name, name): value for name, value in row.items() if name != "announced"}


def copying_the_tables():
    """Inside this context, a new SQLite database gets its tables from a template, and not from the migrations."""
    migrate, template = database._migrate, _migrated_template()

    def copy(engine, name, revision, may_be_new):
        if revision or engine.dialect.name != "sqlite" or not may_be_new():
            return migrate(engine, name, revision, may_be_new)
        with engine.connect() as connection:
            return template.backup(connection.connection.driver_connection)

    return mock.patch.object(database, "_migrate", copy)


@cache
def _migrated_template():
    template = sqlite3.connect(":memory:")
    with TemporaryDirectory() as folder:
        with (engine := database.open_database(Path(folder, "template.db"), patience=0)).connect() as connection:
            connection.connection.driver_connection.backup(template)
        engine.dispose()
    return template


def query(home, sql):
    with home.engine.begin() as connection:
        found = connection.execute(text(sql))
        return [tuple(row) for row in found] if found.returns_rows else []


def rows(home):
    with home.engine.connect() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def differences_from_the_code(connection):
    known = {"include_name": lambda name, *_: not (name or "").startswith(("trigrams", "ix_reviews_open"))}
    return compare_metadata(MigrationContext.configure(connection, opts=known), metadata)


def refs(home):
    return {ref for [ref] in query(home, "SELECT ref FROM verdicts")}


def blobs(home):
    return {each.name for each in (*home.pictures.all(), *home.features.all())}


def traces(home, *words):
    """Returns the files, and the tables of a shared database, that contain any of the words."""
    patterns = [f"--regexp={word}" for word in words]
    # Another process reads, as closing the database here would drop our locks.
    found = subprocess.run(["grep", "-rlaF", *patterns, home.settings.home], capture_output=True, text=True)
    assert not found.stderr
    files = [name for name in found.stdout.split() if "/moved-" not in name]
    tables = rows(home) if home.settings.database_url else {}
    held = {name: name for name in blobs(home)} | {name: str([*map(tuple, its)]) for name, its in tables.items()}
    return files + [name for name, content in held.items() if any(word in content for word in words)]


def let_days_pass(home, days):
    for table in metadata.tables.values():
        for name in (f'"{column.name}"' for column in table.columns if isinstance(column.type, Utc)):
            earlier = f"datetime(substr({name}, 1, 19), '-{days} days') || substr({name}, 20)"
            earlier = f"{name} - interval '{days} days'" if home.settings.database_url else earlier
            query(home, f"UPDATE {table.name} SET {name} = {earlier}")
    for place in map(home.blobs.where, blobs(home)):
        if home.bucket:
            _days_older[place] += days
        else:
            os.utime(place, (os.lstat(place).st_mtime - days * 86400,) * 2)


def post_long_ago(home):
    """Stores a post of no known version, so that the home has been running for longer than a day."""
    [verdict] = post_scores(home, [0], version="0")
    query(home, f"UPDATE verdicts SET created_at = '2001-01-01 00:00:00.000000' WHERE id = '{verdict}'")


def let_objects_age(monkeypatch):
    """Makes `let_days_pass` age S3 objects. The server dates them itself, so the date is changed when it is read."""
    stored, write = Bucket._stored, Bucket.write

    def older(bucket, info):
        found = stored(bucket, info)
        return found._replace(changed=found.changed - 86400 * _days_older[bucket.where(found.name)])

    def anew(bucket, name, content):
        del _days_older[bucket.where(name)]
        write(bucket, name, content)

    monkeypatch.setattr(Bucket, "_stored", older)
    monkeypatch.setattr(Bucket, "write", anew)


def post_with_features(home, seed, **more):
    """Records a post with features for two views, its text and a text window. Returns the scored meme."""
    seen = scored_meme(seed, **more)
    picture, text = seen.meme.picture.digest, seen.meme.text_digest
    keys = [f"picture/{picture}", f"picture/{picture}-1", f"text/{text}", f"text-int8/{text}-0f3a"]
    home.traffic.record([seen := replace(seen, features=dict.fromkeys(keys, np.ones(2, np.float32)))])
    return seen
