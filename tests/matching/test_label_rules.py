"""Which memes a label covers, and on which wordings a meme is scored."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.memes import make_meme, picture_text, with_reading
from memesift.matching.label_rules import covers, same_meme, violation_reaches
from memesift.schema.meme import Picture

HASHES = {"original": bytes(32), "copy": b"\x0f" + bytes(31), "other": b"\xff" * 32, "plain": None}


def meme(picture="original", text="", caption="", read=None, unreadable=False):
    made = make_meme(picture and Picture(picture, lambda: None, HASHES[picture]), text, caption)
    return made if read is None or not picture else with_reading(made, picture_text(read, unreadable, "reader"))


words = st.sampled_from(["", "hail", "warm", "hail again"])
memes = st.builds(meme, st.sampled_from([*HASHES, None]), words, words, st.none() | words, st.booleans())
ALONE, WITH_TEXT, CAPTIONED = meme(read="Hail, again"), meme(text="hail"), meme(read="hail", caption="look")
UNREADABLE = meme(text="look", read="", unreadable=True)


@pytest.mark.parametrize(
    ("labelled", "other", "reach"),
    [
        (ALONE, meme(), "any label"),
        (ALONE, meme("copy", read="HAIL AGAIN"), "hateful"),
        (ALONE, meme("copy", read="hailagain", caption="so nice"), "hateful"),
        (ALONE, meme("copy", text="hail again"), "hateful"),
        (ALONE, meme(caption="so nice"), "hateful"),
        (ALONE, meme("copy", read="no hail again"), "none"),
        (ALONE, meme("copy", read="", caption="hail again"), "none"),
        (ALONE, meme("copy"), "none"),
        (ALONE, meme("other", read="hail again"), "none"),
        (meme(read=""), meme("copy", read=""), "hateful"),
        (meme(read="", unreadable=True), meme("copy", read=""), "none"),
        (meme(read="", unreadable=True), meme("copy", read="", unreadable=True), "none"),
        (WITH_TEXT, meme("copy", text="Hail"), "any label"),
        (WITH_TEXT, meme("copy", caption="hail", read="HAIL!"), "any label"),
        (WITH_TEXT, meme("copy", caption="hail", read="hail and more"), "hateful"),
        (WITH_TEXT, meme("copy", text="hail", caption="so nice"), "hateful"),
        (WITH_TEXT, meme(text="warm"), "none"),
        (CAPTIONED, meme("copy", read="hail", caption="Look"), "any label"),
        (CAPTIONED, meme("copy", read="warm", caption="look"), "none"),
        (CAPTIONED, meme("copy", caption="look"), "none"),
        (CAPTIONED, meme(read="hail", caption="look here"), "none"),
        (CAPTIONED, meme(read="hail"), "none"),
        (
            meme(read="hail on a monday", caption="look"),
            meme("copy", read="hall on a monday", caption="look"),
            "hateful",
        ),
        (meme(read="no hail", caption="no hail"), meme("copy", read="hail", caption="no hail"), "none"),
        (meme(read="", caption="they say hail"), meme("copy", read="hail", caption="they say hail"), "none"),
        (meme(text="no hail"), meme("copy", read="hail", caption="no hail"), "hateful"),
        (UNREADABLE, meme("copy", caption="look", read="", unreadable=True), "hateful"),
        (UNREADABLE, meme("copy", caption="look", read=""), "none"),
        (meme(None, "hail"), meme(None, caption="hail"), "any label"),
        (meme(None, "hail"), meme(None, "hail", "look"), "hateful"),
        (meme(None, "hail"), WITH_TEXT, "none"),
    ],
)
def test_how_far_a_label_reaches(labelled, other, reach):
    assert reach == (
        "any label" if covers(labelled, other) else "hateful" if violation_reaches(labelled, other) else "none"
    )


@given(memes, memes)
def test_an_allow_never_covers_new_words(labelled, other):
    if covers(labelled, other):
        assert (labelled.typed, labelled.lookup) == (other.typed, other.lookup)
        if other.reading and other.picture != labelled.picture:
            seen = " ".join(labelled.reading.lines) if labelled.reading else ""
            assert not other.reading.unreadable
            assert " ".join(other.reading.lines) in (labelled.sent_text, seen)


@given(memes, memes)
def test_sameness_goes_both_ways_and_holds_for_equal_keys(one, other):
    assert same_meme(one, other) == same_meme(other, one)
    assert same_meme(one, other) or one.key != other.key


@given(st.sampled_from([*HASHES]), words, words.filter(bool), st.none() | words)
def test_a_caption_only_adds_wordings(picture, text, caption, read):
    without, with_it = (
        {(each.picture, each.text) for each in meme(picture, text, its, read).wordings} for its in ("", caption)
    )
    assert with_it >= without | {(meme(picture).picture, caption)}
    assert ((None, caption) in with_it) == (caption not in (text, read))


def test_a_meme_is_scored_on_each_frames_words_and_on_those_joined_to_its_caption():
    assert WITH_TEXT.wordings == [WITH_TEXT]
    assert [each.text for each in meme(read="one\ntwo", caption="look").wordings] == [
        *("one two", "one", "two", "look", "look one two", "one two look", "look")
    ]
