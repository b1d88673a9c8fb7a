from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from memesift.inputs.pictures import known_picture
from memesift.matching.copy_rules import match_copy, match_picture
from memesift.matching.signatures import Signature
from memesift.matching.words import overlap
from tests.support.altered_copies import CHANGES, cropped, posted, scene, screenshot

WORDS = "People who put pineapple on pizza are welcome in this town"
OTHER_WORDS = "When the meeting could have been an email"


@pytest.mark.parametrize("change", CHANGES)
def test_an_altered_copy_with_the_same_words_is_certain_and_another_caption_is_no_match(change):
    labelled, copy = posted(scene(0), WORDS), CHANGES[change](scene(0))
    assert match_copy(labelled, posted(copy, WORDS)) == "certain"
    assert match_copy(labelled, posted(copy, OTHER_WORDS)) is None


@pytest.mark.parametrize("change", CHANGES)
def test_a_picture_alone_matches_its_altered_copy_and_not_another_pictures(change):
    known, copy, other = (
        posted(each).picture.signature for each in (scene(0), *map(CHANGES[change], map(scene, (0, 1))))
    )
    assert match_picture(known, copy)
    assert match_picture(copy, known)
    assert match_picture(known, other) is None


def test_the_same_words_on_another_picture_are_no_match():
    assert match_copy(posted(scene(0), WORDS), posted(scene(1), WORDS)) is None


def test_two_stored_memes_are_compared_without_their_pixels():
    def stored(meme):
        return replace(meme, picture=known_picture(pytest.fail, meme.picture.digest, None, 1, meme.picture.signature))

    assert match_copy(stored(posted(scene(0), WORDS)), stored(posted(ImageOps.mirror(scene(0)), WORDS))) == "certain"


@pytest.mark.parametrize("picture", [scene(0), None], ids=["on a picture", "alone"])
@pytest.mark.parametrize(
    "retyped", [WORDS.upper(), f"{WORDS}.", f"{WORDS}!!! 😂", WORDS.translate(str.maketrans("aeiols", "43101$"))]
)
def test_case_punctuation_emoji_and_leet_leave_a_copy_certain(picture, retyped):
    assert match_copy(posted(picture, WORDS), posted(picture, retyped)) == "certain"


@pytest.mark.parametrize("picture", [scene(0), None], ids=["on a picture", "alone"])
def test_a_typo_makes_a_copy_likely(picture):
    assert match_copy(posted(picture, WORDS), posted(picture, WORDS.replace("pizza", "pziza"))) == "likely"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (WORDS, WORDS.replace("are", "are not")),
        (WORDS, WORDS.replace("welcome", "unwelcome")),
        (WORDS, f"{WORDS}. Not!"),
        (WORDS, f"🚫 {WORDS}"),
        ("we can trust these people", "we can't trust these people"),
        ("visitors from Iran are a problem", "visitors from Iraq are a problem"),
        ("they will all fall", "they will all fail"),
        ("only 13 of them stay", "only 18 of them stay"),
        ("das ist ein guter Nachbar", "das ist kein guter Nachbar"),
        ("他们是好邻居和好朋友", "他们不是好邻居和好朋友"),
        ("они хорошие соседи", "они нехорошие соседи"),
        ("cats chase dogs all day", "dogs chase cats all day"),
        ("I ❤ my neighbours", "I 🔪 my neighbours"),
    ],
)
def test_a_negation_or_a_swapped_word_is_never_certain(one, other):
    for picture in (scene(0), None):
        assert match_copy(posted(picture, one), posted(picture, other)) != "certain"
        assert match_copy(posted(picture, other), posted(picture, one)) != "certain"


@given(st.text(st.characters(categories=["Lo", "Ll"]), min_size=1, max_size=3), st.integers(0, len(WORDS)))
def test_no_added_letter_of_any_script_is_certain(added, at):
    labelled, other = posted(None, WORDS), posted(None, WORDS[:at] + added + WORDS[at:])
    assert match_copy(labelled, other) != "certain" or other.text.replace(" ", "") == labelled.text.replace(" ", "")


def test_words_that_a_frame_adds_or_a_crop_cuts_make_a_copy_likely():
    labelled = posted(scene(0), read=WORDS)
    assert match_copy(labelled, posted(screenshot(scene(0)), read=f"9:41 {OTHER_WORDS} {WORDS} Reply")) == "likely"
    assert match_copy(labelled, posted(cropped(scene(0), 0, 0.2, 0, 0), read=WORDS[25:])) == "likely"


def test_a_mirrored_copy_whose_words_were_read_as_nonsense_is_likely():
    assert match_copy(posted(scene(0), read=WORDS), posted(ImageOps.mirror(scene(0)), read="nwot 2idt")) == "likely"


def test_a_copy_is_only_likely_if_its_words_are_unknown_or_contradict_its_text():
    labelled = posted(scene(0), WORDS)
    assert match_copy(labelled, posted(scene(0))) == "likely"
    assert match_copy(labelled, posted(scene(0), read=WORDS, unreadable=True)) == "likely"
    assert match_copy(labelled, posted(scene(0), WORDS, read=WORDS.replace("are", "are not"))) == "likely"


def test_a_picture_without_words_matches_certainly_only_once_both_were_read():
    copy = cropped(scene(0), 0.05, 0.05, 0, 0)
    assert match_copy(posted(scene(0), read=""), posted(copy, read="")) == "certain"
    assert match_copy(posted(scene(0)), posted(copy)) == "likely"


def test_a_label_on_a_post_with_a_caption_reaches_only_the_copies_with_that_caption():
    labelled = posted(scene(0), WORDS, caption="look at this")
    assert match_copy(labelled, posted(scene(0), WORDS, caption="Look at this!")) == "certain"
    assert match_copy(labelled, posted(scene(0), WORDS, caption="look at this one")) == "likely"
    assert [match_copy(labelled, posted(scene(0), WORDS, caption=each)) for each in ("how rude", "")] == [None, None]
    assert match_copy(posted(scene(0), WORDS), labelled) == "certain"
    assert match_copy(posted(scene(0), caption=WORDS, read=""), posted(scene(0), caption=OTHER_WORDS, read="")) is None


def test_a_label_on_a_sent_text_does_not_reach_the_bare_meme_by_the_words_read_in_it():
    labelled = posted(scene(0), WORDS, read=OTHER_WORDS)
    assert match_copy(labelled, posted(scene(0), read=OTHER_WORDS)) is None
    assert match_copy(labelled, posted(scene(0), WORDS, read=OTHER_WORDS)) == "certain"
    assert match_copy(labelled, posted(scene(0), WORDS)) == "certain"
    longer = posted(scene(0), f"{OTHER_WORDS} and worse", read=OTHER_WORDS)
    assert match_copy(longer, posted(scene(0), read=OTHER_WORDS)) == "likely"


def test_the_first_frame_of_an_animation_is_not_certain():
    still = posted(scene(0), WORDS)
    assert match_copy(replace(still, picture=replace(still.picture, view_count=4)), still) == "likely"


def test_blank_pictures_do_not_match_each_other():
    white, blue = (posted(Image.new("RGB", (200, 200), colour)).picture.signature for colour in ("white", "blue"))
    assert (match_picture(white, blue), match_picture(white, white)) == (None, None)


def test_two_small_pictures_in_one_large_frame_do_not_match_by_the_frame():
    def on_a_page(seed):
        page = Image.new("RGB", (900, 600), "white")
        for number in range(14):
            page.paste(scene(20 + number).resize((90, 90)), (20 + 128 * (number % 7), 490 * (number // 7) + 10))
        page.paste(scene(seed).resize((260, 220)), (320, 190))
        return posted(page).picture.signature

    assert match_picture(on_a_page(0), on_a_page(1)) is None
    assert match_picture(posted(scene(0)).picture.signature, on_a_page(0)) == "certain"


@pytest.mark.parametrize(
    ("page", "panel", "box"),
    [
        pytest.param("white", "#f0f2f5", (0, 0, 240, 720), id="a pale sidebar"),
        pytest.param("white", "#3f0e40", (0, 0, 240, 720), id="a dark sidebar"),
        pytest.param("white", "#3b5998", (0, 0, 1200, 64), id="a header"),
        pytest.param("#dae0e6", "white", (380, 230, 660, 600), id="a card"),
        pytest.param("#18191a", "#2b2d31", (380, 230, 660, 600), id="a dark card"),
    ],
)
def test_a_small_picture_is_found_on_a_web_page_whose_background_has_several_shades(page, panel, box):
    def on_the_page(seed):
        screen = Image.new("RGB", (1200, 720), page)
        screen.paste(panel, box)
        for place in product((10, 1120), range(5, 720, 100)):
            ImageDraw.Draw(screen).text(place, "Friends", "grey", font_size=20)
        screen.paste(scene(seed).resize((240, 210)), (400, 320))
        return posted(screen).picture.signature

    assert match_picture(posted(scene(0)).picture.signature, on_the_page(0)) == "certain"
    assert match_picture(on_the_page(0), on_the_page(1)) is None


def test_two_pages_are_not_certain_by_their_layout_if_a_picture_is_found_in_only_one():
    def signature(*sketches):
        return Signature(sketches, flatness=0.5).to_bytes()

    page, other, inside = (Signature.from_bytes(posted(scene(seed)).picture.signature).sketches[0] for seed in range(3))
    alike = page._replace(coefficients=page.coefficients + 0.35 * other.coefficients)
    assert match_picture(signature(page), signature(alike)) == "certain"
    assert match_picture(signature(page), signature(alike, inside)) != "certain"


def test_unrelated_blurs_are_never_certain_and_seldom_likely():
    draw = np.random.default_rng(0)
    blurs = [Image.fromarray(draw.integers(256, size=(3, 3), dtype=np.uint8)).resize((200, 200)) for _ in range(7)]
    found = [match_picture(*pair) for pair in combinations((posted(each).picture.signature for each in blurs), 2)]
    assert "certain" not in found
    assert found.count("likely") <= 1


def test_a_meme_makers_stamp_does_not_make_two_captions_alike():
    one, other = (posted(scene(0), read=f"{words} memegenerator.net") for words in ("cats", "the big dogs"))
    assert match_copy(one, other) is None


def test_a_copy_that_lost_words_to_a_blur_or_gained_them_from_a_frame_is_likely():
    assert match_copy(posted(scene(0), read=WORDS), posted(scene(0), read="pizza")) == "likely"
    assert match_copy(posted(scene(0), read="so"), posted(screenshot(scene(0)), read=f"{OTHER_WORDS} so")) == "likely"


@pytest.mark.parametrize("short", ["lol", "me", "?x"])
def test_a_short_caption_of_its_own_is_not_taken_for_lost_words_unless_it_is_unreadable(short):
    labelled = posted(scene(0), read=WORDS)
    assert [match_copy(labelled, posted(scene(0), **{way: short})) for way in ("text", "read")] == [None, None]
    assert match_copy(labelled, posted(scene(0), read=short, unreadable=True)) == "likely"


@given(st.none() | st.binary(max_size=98))
def test_a_missing_or_unknown_signature_matches_nothing(data):
    assert match_picture(data, data) is None


@given(st.text("abcde ", max_size=40), st.text("abcde ", max_size=40), st.integers(0, 10))
def test_the_shortcut_for_unlike_texts_changes_no_overlap_that_is_large_enough(first, second, most_missing):
    whole, quick = overlap(first, second), overlap(first, second, most_missing)
    if min(whole.first, whole.second) - whole.shared <= most_missing:
        assert quick == whole
    assert quick.shared <= whole.shared
