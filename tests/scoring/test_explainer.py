from dataclasses import replace

import pytest

from memesift.schema.meme import Meme
from memesift.scoring import explainer
from memesift.scoring.scorer import Scorer
from tests.support import memes
from tests.support.commands import import_labels


@pytest.mark.parametrize("which", ["weak", "trained"])
def test_the_closest_precedent_is_the_same_picture_but_never_the_meme_itself(which, request, tmp_path):
    home = request.getfixturevalue(which)
    import_labels(tmp_path / "labels.jsonl", range(300, 308))
    scorer, meme = Scorer.from_home(home), memes.meme(303)
    explain = explainer.Explainer(scorer, home.labels, home.features).explain
    assert meme.key not in [each.meme for each in explain(meme).precedents]
    found = explain(varied := replace(meme, text=f"{meme.text} again"))
    assert (found.precedents[0].meme, len(found.precedents), found.uncompared) == (meme.key, 4, 0)
    halves = scorer.score([Meme(meme.picture, "", ""), Meme(None, varied.text, "")])
    assert [found.picture_alone, found.text_alone] == pytest.approx([each.calibrated for each in halves], abs=1e-4)


def test_what_there_was_no_time_for_is_counted(weak, tmp_path, monkeypatch):
    import_labels(tmp_path / "labels.jsonl", range(300, 303))
    monkeypatch.setattr(explainer, "_PATIENCE", 0)
    found = explainer.Explainer(Scorer.from_home(weak), weak.labels, weak.features).explain(memes.meme(1))
    assert (found.precedents, found.uncompared) == ([], 3)
