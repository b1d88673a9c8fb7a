"""What only a home on PostgreSQL and S3 has to get right."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memesift.home import Home
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import request_review
from memesift.operations.upkeep import Upkeep
from memesift.registry.model_store import add_version, archive_path, verified_archive
from memesift.review.file_queue import FileMeme
from memesift.schema.errors import BadInputError, HomeError, ModelError, NotFoundError, StoreUnavailableError
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.settings import Settings
from memesift.store.bucket import Bucket
from memesift.store.database import open_database, writing
from tests.support import servers
from tests.support.commands import run
from tests.support.homes import differences_from_the_code, let_days_pass, query, refs
from tests.support.service import wait_until
from tests.support.traffic import label, post, scored_meme, told

pytestmark = pytest.mark.usefixtures("shared")


@pytest.fixture
def replica(tmp_path):
    return lambda name, patience=60, **more: Home(Settings.load(home=tmp_path / str(name), **more), patience)


def at_once(work, items):
    ready = threading.Barrier(len(items))
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(lambda item: (ready.wait(), work(item))[1], items))


def test_the_migrations_build_the_tables_that_the_code_uses_and_a_newer_database_is_refused(home):
    with home.engine.connect() as connection:
        assert differences_from_the_code(connection) == []
    query(home, "UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(HomeError, match="newer memesift"):
        Home(home.settings)


def test_replicas_that_start_together_queue_a_meme_once_and_give_it_to_one_moderator(replica):
    homes = at_once(replica, range(4))
    at_once(lambda home: home.traffic.record([scored_meme(seed, decision="review") for seed in range(10)]), homes)
    assert query(homes[0], "SELECT count(*), min(copies) FROM reviews") == [(10, 4)]
    asked = at_once(lambda home: [*iter(lambda: home.review_queue.ask(home.settings.home.name), None)], homes)
    assert sorted(question.meme for its in asked for question in its) == sorted(
        scored_meme(n).meme.key for n in range(10)
    )
    for its in asked:
        for question in its:
            label(homes[0], question.id, True)
    claimed = at_once(lambda home: [each.message_id for each in home.events.claim(25)], homes)
    assert len({each for its in claimed for each in its}) == sum(map(len, claimed)) == 40


def test_a_lock_holds_across_replicas_and_dies_with_its_holder(home, tmp_path):
    def is_free():
        try:
            with home.lock("retrain", busy="Busy."):
                return True
        except HomeError:
            return False

    holding = "with Home(Settings.load()).lock('retrain'): input('held\\n')"
    code = f"from memesift.home import Home, Settings\n{holding}"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        assert "Another retrain is running" in run("--home", tmp_path / "other", "retrain").stderr
        with home.lock("versions", busy="Busy."):
            assert not is_free()
        holder.kill()
    assert wait_until(is_free)
    assert is_free()


def test_a_replica_fetches_an_archive_and_mends_its_own_copy(weak, replica, tmp_path):
    other, live = replica("other"), weak.versions.get()
    assert verified_archive(other, live).read_bytes() == archive_path(weak, "1").read_bytes()
    archive_path(other, "1").write_bytes(b"PK")
    assert verified_archive(other, live).read_bytes() == archive_path(weak, "1").read_bytes()

    (tmp_path / "files").mkdir()
    second = add_version(weak, tmp_path / "files", live.card, [], "2", live=True)
    weak.versions.mark_pruned("1")
    verified_archive(other, second)
    assert [path.name for path in other.model_store.iterdir()] == ["memesift-2.mar"]
    with pytest.raises(ModelError, match=r"is missing\. Check storage_url"):
        verified_archive(replica("elsewhere", storage_url=f"{weak.settings.storage_url}-typo"), second)


def test_nul_and_lone_surrogates_are_stored_and_looked_for(home):
    odd = "a\0b\ud800c"
    verdict = post(home, 1, text=odd, decision="block")
    request_review(home, ReviewRequest(id=verdict, context=odd))
    assert home.review_queue.ask("a\0").text == "a\ufffdb\ufffdc"
    assert label(home, verdict, True, reason=odd).reason == "a\ufffdb\ufffdc"
    for look in (home.memes.get, home.reviews.subject, lambda _: undo_label(home, 2**40, "a")):
        with pytest.raises(NotFoundError):
            look("\0")
    assert home.labels.get(2**40) is None


def test_no_upload_waits_under_the_write_lock_and_a_picture_barred_meanwhile_is_put_away(home, replica, monkeypatch):
    first, impatient, write = post(home, 1, ref="first", text="Other words"), replica("other", patience=0), Bucket.write

    def meanwhile(bucket, name, content):
        if name.startswith("pictures"):
            quarantine(impatient, QuarantineRequest(id=first))
        write(bucket, name, content)

    monkeypatch.setattr(Bucket, "write", meanwhile)
    post(home, 1, ref="second", decision="review")
    assert told(home) == [("first", "quarantined", "block"), ("second", "quarantined", "block")]
    assert (home.pictures.all(), home.features.all(), len(home.quarantined_pictures.all())) == ([], [], 1)


def test_a_bucket_that_is_away_is_found_out_before_the_write_lock_is_taken(home, replica, monkeypatch):
    verdict, impatient = post(home, 1), replica("other", patience=0)

    def hang(*_):
        post(impatient, 2, ref="meanwhile")
        raise StoreUnavailableError("The bucket timed out.")

    for call in ("find", "write"):
        monkeypatch.setattr(Bucket, call, hang)
    for write in (
        lambda: label(home, verdict, True),
        lambda: request_review(home, ReviewRequest(id=verdict)),
        lambda: home.file_queue.add([FileMeme(scored_meme(3).meme, bytes)]),
    ):
        with pytest.raises(StoreUnavailableError, match="The bucket timed out"):
            write()


def test_the_cap_takes_no_post_as_the_database_is_no_part_of_it(replica):
    post(home := replica("capped", max_disk_gb=1e-9), 1, ref="old")
    label(home, post(home, 2, ref="labelled", decision="review"), True)
    let_days_pass(home, 8)
    assert Upkeep(home).run().over_cap
    assert refs(home) == {"old", "labelled"}


def test_forgetting_does_not_claim_to_have_scrubbed_the_servers_disk(home):
    assert not run("data", "forget", post(home, 1), "--json").json()["scrubbed"]
    run("data", "tidy", "--rewrite").ok()


def test_a_locked_or_stopped_database_is_named_without_its_address_and_used_again_when_it_is_back(replica, postgres):
    home = replica("impatient", patience=0)
    with writing(home.engine), pytest.raises(StoreUnavailableError, match="Another process is writing"):
        post(home, 1)
    with home.lock("retrain"):
        postgres.stop()
        try:
            with pytest.raises(StoreUnavailableError, match="Connection refused") as failure:
                post(home, 1)
        finally:
            postgres.start()
    assert servers.LOOPBACK not in str(failure.value)
    post(home, 1, ref="later")
    assert refs(home) == {"later"}


def test_a_wrong_database_is_named_without_its_password(postgres):
    with postgres.database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0") as latin:
        for url, kind, cause in [
            (latin, HomeError, "encoding is LATIN1"),
            (postgres.url("absent").replace("@", ":hunter2@"), StoreUnavailableError, '"absent" does not exist'),
            *(
                (latin.replace("@", f":{password}@"), BadInputError, "Percent-encode")
                for password in ("hunter2%", "a@hunter2", "hunter2/a", "a@b:hunter2", "a@hunter2/b", "hunter2 a")
            ),
        ]:
            with pytest.raises(kind, match=cause) as failure:
                open_database(url, patience=0)
            assert "hunter2" not in str(failure.value)


def test_a_host_that_is_not_found_is_not_named_to_callers(postgres, monkeypatch):
    def not_found(*_, **__):
        raise socket.gaierror("Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", not_found)
    with pytest.raises(StoreUnavailableError, match="failed to resolve host: Name or service not known"):
        open_database(postgres.url("any").replace(servers.LOOPBACK, "localhost"), patience=0)


def test_a_wrong_bucket_is_named_and_nothing_is_half_recorded(home, replica, s3):
    with pytest.raises(StoreUnavailableError, match="bucket does not exist"):
        Bucket("s3://absent").read("picture")
    for wrong, cause in [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "refuses these credentials"),
        ({"AWS_ENDPOINT_URL": f"http://{servers.LOOPBACK}:{servers.free_port()}"}, "cannot be reached"),
    ]:
        with servers.using(s3 | wrong), pytest.raises(StoreUnavailableError, match=cause):
            post(replica("wrong"), 1, decision="review")
    assert refs(home) == set()


def test_an_empty_database_is_refused_beside_a_bucket_that_has_archives(bucket):
    Bucket(bucket).write("model_store/memesift-1.mar", b"PK")
    with pytest.raises(HomeError, match="Check database_url"):
        Home(Settings.load())
