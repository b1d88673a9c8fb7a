import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.text import normalise

ER, A, ES, O, EN = "\u0440", "\u0430", "\u0441", "\u043e", "\u041d"  # noqa: E741 - Cyrillic, drawn as p, a, c, o, H
RUSSIAN_FOR_HELLO = "\u043f\u0440\u0438\u0432\u0435\u0442"


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("  Good\r\nMORNING\t\u00a0all ", "good morning all"),
        ("\uff43\uff41\uff54 \U0001d41c\U0001d41a\U0001d42d \ufb01sh", "cat cat fish"),
        ("c\u200ba\u00adt\u2060s\ufeff \u202edogs\U000e0041\u3164", "cats dogs"),
        ("one\u2800two", "one two"),
        ("cafe\u200d\u0301", "caf\u00e9"),
        ("Stra\u00dfe", "strasse"),
        (f"{EN}{A}{ER}{ER}y", "happy"),
        (f"a traffic {ES}{O}{ER}", "a traffic cop"),
        (f"{RUSSIAN_FOR_HELLO} c{A}t", f"{RUSSIAN_FOR_HELLO} cat"),
        (f"{RUSSIAN_FOR_HELLO} {ES}{O}{ER} ok", f"{RUSSIAN_FOR_HELLO} {ES}{O}{ER} ok"),
        (f"{ES}{O}{ER}", f"{ES}{O}{ER}"),
        (f"{ES}{O}{ER} top", f"{ES}{O}{ER} top"),
        ("\u1d04\u1d00\u1d1b \u0261\u0251p", "cat gap"),
        ("\u732b \U0001f600", "\u732b \U0001f600"),
        ("None", "none"),
        ("", ""),
    ],
)
def test_preprocessing_version_1_reads_text_so(typed, read):
    assert normalise(typed) == read


@given(st.text())
def test_normal_text_stays_as_it_is(text):
    once = normalise(text)
    assert normalise(once) == once == " ".join(once.split())


@given(st.text("abcdefgh ", max_size=30), st.data())
def test_case_and_invisible_characters_change_nothing(text, data):
    disguises = [[letter, letter.upper(), f"{letter}\u200b", f"\u00ad{letter}"] for letter in text]
    assert normalise("".join(data.draw(st.sampled_from(each)) for each in disguises)) == normalise(text)
