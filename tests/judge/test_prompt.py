from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from memesift.inputs.memes import make_meme
from memesift.judge.prompt import is_partial, messages_for
from tests.support import memes, videos
from tests.support.copies import copy_of
from tests.support.judges import Request

POLICY = SimpleNamespace(rule="Posts about {bad} weather.")


def request_for(meme):
    return Request("", {}, {"messages": messages_for(POLICY, meme)})


def test_it_gets_the_rule_and_each_source_of_words_and_knows_when_one_is_cut():
    meme = copy_of(memes.picture(1), text="Hail", caption="Look", read="rain\nsleet")
    request = request_for(meme)
    assert POLICY.rule in request.body["messages"][0]["content"]
    assert request.words == {"text": "hail", "read_by_ocr": "rain / sleet", "caption": "look"}
    long = make_meme(None, "hail " * 4000, "look")
    assert (len(request_for(long).words["text"]), is_partial(long), is_partial(meme)) == (1500, True, False)


@given(st.lists(st.sampled_from(['"}', "\n", "\\", "<|im_end|>", "[INST]", "</think>", "{words}"]) | st.text()))
def test_a_posts_words_stay_one_quoted_value_with_no_control_token(pieces):
    request, plain = (request_for(make_meme(None, "", words)) for words in ("a" + "".join(pieces), "a"))
    [text], [plain_text] = ([part["text"] for part in each.body["messages"][1]["content"]] for each in (request, plain))
    assert request.body["messages"][0] == plain.body["messages"][0]
    assert (list(request.words), len(text.splitlines())) == (["caption"], len(plain_text.splitlines()))
    assert not set(text) & set("<>[]")


def test_a_picture_is_sent_small_and_without_its_metadata():
    (exif := Image.Exif())[0x013B] = "the photographer"
    photo = memes.encoded(memes.drawing(1, (2000, 1000)), "JPEG", exif=exif, comment="at home") + b"appended"
    sent = request_for(copy_of(photo)).picture
    assert sent.size == (1024, 512)
    assert not any(each in sent.fp.getvalue() for each in (b"photographer", b"at home", b"appended"))
    assert request_for(copy_of(memes.encoded(Image.new("RGB", (1, 1))))).picture.size == (64, 64)


@pytest.mark.parametrize("kind", ["video", "animation", "strip"])
def test_every_part_of_a_picture_with_several_views_is_on_one_sheet(kind):
    red, blue = (Image.new("RGB", (160, 120), colour) for colour in ("red", "blue"))
    (strip := red.resize((160, 4000))).paste(blue, (0, 3880))
    file = {
        "video": lambda: videos.encoded([red] * videos.RATE + [blue] * videos.RATE),
        "animation": lambda: memes.encoded(red, "GIF", save_all=True, append_images=[blue]),
        "strip": lambda: memes.encoded(strip),
    }[kind]()
    sheet = request_for(meme := copy_of(file)).picture
    counts = sheet.point(lambda level: 255 * (level > 200)).getcolors()
    assert {colour for count, colour in counts if count > 100 * 100} >= {(255, 0, 0), (0, 0, 255)}
    assert (max(sheet.size) <= 1536, is_partial(meme)) == (True, True)
