import json
import zipfile

import pytest

from memesift.home import Home
from memesift.operations import backup
from memesift.operations.quarantine import quarantine
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from tests.support import memes, videos
from tests.support.commands import run
from tests.support.homes import refs, rows
from tests.support.traffic import label, post

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backups" / "home.zip"


def restored(file):
    folder = file.parents[1] / "restored"
    run("--home", folder, "data", "restore", file).ok()
    return Home(Settings.load(home=folder).embedded_in(folder))


def test_a_restored_home_has_every_row_and_scores_the_same(weak, file):
    (weak.settings.home / "memesift.toml").write_text("review_threshold = 0.2\n")
    label(weak, post(weak, 900, decision="review"), True)
    barred = quarantine(weak, QuarantineRequest(id=post(weak, 901, decision="block")))
    made = run("data", "backup", file, "--json").json()
    assert [made[name] for name in ("live", "archives", "pictures", "quarantined")] == ["1", 2, 16 + 60 + 2, 1]
    assert (file.stat().st_mode & 0o777, list(file.parent.iterdir())) == (0o600, [file])

    again = restored(file)
    assert rows(again) | {"audit_log": None} == rows(weak) | {"audit_log": None}
    assert again.settings.review_threshold == 0.2
    assert again.settings.home.stat().st_mode & 0o777 == 0o700
    assert len(again.quarantines.files(barred.quarantine_id)) == len(again.labels.examples()[0]) == 1
    assert [entry.action for entry in again.audit_log.entries()][-1] == "home.restored"
    [ours], [theirs] = (Scorer.from_home(home).score([home.versions.examples("1")[0].meme]) for home in (weak, again))
    assert theirs == pytest.approx(ours, abs=1e-3)


@pytest.mark.parametrize(
    "line", ['judge_key = "sk-1"\r', " 'judge_key'='sk-1' # new", 'judge_key = """\nsk-1"""', '# judge_key = "sk-1"']
)
def test_a_backup_has_every_setting_but_the_judges_key(home, file, line):
    (home.settings.home / "memesift.toml").write_text(f"judge_model = 'm'\n{line}\njudge_per_day = 7\n")
    run("data", "backup", file).ok()
    settings = restored(file).settings
    assert b"sk-1" not in file.read_bytes()
    assert (settings.judge_model, settings.judge_key, settings.judge_per_day) == ("m", None, 7)


def test_a_backup_has_the_other_secrets_of_the_settings_file_and_none_from_the_environment(home, file, monkeypatch):
    (home.settings.home / "memesift.toml").write_text(f"webhook_secret = 'whsec_{'A' * 32}'\n")
    monkeypatch.setenv("MEMESIFT_JUDGE_KEY", "sk-of-the-environment")
    run("data", "backup", file).ok()
    with zipfile.ZipFile(file) as backup:
        content = b"".join(map(backup.read, backup.namelist()))
    assert (b"whsec_AAAA" in content, b"sk-of-the-environment" in content) == (True, False)


def test_a_video_is_backed_up_exported_quarantined_and_erased_as_a_picture_is(home, file, tmp_path):
    verdict = post(home, 1, image=(video := videos.clip(1)))
    label(home, verdict, True, image=video)
    run("data", "backup", file).ok()
    [example], _ = home.labels.examples()
    run("data", "export", "--output", tmp_path / "out.jsonl").ok()
    assert [each.read_bytes() for each in (tmp_path / "out-pictures").iterdir()] == [video]

    barred = quarantine(home, QuarantineRequest(id=post(home, 2, decision="review", image=videos.clip(2))))
    assert (len(home.quarantines.files(barred.quarantine_id)), home.memes.image(example.meme)) == (1, video)
    run("data", "forget", verdict).ok()
    assert home.memes.image(example.meme) is None

    [example], _ = restored(file).labels.examples()
    assert [view.pixels().size for view in example.meme.picture.views()] == [videos.SIZE] * 2


def test_writes_go_on_during_a_backup_which_is_of_one_moment(home, file, monkeypatch):
    first = post(home, 1, decision="block", ref="before")
    impatient = Home(home.settings, patience=0)

    def meanwhile(_):
        label(impatient, post(impatient, 2, decision="review", ref="during"), True)
        quarantine(impatient, QuarantineRequest(id=first))
        return []

    monkeypatch.setattr(backup, "_sound_archives", meanwhile)
    run("data", "backup", file).ok()
    again = restored(file)
    assert (refs(home), refs(again)) == ({"before", "during"}, {"before"})
    assert again.memes.image(again.verdicts.find(first, None).meme) == memes.picture(1)


@pytest.mark.embedded
def test_a_home_is_never_overwritten_but_one_that_has_lost_its_database_is_mended(home, file):
    post(home, 1, ref="saved")
    run("data", "backup", file).ok()
    post(home, 2, ref="later")
    assert "is a home already" in run("data", "restore", file).stderr
    assert refs(home) == {"saved", "later"}
    (home.settings.home / "memesift.db").unlink()
    run("data", "restore", file).ok()
    assert home.verdicts.find(None, "saved")
    assert refs(home) == {"saved"}


@pytest.mark.embedded
def test_a_backup_is_not_put_in_its_home_or_made_of_no_home(home, file, tmp_path):
    assert "somewhere else" in run("data", "backup", home.settings.home / "home.zip").stderr
    assert "no database to back up" in run("--home", tmp_path / "mistyped", "data", "backup", file).stderr
    assert not file.exists()


@pytest.mark.embedded
def test_a_damaged_or_newer_backup_is_refused_and_leaves_nothing(home, file, tmp_path):
    post(home, 1, decision="block")
    run("data", "backup", file).ok()
    whole, target = file.read_bytes(), tmp_path / "restored"
    with zipfile.ZipFile(file) as source:
        members = {name: source.read(name) for name in source.namelist()}

    def with_manifest(**fields):
        with zipfile.ZipFile(file, "w") as changed:
            for name, content in members.items():
                changed.writestr(name, json.dumps(json.loads(content) | fields) if name == "backup.json" else content)
        return file.read_bytes()

    picture = memes.picture(1)
    for content, message in [
        (b"", "is no backup"),
        (whole[:-100], "damaged"),
        (whole.replace(picture, picture[::-1]), "damaged"),
        (whole.replace(b"backup.json", b"others.json"), "is no backup"),
        (with_manifest(created=None), "damaged"),
        (with_manifest(format=2, created=None), "newer memesift"),
        (with_manifest(revision=999), "newer memesift"),
    ]:
        file.write_bytes(content)
        ran = run("--home", target, "data", "restore", file)
        assert (ran.code, message in ran.stderr, list(target.glob("*"))) == (1, True, [])
