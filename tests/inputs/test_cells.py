import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.cells import as_cell, as_exact_row, from_exact_row

FORMULAS = ["=1+1", "+1", "-cat", "@home", " =1", "\t=1", "\n=1", "\uff1d1"]
LOOK_LIKE_VALUES = ["007", "1e5", "1" * 20, "3/4", "50%", "$5", "(5)", "May 5", "9:30 pm", "TRUE", "#N/A", "'tis"]


@pytest.mark.parametrize("text", FORMULAS + LOOK_LIKE_VALUES)
def test_a_text_that_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert as_exact_row({"text": text})["text"] == f"'{text}"
    assert as_cell(text) == (f"'{text}" if text in FORMULAS else text)


@pytest.mark.parametrize("value", ["", "2 cats", "may", "a = b", "caf\u00e9", "#monday is here", 1, -0.5, None])
def test_words_and_real_numbers_are_left_alone(value):
    assert as_exact_row({"cell": value})["cell"] == value


@given(st.text("'=+-@ 01ea\n") | st.text())
def test_every_text_comes_back(text):
    assert from_exact_row(as_exact_row({"text": text}))["text"] == text


def test_an_apostrophe_in_another_file_is_part_of_the_text():
    assert from_exact_row({"text": "''quoted''", "id": "'007"}) == {"text": "''quoted''", "id": "'007"}
