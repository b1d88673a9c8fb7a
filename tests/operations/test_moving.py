import pytest

from memesift.home import Home
from memesift.operations import moving
from memesift.operations.quarantine import quarantine
from memesift.schema.console import SearchRequest
from memesift.schema.meme import Example
from memesift.schema.policy import PolicyDefinition
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.store.bucket import Bucket
from memesift.store.files import FOLDERS
from tests.support import memes
from tests.support.commands import run
from tests.support.homes import refs, rows
from tests.support.traffic import label, post, with_picture_stored


def files(home):
    return {each.name: each.size for folder in FOLDERS for each in home.blobs.under(folder)}


def test_a_moved_home_has_every_row_and_file_and_goes_on_from_there(weak, request, tmp_path):
    label(weak, post(weak, 900, decision="review", text="Quince jam"), True)
    quarantine(weak, QuarantineRequest(id=post(weak, 901, decision="block")))
    erased = label(weak, post(weak, 902), True)
    run("data", "forget", erased.id).ok()
    run("keys", "create", "uploads").ok()
    before, had, [score] = rows(weak), files(weak), Scorer.from_home(weak).score([memes.meme(903)])
    weak.close()

    request.getfixturevalue("shared")
    assert "memesift data move" in run("models", "list").stderr
    moved = run("data", "move", "--json").json()
    assert (moved["verdicts"], moved["labels"], moved["files"]) == (2, 1, len(had))
    for home in (Home(Settings.load(home=tmp_path / "another machine")), Home(Settings.load())):
        now = rows(home)
        assert now["audit_log"].pop().action == "home.moved"
        assert (now, files(home)) == (before, had)
        assert Scorer.from_home(home).score([memes.meme(903)]) == [pytest.approx(score, abs=1e-3)]
    assert len(home.verdicts.search(SearchRequest(words="QUINCE"), 9)) == 1
    assert label(home, post(home, 904, decision="review"), True).label_id == erased.label_id + 1
    assert run("models", "rollback", "--json").json()["version"] == "starter"
    assert "s3://memes/" in run("doctor").stdout

    assert rows(Home(weak.settings.embedded_in(next(weak.settings.home.glob("moved-*"))))) == before
    assert "no database to move" in run("data", "move").stderr


def test_a_move_that_is_refused_or_cut_short_loses_nothing_and_can_be_run_again(home, request, bucket, monkeypatch):
    def cut_short(*_, **__):
        raise OSError(5, "Cut short")

    assert "Say where to" in run("data", "move").stderr
    request.getfixturevalue("shared")
    post(home, 1, decision="review", ref="kept")
    assert "The home is in use" in run("data", "move").stderr
    home.close()

    Bucket(bucket).write("model_store/memesift-1.mar", b"PK")
    assert "another home's archives" in run("data", "move").stderr
    Bucket(bucket).delete("model_store/memesift-1.mar")
    with monkeypatch.context() as patch:
        patch.setattr(moving, "note", cut_short)
        assert "Cut short" in run("data", "move").stderr
    assert refs(home) == {"kept"}
    home.close()

    run("data", "move").ok()
    assert Home(Settings.load()).review_queue.ask("a").has_picture
    Home(home.settings).close()
    assert "holds a home already" in run("data", "move").stderr


def test_a_policy_moves_into_a_database_that_was_only_opened(home, database_url, monkeypatch, tmp_path):
    example = Example(with_picture_stored(home, memes.meme(1), memes.picture(1)), True)
    home.policies.add(PolicyDefinition(name="scams", rule="Posts that sell hail."), "a", [example])
    before = home.policies.all()
    home.close()
    monkeypatch.setenv("MEMESIFT_DATABASE_URL", database_url)
    Home(Settings.load(home=tmp_path / "a replica that started early")).close()
    run("data", "move").ok()
    moved = Home(Settings.load())
    assert (moved.policies.all(), moved.policies.examples("scams")) == (before, [example])


def test_without_a_bucket_the_files_stay_in_the_folder(home, database_url, monkeypatch):
    verdict = post(home, 1, decision="block")
    home.close()
    monkeypatch.setenv("MEMESIFT_DATABASE_URL", database_url)
    run("data", "move").ok()
    moved = Home(Settings.load())
    assert moved.memes.image(moved.verdicts.find(verdict, None).meme) == memes.picture(1)
