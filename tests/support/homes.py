"""Looks into a home from outside, and makes time pass in it."""

import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np

from memesift.store.tables import Utc, metadata
from tests.support.traffic import sighting


def query(home, sql):
    with closing(sqlite3.connect(home.settings.home / "memesift.db")) as database:
        return database.execute(sql).fetchall()


def refs(home):
    return {ref for [ref] in query(home, "SELECT ref FROM verdicts")}


def blobs(home):
    folders = (home.settings.home / name for name in ("pictures", "features"))
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def traces(home, *words):
    """The files that hold any of them. Another process reads, as closing the database here would drop our locks."""
    patterns = [f"--regexp={word}" for word in words]
    found = subprocess.run(["grep", "-rlaF", *patterns, home.settings.home], capture_output=True, text=True)
    assert not found.stderr
    return found.stdout.split() + [path for path in blobs(home) if any(word in path.name for word in words)]


def let_days_pass(home, days):
    with closing(sqlite3.connect(home.settings.home / "memesift.db")) as database, database:
        for table in metadata.tables.values():
            for name in (f'"{column.name}"' for column in table.columns if isinstance(column.type, Utc)):
                earlier = f"datetime(substr({name}, 1, 19), '-{days} days') || substr({name}, 20)"
                database.execute(f"UPDATE {table.name} SET {name} = {earlier}")
    for path in blobs(home):
        os.utime(path, (path.stat().st_mtime - days * 86400,) * 2)


def post_with_features(home, seed, **more):
    """With those of a further view, of its text and of a window. Returns the sighting."""
    seen = sighting(seed, **more)
    picture, text = seen.meme.picture.digest, seen.meme.text_digest
    keys = [f"picture/{picture}", f"picture/{picture}-1", f"text/{text}", f"text-int8/{text}-0f3a"]
    home.traffic.record([seen := replace(seen, features=dict.fromkeys(keys, np.ones(2, np.float32)))])
    return seen
