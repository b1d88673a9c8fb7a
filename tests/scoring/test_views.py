"""The worst view counts, wherever a score is made, and a label covers only what its giver saw."""

import json

import pytest
from PIL import Image

from memesift.inputs.memes import decode_meme
from memesift.models.fusion import model as fusion
from memesift.models.fusion.towers import Towers
from memesift.schema.errors import TooLargeError
from memesift.schema.meme import Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.submission import Submission
from memesift.scoring.explainer import Explainer
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.training.augment import GREY, cutout
from tests.support import memes, tiny_fusion
from tests.support.commands import run
from tests.support.pictures import animation, strip
from tests.support.traffic import label, post

FRAMES = [memes.drawing(seed) for seed in range(500, 504)]


def made(image, text="Hello"):
    return decode_meme(Submission(image=image, text=text))


def nearly_opaque(image):
    image = image.convert("RGBA")
    image.putpixel((0, 0), (0, 0, 0, 0))
    return memes.encoded(image)


@pytest.mark.parametrize("which", ["weak", "trained"])
def test_the_worst_frame_counts_wherever_it_comes(which, request, tmp_path, monkeypatch):
    monkeypatch.setattr(fusion, "_AT_ONCE", 3)
    home = request.getfixturevalue(which)
    scorer = Scorer.from_home(home)
    stills = [made(memes.encoded(frame), "") for frame in FRAMES]
    best, *_, worst = scorer.model.logits(stills).argsort()
    low, high = (each.calibrated for each in scorer.score([stills[best], stills[worst]]))
    assert low < high
    as_the_worst = pytest.approx(high, abs=(high - low) / 10)
    first, last = (animation([FRAMES[at] for at in order]) for order in ([worst, best], [best, worst]))
    scores = [each.calibrated for each in scorer.score([made(first, ""), stills[best], made(last, "")])]
    assert [each == as_the_worst for each in scores] == [True, False, True]

    (tmp_path / "moving.png").write_bytes(last)
    assert json.loads(run("score", tmp_path / "moving.png", "--json").ok())["score"] == as_the_worst
    assert Pipeline(scorer, home.settings, home).run([Submission(image=last)]).results[0].score == as_the_worst
    assert Explainer(scorer, home.labels, home.features).explain(made(last)).picture_alone == as_the_worst

    keys = scorer.model.feature_keys(moving := made(last, ""))
    assert keys == scorer.model.features(moving).keys()
    assert {key.partition(f"/{moving.picture.digest}")[2] for key in keys} == {"", "-1"}


def test_a_cut_off_file_is_scored_with_a_warning(weak):
    items = [Submission(image=memes.picture(1)[:end], text="Hello") for end in (-200, None)]
    results = Pipeline(Scorer.from_home(weak), weak.settings, weak).run(items).results
    assert [each.warnings for each in results] == [["cut_off"], []]


def test_a_text_of_too_many_tokens_is_refused_and_spoils_no_other(weak):
    scorer, swelling = Scorer.from_home(weak), Submission(text="\ufdfa" * 20_000)  # each becomes four words
    refused, scored = Pipeline(scorer, weak.settings, None).run([swelling, Submission(text="a")]).results
    assert (refused.error.code, scored.warnings) == ("too_large", ["not_stored"])
    with pytest.raises(TooLargeError, match="30,000 of the model's tokens"):
        scorer.model.check(decode_meme(swelling))
    scorer.model.check(Meme(None, "\u732b" * 20_000, ""))


def test_a_thin_strip_is_not_enlarged_whole(tmp_path):
    towers, sizes = Towers(Pretrained(name=str(tiny_fusion.save_towers(tmp_path, "clip")))), []
    process = towers._processor
    towers._processor = lambda images, **options: sizes.append(images[0].size) or process(images, **options)
    assert towers.pixels(made(memes.encoded(Image.new("RGB", (1, 3000)))).picture).shape == (3, 32, 32)
    assert sizes == [(1, 64)]


LOOK_ALIKES = {
    "animation": lambda: animation(FRAMES),
    "transparent": lambda: nearly_opaque(FRAMES[0]),
    "stretched to a strip": lambda: memes.encoded(FRAMES[0].resize((96, 400))),
}


@pytest.mark.parametrize("form", LOOK_ALIKES)
@pytest.mark.parametrize("labelled", [0, 1])
def test_a_label_does_not_pass_between_a_still_and_what_merely_looks_like_it(home, form, labelled):
    files = [memes.encoded(FRAMES[0]), LOOK_ALIKES[form]()]
    label(home, post(home, 1, image=files[labelled]), False)
    assert [len(each) for each in home.labels.on([*map(made, files)])] == [1 - labelled, labelled]


def test_a_quarantine_of_a_still_holds_what_looks_like_it(home):
    home.quarantines.add(made(memes.encoded(FRAMES[0])).picture, "admin", None)
    assert all(home.quarantines.pictures().matches(made(make())) for make in LOOK_ALIKES.values())


def test_a_stored_picture_comes_back_with_every_view(home):
    sent = made(file := memes.encoded(strip(FRAMES)))
    post(home, 1, image=file, pseudo_label=True)
    stored = home.memes.get(sent.key)
    assert (stored.picture, stored.picture.view_count) == (sent.picture, 3)
    assert [each.pixels() for each in stored.picture.views()] == [each.pixels() for each in sent.picture.views()]


def test_a_cutout_keeps_every_view():
    views = cutout(made(animation(FRAMES)), 0.5, seed=0).picture.views()
    assert [(40 * 40, GREY) in view.pixels().getcolors() for view in views] == [True] * 4
