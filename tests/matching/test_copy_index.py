import random
from dataclasses import replace

import pytest
from PIL import ImageOps

from memesift.inputs.memes import make_meme
from memesift.matching.copy_index import CopyIndex
from tests.support.altered_copies import CHANGES, posted, scene, screenshot

WORDS = "people who put pineapple on pizza are welcome in this town"


def sentence(seed):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("abcdefghimnoprstu", k=5)) for _ in range(8))


@pytest.fixture(scope="module")
def index():
    """It has enough memes on one template to fill and merge the postings."""
    index, template = CopyIndex(), posted(scene(0)).picture
    index.add([(-7, make_meme(template, WORDS, ""))])
    index.add((number, make_meme(template, sentence(number), "")) for number in range(2100))
    index.add((10_000 + seed, posted(scene(seed), "me every monday")) for seed in range(1, 12))
    return index


def test_a_copy_is_found_by_its_words_among_thousands_on_its_template(index):
    assert index.candidates(posted(screenshot(scene(0)), read=f"{sentence(-5000)} {WORDS} reply")) == [-7]
    assert index.candidates(posted(scene(0), sentence(2099)[12:])) == [2099]
    assert index.candidates(posted(scene(0), "a caption that nobody has labelled")) == []


def test_the_picture_picks_among_memes_with_the_same_words(index):
    assert index.candidates(posted(CHANGES["an uneven crop"](scene(5)), "Me, every Monday"))[0] == 10_005


def test_a_copy_with_mirrored_or_unknown_words_is_found_by_its_picture(index):
    assert index.candidates(posted(ImageOps.mirror(scene(3)), read="yabnom")) == [10_003]
    assert index.candidates(posted(scene(4))) == [10_004]


@pytest.mark.parametrize("change", CHANGES)
def test_a_picture_alone_is_found_from_its_altered_copy(change):
    index = CopyIndex()
    index.add_pictures([(99, None), *((seed, posted(scene(seed)).picture.signature) for seed in range(6))])
    assert index.picture_candidates(posted(CHANGES[change](scene(2))).picture.signature) == [2]


@pytest.mark.parametrize("text", [WORDS, "go", "🙂", "他们是好邻居"])
def test_a_text_is_found_until_it_is_removed_and_once_it_is_added_again(text):
    index, meme = CopyIndex(), posted(None, text)
    assert index.candidates(meme) == []
    index.add([(1, meme), (2, replace(meme, text="something else entirely"))])
    assert index.candidates(meme) == [1]
    index.remove([1])
    assert (index.candidates(meme), len(index)) == ([], 1)
    index.add([(1, meme)])
    assert index.candidates(meme) == [1]
