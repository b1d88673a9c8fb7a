import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.preprocessing import STEPS, preprocess
from memesift.inputs.text import normalise
from memesift.schema.meme import PREPROCESSING

TEXTS = st.text().map(normalise)


@pytest.mark.parametrize(
    ("typed", "cleaned"),
    [
        ("\U0001f181\U0001f170\U0001f178\U0001f17d", "rain"),
        ("\U0001f161\U0001f150\U0001f158\U0001f15d", "rain"),
        ("r\u0336a\u0336i\u0336n\u0336", "rain"),
        ("&#82;ain &amp; &quot;hail&quot;&nbsp;again", 'rain & "hail" again'),
        ("this&nothing else; R&D", "this&nothing else; r&d"),
        ("&nbsp;", "&nbsp;"),
        ("r4in \U0001f1e9\U0001f1ea für", "r4in \U0001f1e9\U0001f1ea für"),
    ],
)
def test_only_what_has_one_reading_is_cleaned(typed, cleaned):
    assert preprocess(normalise(typed), PREPROCESSING) == cleaned


@given(TEXTS)
def test_the_first_version_changes_nothing(text):
    assert preprocess(text, 1) == text


@given(TEXTS.filter(bool))
def test_every_version_up_to_the_current_one_exists_and_leaves_a_text(text):
    assert list(STEPS) == list(range(1, PREPROCESSING + 1))
    assert all(preprocess(text, version) for version in STEPS)
