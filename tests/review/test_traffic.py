import numpy as np
import pytest

from memesift.home import Home
from memesift.schema.errors import StoreUnavailableError
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.homes import query
from tests.support.traffic import scored_meme

pytestmark = pytest.mark.usefixtures("either_store")


def test_every_request_has_a_verdict_and_every_distinct_meme_one_candidate(home):
    assert home.traffic.record([scored_meme(1, True), scored_meme(1, True, text=" HELLO\u200b"), scored_meme(2)]) == [
        True
    ]
    assert home.traffic.record([scored_meme(1, False), scored_meme(1, False, text="other")]) == [False]
    assert query(home, "SELECT (SELECT count(*) FROM verdicts), (SELECT count(*) FROM memes)") == [(5, 3)]
    assert query(home, "SELECT model_version FROM candidates") == [("1",)] * 2
    kept = {
        each.meme.text_as_sent: each for each in home.traffic.kept() if each.meme.picture == scored_meme(1).meme.picture
    }
    assert kept.keys() == {"Hello", "other"}
    assert kept["Hello"].meme == scored_meme(1).meme
    assert kept["Hello"].meme.picture.pixels().tobytes() == memes.drawing(1).tobytes()


@pytest.mark.parametrize(("sample_rate", "sampled"), [(0, []), (1, [("sample", 1)])])
def test_pictures_are_kept_only_for_a_reason_and_under_its_cap(sample_rate, sampled):
    home = Home(Settings.load(max_candidates=3, max_flagged=2, max_sampled=1, sample_rate=sample_rate))
    home.traffic.record([scored_meme(20)])
    home.traffic.record([scored_meme(seed, pseudo_label=False) for seed in range(5)])
    home.traffic.record([scored_meme(seed, decision="review") for seed in range(10, 15)])
    kept = query(home, "SELECT kept_for, count(*) FROM memes WHERE kept_for IS NOT NULL GROUP BY 1 ORDER BY 1")
    assert kept == [("candidate", 3), ("flagged", 2), *sampled]
    assert len(home.pictures.all()) == len(home.features.all()) == 5 + len(sampled)
    home.traffic.record([scored_meme(30, pseudo_label=False), scored_meme(31, decision="review")])
    assert len(home.pictures.all()) == 5 + len(sampled)


@pytest.mark.embedded
def test_no_candidate_is_left_without_its_picture(home):
    (home.settings.home / "pictures").write_text("in the way")
    with pytest.raises(StoreUnavailableError, match="Not a directory"):
        home.traffic.record([scored_meme(1, True)])
    assert home.traffic.kept() == []


def test_a_damaged_feature_file_is_a_miss(home):
    home.features.put("encoder/abcd", np.ones((4, 4), dtype=np.float32))
    [file] = home.features.all()
    home.blobs.write(file.name, home.blobs.read(file.name)[:-8])
    assert home.features.get("encoder/abcd") is None
