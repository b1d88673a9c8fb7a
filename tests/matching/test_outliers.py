from dataclasses import replace

import pytest

from memesift.inputs.memes import decode_meme, picture_text, with_reading
from memesift.matching.outliers import closeness_to_typical
from memesift.schema.submission import Submission
from tests.support.copies import NEGATED, WORDS, cropped, mirrored, original


def meme(image, text=""):
    return decode_meme(Submission(image=image, text=text))


def test_a_members_words_are_compared_with_the_commonest_and_not_with_the_first():
    members = [
        meme(original(), NEGATED),
        meme(cropped(), WORDS),
        meme(mirrored(), WORDS + "!"),
        meme(original(2), "hi"),
    ]
    assert closeness_to_typical(members) == [("likely", True), ("certain", False), ("certain", False), (None, True)]


@pytest.mark.parametrize(
    ("read", "is_outlier"),
    [
        ("the storrn is coming for al of them on monday", False),
        ("storm is coming for all of them on mon", False),
        (f"somebody 12 min ago {WORDS} like reply share", False),
        (NEGATED, True),
        (WORDS.replace(" is ", " isn't "), True),
        (WORDS.replace("all", "none"), True),
        (f"{WORDS} not", True),
    ],
)
def test_a_slip_of_the_reader_makes_no_outlier_and_another_word_does(read, is_outlier):
    members = [with_reading(meme(original()), picture_text(words, False, "reader")) for words in (WORDS, WORDS, read)]
    members[2] = replace(members[2], picture=meme(cropped()).picture)
    assert closeness_to_typical(members)[2] == ("likely", is_outlier)
