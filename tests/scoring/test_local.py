import pytest

from memesift import LocalScorer, MemesiftError, Refusal
from tests.support import memes
from tests.support.commands import run


def test_it_scores_as_the_command_does_and_records_nothing(trained, tmp_path):
    (path := tmp_path / "meme.png").write_bytes(memes.picture(301))
    expected = run("score", path, "--text", memes.caption(301), "--json").json()
    scorer = LocalScorer()
    for picture in (path, memes.picture(301), memes.drawing(301)):
        verdict = scorer.classify(picture, memes.caption(301), ref="post-1")
        assert (verdict.score, verdict.ref) == (pytest.approx(expected["score"]), "post-1")
    with pytest.raises(MemesiftError) as failure:
        trained.verdicts.find(verdict.id, None)
    assert failure.value.code == "not_found"


@pytest.mark.usefixtures("trained")
def test_a_batch_of_any_length_keeps_its_order_around_bad_items():
    items = [{"text": memes.caption(n), "ref": str(n)} if n % 5 and n > 16 else {"ref": str(n)} for n in range(70)]
    results = LocalScorer("1").classify_batch(iter(items))
    assert [(each.ref, each.error.code if isinstance(each, Refusal) else each.hateful) for each in results] == [
        (str(n), memes.is_hateful(n) if "text" in item else "empty_meme") for n, item in enumerate(items)
    ]


@pytest.mark.usefixtures("starter")
def test_an_empty_home_scores_with_the_starter(tmp_path):
    scorer = LocalScorer(home=tmp_path / "elsewhere")
    assert scorer.classify(text="hello").model_version == scorer.version == "starter"
    assert (tmp_path / "elsewhere" / "memesift.db").exists()


@pytest.mark.parametrize(("version", "cause"), [(None, "memesift train"), ("7", "no version 7")])
def test_a_missing_version_is_named(version, cause):
    with pytest.raises(MemesiftError, match=cause):
        LocalScorer(version)
