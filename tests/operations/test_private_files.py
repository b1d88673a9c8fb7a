"""Other users of the machine cannot read people's posts, and a killed command leaves no copy for good."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from memesift.home import Home
from memesift.operations import backup, export
from memesift.schema.settings import Settings
from memesift.store.scratch import remove_abandoned, scratch_folder
from tests.support import memes
from tests.support.commands import killed_at, run
from tests.support.homes import refs
from tests.support.traffic import label, post

NOBODY = 65534


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def readable_by_others(folder):
    """The files that are not empty and that another user can read, if they can enter `folder`."""
    open_ones = [each for each in folder.iterdir() if each.stat().st_mode & 0o077]
    files = [each.name for each in open_ones if each.is_file() and each.stat().st_size]
    return files + [name for each in open_ones if each.is_dir() for name in readable_by_others(each)]


def test_a_home_that_was_made_with_mkdir_is_private(tmp_path):
    (folder := tmp_path / "home").mkdir()
    post(Home(Settings.load()), 1, decision="review")
    assert readable_by_others(folder) == []
    assert folder.stat().st_mode & 0o777 == 0o755

    run("data", "backup", tmp_path / "home.zip").ok()
    (restored := tmp_path / "restored").mkdir()
    run("--home", restored, "data", "restore", tmp_path / "home.zip").ok()
    assert readable_by_others(restored) == []


def test_a_home_that_others_could_read_becomes_private_when_it_is_opened(home):
    post(home, 1, decision="review")
    for each in home.settings.home.rglob("*"):
        each.chmod(0o755)
    assert len(readable_by_others(home.settings.home)) == 5
    Home(home.settings)
    assert readable_by_others(home.settings.home) == []


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_an_export_is_private(home, tmp_path, name):
    label(home, post(home, 1, decision="review"), True)
    run("data", "export", "--output", tmp_path / "out" / name).ok()
    modes = sorted(each.stat().st_mode & 0o777 for each in (tmp_path / "out").rglob("*"))
    assert modes == [0o600, 0o600, 0o700]


def test_forget_deletes_what_a_killed_backup_or_export_has_left(home, tmp_path):
    post(home, 1, decision="block", ref="erased")
    home.close()
    out = tmp_path / "out"
    killed_at(export, "_picture", "data", "export", "verdicts", "--output", out / "a" / "verdicts.csv")
    killed_at(backup, "_pictures", "data", "backup", out / "b" / "home.zip")
    killed_at(export, "_picture", "data", "export", "verdicts", "--output", out / "c" / "verdicts.csv")
    assert any(each.is_file() for each in out.rglob("*"))
    assert run("data", "forget", "--ref", "erased", "--json").json()["scrubbed"]
    assert sorted(each.name for each in out.rglob("*")) == ["a", "b", "c"]
    assert not any(each.is_symlink() for each in home.settings.home.iterdir())


def test_forget_owns_up_to_a_copy_that_it_cannot_reach(home, tmp_path, caplog):
    post(home, 1, ref="erased")
    (home.settings.home / "memesift-unfinished-a").symlink_to(tmp_path / "unmounted" / "memesift-unfinished-a")
    assert not run("data", "forget", "--ref", "erased", "--json").json()["scrubbed"]
    assert "unmounted/memesift-unfinished-a" in caplog.text


@pytest.mark.parametrize("name", [None, ".restoring-abc"], ids=["this release", "an earlier one"])
def test_a_restore_that_is_run_again_deletes_what_the_killed_one_left(home, tmp_path, name):
    post(home, 1, decision="block")
    run("data", "backup", tmp_path / "home.zip").ok()
    command = "--home", (target := tmp_path / "restored"), "data", "restore", tmp_path / "home.zip"
    killed_at(backup, "_move_in", *command)
    [left] = target.iterdir()
    left.rename(left.with_name(name or left.name))
    run(*command).ok()
    assert list(target.rglob("memesift.db")) == [target / "memesift.db"]


def test_work_in_progress_and_other_peoples_folders_are_left_alone(tmp_path):
    (home := tmp_path / "home").mkdir()
    (theirs := tmp_path / "out" / ".restoring-photos").mkdir(parents=True)
    (home / "memesift-unfinished-link").symlink_to(theirs)
    with scratch_folder(tmp_path / "out", home) as folder:
        remove_abandoned(home)
        assert (folder.is_dir(), theirs.is_dir(), (home / folder.name).is_symlink()) == (True, True, True)


@contextmanager
def read_only(folder):
    """Modes do not bind root, so root acts as another user meanwhile, who owns the folder."""
    user, entries = os.geteuid(), [folder, *folder.rglob("*")]
    for each in entries:
        each.chmod(each.stat().st_mode & ~0o222)
        os.chown(each, user or NOBODY, -1)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for each in entries:
            each.chmod(each.stat().st_mode | 0o200)


@pytest.mark.parametrize("left_out", [(), ("*-shm",), None], ids=["with its log", "with no index", "closed"])
def test_a_read_only_home_is_backed_up_whole(home, tmp_path, left_out):
    post(home, 1, decision="block", ref="only in the log")
    run("data", "backup", tmp_path / "first.zip").ok()  # imports what the other user may be unable to read
    post(home, 2, ref="later")
    if left_out is None:
        home.maintenance.empty_the_log()
        left_out = ("*-shm", "*-wal")
    with tempfile.TemporaryDirectory() as name:
        (outer := Path(name)).chmod(0o777)
        copy = shutil.copytree(home.settings.home, outer / "home", ignore=shutil.ignore_patterns(*left_out))
        before = sorted(copy.rglob("*"))
        with read_only(copy):
            run("--home", copy, "data", "backup", outer / "home.zip").ok()
        assert (sorted(copy.rglob("*")), sorted(outer.iterdir())) == (before, [copy, outer / "home.zip"])
        run("--home", tmp_path / "restored", "data", "restore", outer / "home.zip").ok()
    again = Home(Settings.load(home=tmp_path / "restored"))
    assert refs(again) == {"only in the log", "later"}
    assert again.memes.image(again.verdicts.find(None, "only in the log").meme) == memes.picture(1)
