import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.text import normalise
from memesift.models.fusion.hate_encoder import name_emoji
from memesift.models.fusion.respelling import respell, token_rarity

WORDS = ["i", "a", "the", "so", "all", "like", "rainy", "mondays", "good", "weather", "in", "2020", "für", "well-known"]


def rarity(texts):
    """As a tokenizer that has a token for each known word, and spells the others out."""

    def tokens(word):
        return [100 * WORDS.index(word)] if word in WORDS else [5000] * len(word)

    return [token_rarity([t for word in text.split() for t in tokens(word)], len(text.split())) for text in texts]


@pytest.mark.parametrize(
    "disguised",
    [
        "i like rainy m o n d a y s",
        "i l i k e r a i n y m o n d a y s",
        "i l.i.k.e r-a-i-n-y mondays",
        "i l1k3 r@1ny m0nd4y$",
        "i l*ke rainy m*ndays",
        "iii liiike raaainy mooondaaays",
        "#ilikerainymondays",
        "i like rainymondays",
        "i_like_rainy_mondays",
        '<p class="post">i like [b]rainy[/b] mondays</p>',
        "i\U0001f44flike\U0001f44frainy\U0001f44fmondays",
        "ï lïkë räïny möndäys",
        "i \U0001f1f1\U0001f1ee\U0001f1f0\U0001f1ea rainy mondays",
    ],
)
def test_disguised_letters_are_respelt(disguised):
    assert respell(disguised, rarity) == "i like rainy mondays"


def test_a_stretched_word_keeps_the_double_letter_that_it_needs():
    assert respell("sooo gooood", rarity) == "so good"


@pytest.mark.parametrize("text", ["all the well-known weather in 2020", "good weather für all", "@rainy so good"])
def test_ordinary_spelling_is_left_alone(text):
    assert respell(text, rarity) == text


@given(st.text(min_size=1, max_size=40).map(normalise).filter(bool))
def test_a_respelling_is_never_empty_or_rarer_than_the_text(text):
    as_typed, respelt = rarity([text, guess := respell(text, rarity)])
    assert guess
    assert respelt <= as_typed


def test_an_emoji_is_named_once_and_parts_the_words_that_it_touches():
    assert name_emoji("so\u2602very\u2602wet") == "so (umbrella) very wet"
