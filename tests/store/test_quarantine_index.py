from contextlib import closing

import pytest

from memesift.home import Home
from memesift.matching.hash_index import HashIndex
from memesift.store import quarantines
from memesift.store.database import writing
from memesift.store.quarantines import quarantined
from tests.support.homes import query
from tests.support.traffic import recompressed, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")

PICTURES = [scored_meme(seed).meme.picture for seed in range(3)]
COPIES = [scored_meme(seed, image=recompressed(seed)).meme for seed in range(3)]


@pytest.fixture
def replica(home):
    with closing(Home(home.settings)) as other:
        yield other


def blocked(database):
    index = quarantined(database)
    return [seed for seed, copy in enumerate(COPIES) if index.matches(copy)]


def test_it_follows_another_replica_and_indexes_each_picture_once(home, replica, monkeypatch):
    first = replica.quarantines.add(PICTURES[0], "a", None)
    assert blocked(home.engine) == [0]
    replica.quarantines.add(PICTURES[1], "a", None)
    replica.quarantines.release(first.quarantine_id, "a")
    with writing(replica.engine) as connection:
        quarantines.erase_picture(connection, PICTURES[0].digest)
    indexed, add = [], HashIndex.add
    monkeypatch.setattr(HashIndex, "add", lambda index, new: indexed.extend(new := [*new]) or add(index, new))
    assert [blocked(home.engine), blocked(home.engine)] == [[1], [1]]
    assert indexed == [(PICTURES[1].digest, PICTURES[1].pdq)]


def test_a_transaction_sees_its_own_changes_and_a_rollback_leaves_no_trace(home, replica):
    first = replica.quarantines.add(PICTURES[0], "a", None)
    with writing(home.engine) as connection:
        quarantines.release(connection, first.quarantine_id, "a")
        quarantines.add(connection, PICTURES[1], "a", None)
        assert [blocked(connection), blocked(home.engine), blocked(connection)] == [[1], [0], [1]]
        connection.rollback()
    replica.quarantines.add(PICTURES[2], "a", None)  # SQLite gives it the id that was rolled back
    assert blocked(home.engine) == [0, 2]


def test_a_fingerprint_that_is_added_later_is_indexed(home, replica):
    replica.quarantines.add(PICTURES[0], "a", None)
    query(replica, "UPDATE quarantines SET pdq = NULL")
    assert blocked(home.engine) == []
    with writing(replica.engine) as connection:
        quarantines.set_missing_fingerprint(connection, PICTURES[0].digest, PICTURES[0].pdq)
    assert blocked(home.engine) == [0]
