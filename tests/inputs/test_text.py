import unicodedata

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


LOOK_ALIKES = {"a": A, "c": ES, "o": O + "\u03bf", "p": ER, "h": EN}


@given(st.data())
def test_every_disguise_at_once_changes_nothing(data):
    plain = "the cat stops by again"

    def disguises(letter):
        if letter == " ":
            return ["  ", "\r\n", "\t", "\u3000", " \u200d "]
        return [letter.upper(), chr(ord(letter) + 0xFEE0), f"{letter}\u200b", *LOOK_ALIKES.get(letter, "")]

    assert normalise("".join(data.draw(st.sampled_from(disguises(letter))) for letter in f" {plain} ")) == plain


MARKS = "\u0301\u0308\u0316\u0323\u0334\u0344\u0903\u0f71\u0f72\u0f73\uff9e"


@given(st.text(MARKS, min_size=32, max_size=80))
def test_a_pile_of_marks_is_read_as_unicode_says(pile):
    assert normalise(f"a{pile}b") == unicodedata.normalize("NFKC", f"a{pile}b")


def test_a_pile_of_marks_is_in_order_before_it_meets_the_slow_sort(monkeypatch):
    normalize, given_to_it = unicodedata.normalize, []
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: given_to_it.append(text) or normalize(form, text))
    normalise("\u0301\u200b\u0f73\uff9e" * 5000)
    classes = [list(map(unicodedata.combining, text)) for text in given_to_it if len(text) > 1]
    assert {(len(each), each == sorted(each)) for each in classes} == {(20_000, True)}
