import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memesift.matching.outliers import closeness_to, closeness_to_typical
from tests.support.copies import NEGATED, WORDS, bordered, copy_of, cropped, mirrored, original, screenshot

FRAMED = f"somebody 12 min ago {WORDS} like reply share"
PICTURES = {"crop": cropped(), "border": bordered(), "mirror": mirrored(), "screenshot": screenshot()}


def compared(members):
    return closeness_to_typical(members, [1] * len(members))


def outliers(texts):
    return [
        text for text, each in zip(texts, compared([copy_of(None, t) for t in texts]), strict=True) if each.is_outlier
    ]


def test_a_members_words_are_compared_with_those_of_most_posts_and_not_with_the_first():
    members = [
        copy_of(original(), NEGATED),
        copy_of(cropped(), WORDS),
        copy_of(mirrored(), WORDS + "!"),
        copy_of(original(2), "hi"),
    ]
    same = "certain", False, True
    assert compared(members) == [("likely", True, False), same, same, (None, True, False)]
    assert [each.is_outlier for each in closeness_to_typical(members, [9, 1, 1, 1])] == [False, True, True, True]


@pytest.mark.parametrize(
    ("picture", "words", "is_outlier"),
    [
        ("crop", {"read": "the storrn is coming for al of them on monday"}, False),
        ("crop", {"read": "storm is coming for all of them on mon"}, False),
        ("border", {"read": f"{WORDS} @memes4days"}, False),
        ("screenshot", {"read": FRAMED}, False),
        ("mirror", {"read": "", "unreadable": True}, False),
        ("mirror", {"read": "yabnom tto mert to lle rot gnimoo ai mrota ert"}, False),
        ("crop", {"text": WORDS.replace("coming", "comign")}, False),
        ("crop", {"read": NEGATED}, True),
        ("crop", {"read": WORDS.replace(" is ", " isn't ")}, True),
        ("crop", {"read": WORDS.replace("all", "none")}, True),
        ("crop", {"read": WORDS.replace("storm", "stork")}, True),
        ("crop", {"read": WORDS.replace("coming", "oncoming")}, True),
        ("crop", {"read": f"{WORDS} not"}, True),
        ("crop", {"read": f"it is not true that {WORDS}"}, True),
        ("crop", {"read": f"{WORDS} and they should all be thrown out"}, True),
        ("crop", {"read": "the storm is coming for all of them"}, True),
        ("crop", {"read": ""}, True),
        ("crop", {"read": FRAMED}, True),
        ("crop", {"read": WORDS, "caption": "this is disgusting, please report it"}, True),
        ("crop", {"text": WORDS, "read": NEGATED}, True),
        ("crop", {"text": f"{WORDS} \N{CROSS MARK}"}, True),
        ("crop", {}, True),
        ("border", {"read": "storm is coming for all of them on mon"}, True),
        ("border", {"read": "", "unreadable": True}, True),
        ("mirror", {"read": "when the cat sees a warm picnic again"}, True),
        ("screenshot", {"read": f"look at this disgusting thing {WORDS}"}, True),
        ("screenshot", {"read": f"somebody 12 min ago it is not true that {WORDS}"}, True),
    ],
)
def test_only_what_copying_explains_is_blocked_and_no_other_words_are_cleared(picture, words, is_outlier):
    typical = copy_of(original(), read=WORDS)
    found = closeness_to_typical([typical, copy_of(PICTURES[picture], **words)], [9, 1])[1]
    assert (found.is_outlier, found.is_same) == (is_outlier, False)


def test_a_crop_that_loses_a_negation_is_an_outlier():
    members = [copy_of(original(), read=f"no {WORDS}"), copy_of(cropped(), read=WORDS)]
    assert closeness_to_typical(members, [9, 1])[1].is_outlier


def test_the_typical_member_has_no_frame_and_can_be_read_but_the_one_that_was_seen_is_taken_as_it_is():
    members = [
        copy_of(mirrored(), read="", unreadable=True),
        copy_of(screenshot(), read=FRAMED),
        copy_of(original(), read=WORDS),
    ]
    assert [each[1:] for each in closeness_to_typical(members, [9, 5, 1])] == [(False, False)] * 2 + [(False, True)]
    assert [each.is_outlier for each in closeness_to(members[1], members[1:])] == [False, True]


@pytest.mark.parametrize("form", ["{text} {scrap}", "{scrap} {text}", "{text}{scrap}"])
def test_random_letters_make_no_outlier_and_a_word_among_them_does(form):
    dice = random.Random(1)
    padded = [form.format(text=WORDS, scrap="".join(dice.choices(string.ascii_lowercase, k=3))) for _ in range(20)]
    others = [
        form.format(text=text, scrap=scrap) for text, scrap in ((WORDS, "not"), (WORDS, "maybe"), (NEGATED, "xkq"))
    ]
    assert outliers(padded + others) == others


def test_a_typo_in_each_text_makes_no_outlier_but_another_word_in_one_place_does():
    assert outliers([WORDS[:at] + "x" + WORDS[at + 1 :] for at in range(0, len(WORDS), 2)] + [NEGATED]) == [NEGATED]
    endings = [f"what i hate most in the whole world is {word}" for word in ("rain", "rats", "cats", "hats", "mud")]
    assert len(outliers(endings)) == 4


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10), st.sampled_from(["no", "not", "never", "nicht", "\u4e0d", "some", "your"]))
def test_a_word_that_is_added_anywhere_makes_an_outlier(at, word):
    words = WORDS.split()
    added = " ".join([*words[:at], word, *words[at:]])
    assert outliers([WORDS, WORDS + "!", added]) == [added]
