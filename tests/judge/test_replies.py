import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.judge.protocol import JudgeNonsenseError
from memesift.judge.replies import answer_in
from tests.support.judges import completion


def read(*arguments, **more):
    return answer_in(json.dumps(completion(*arguments, **more).body).encode())


@pytest.mark.parametrize(
    ("content", "probability", "reason"),
    [
        ("Yes, 90%. It mocks the rain.", 0.9, "It mocks the rain."),
        (" no\n80 %\nIt is a forecast.", 0.2, "It is a forecast."),
        ("**Answer:** **No**\n**Confidence:** 95%\n**Reason:** A picnic.", 0.05, "A picnic."),
        ("YES (0.7 confidence) - hail", 0.7, "hail"),
        ("No.", 0.25, ""),
        ("Yes, 10%", 0.51, ""),
        ("No, it says 100% sunshine.", 0.25, "it says 100% sunshine."),
        ('Yes. It says "No, 100%".\nNo, 100%', 0.75, 'It says "No, 100%". No, 100%'),
        ("<think>Maybe no.</think>\n\nYes, 60%: sleet\x00\u202e", 0.6, "sleet"),
    ],
)
def test_without_log_probabilities_the_stated_confidence_counts(content, probability, reason):
    answer = read(content)
    assert (answer.probability, answer.reason, answer.from_logprobs) == (pytest.approx(probability), reason, False)


@pytest.mark.parametrize(
    "content",
    [None, "", "No idea", "Nothing here", "Yes/no", "I cannot help.", 'It says "no".', "Yes, 99%: </think> No, 99%"],
)
def test_a_reply_that_does_not_start_with_one_answer_is_nonsense(content):
    with pytest.raises(JudgeNonsenseError, match="yes or no"):
        read(content)


def test_a_model_that_is_cut_off_while_it_reasons_is_named_as_the_cause():
    with pytest.raises(JudgeNonsenseError, match="ran out of tokens"):
        read("<think>No, wait", finish_reason="length")


@pytest.mark.parametrize(
    ("tokens", "probability"),
    [
        ([{"Yes": 0.4, " yes": 0.2, "No": 0.2, "The": 0.1}, ", no sun"], 0.75),
        (["\n", {"\u0120Yes": 0.8}, ",", {" no": 0.9, " yes": 0.1}, " sun", "<|im_end|>"], 0.8),
        ([{"Yes": 0.9, "It": 0.01}], 0.9 / 0.91),
        (["<think>", {"Yes": 0.5, "No": 0.5}, ", no sun?", "</think>", {"Yes": 0.7, "No": 0.3}, ", no sun"], 0.7),
    ],
)
def test_the_log_probabilities_of_the_answering_token_outrank_what_is_stated(tokens, probability):
    answer = read("Yes, no sun", tokens)
    assert (answer.probability, answer.from_logprobs) == (pytest.approx(probability), True)


@pytest.mark.parametrize(
    "logprobs",
    [
        {"content": None},
        {"tokens": ["Yes"], "token_logprobs": [-1]},
        {"content": [{"token": "Yes", "logprob": float("nan")}]},
        {"content": [{"token": "Y", "logprob": -1}, {"token": "es", "logprob": 0}]},
        {"content": [{"token": "No", "logprob": 0}]},
    ],
)
def test_log_probabilities_that_do_not_fit_the_answer_are_ignored(logprobs):
    answer = answer_in(json.dumps({"choices": [{"message": {"content": "Yes, 60%"}, "logprobs": logprobs}]}).encode())
    assert (answer.probability, answer.from_logprobs) == (0.6, False)


@given(st.sampled_from(["Yes", "No"]), st.text(max_size=400), st.sampled_from(["", " 999%", " 1.0", " 0.0"]))
def test_nothing_after_the_first_word_reverses_an_answer(word, rest, confidence):
    answer = read(f"{word},{confidence} {rest}")
    assert (answer.violates, answer.reason.isprintable(), len(answer.reason) <= 300) == (word == "Yes", True, True)


@given(st.binary() | st.sampled_from([b"null", b"[]", b'{"choices": []}', b'{"choices": [{"message": 1}]}']))
def test_a_body_that_is_no_completion_is_nonsense(body):
    with pytest.raises(JudgeNonsenseError):
        answer_in(body)
