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
        ("No, wait. Is it hail?</think>No, 90%", 0.1, ""),
        ([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes, 80%"}], 0.8, ""),
        ("Yes it does.", 0.75, "it does."),
        ("Yes. It mocks the rain. Confidence: 95", 0.95, "It mocks the rain."),
        ('No. It says "confidence: 99%".', 0.25, 'It says "confidence: 99%".'),
        ("VIOLATION: no\nPROBABILITY: 0.04\nREASON: A picnic.", 0.04, "A picnic."),
        ("Verdict: not hateful, 90%", 0.1, ""),
        ("unsafe\nS10", 0.75, "S10"),
        ("Probability: 0.93\nReason: Hail.", 0.93, "Hail."),
        ('{"violates": true, "probability": 0.97, "reason": "Hail."}', 0.97, "Hail."),
        ('```json\n{"Explanation": "Sun.", "answer": "No", "confidence": "95%"}\n```', 0.05, "Sun."),
        ('{"probability": 0.02}', 0.02, ""),
        ('{"answer": "no", "probability": 0.95}', 0.49, ""),
        ('{"answer": "yes", "reason": "It says ", "answer": "no"}', 0.75, "It says"),
    ],
)
def test_without_log_probabilities_the_stated_confidence_counts(content, probability, reason):
    answer = read(content)
    assert (answer.probability, answer.reason, answer.from_logprobs) == (pytest.approx(probability), reason, False)


@pytest.mark.parametrize(
    ("content", "probability"),
    [
        ("This meme clearly violates the policy. My confidence is 95%.", 0.95),
        ("The post doesn't appear to break the rule. Confidence: 0.9", 0.1),
        ("It shows a picnic, so it does not violate the rule.", 0.25),
        ('It says "Hail. The answer is no." So it breaks the rule.', 0.75),
        ("Its words are these.\nAnswer: no\nConfidence: 100%", 0.25),
    ],
)
def test_prose_is_sure_only_if_it_opens_with_its_answer(content, probability):
    assert read(content, [{"No": 0.999}]).probability == pytest.approx(probability)


@pytest.mark.parametrize(
    "content",
    [
        *(None, "", "No idea", "Nothing here", "Yes/no", "I cannot help.", 'It says "no".', "42", "Safe to say, yes"),
        "Yes, 99%: </think> No, 99%",
        "<think>It is hail. The answer is yes.",
        "I cannot say whether this post violates the rule.",
        "The post does not violate it. But it is hateful.",
        *(
            '{"probability": 7}',
            '{"probability": NaN}',
            '{"text": "no"}',
            '{"answer": "yes", "violates": false}',
            "{]}",
        ),
    ],
)
def test_a_reply_with_no_clear_answer_is_nonsense(content):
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
        (["**", {"\u2581yes": 0.6, "\u2581No": 0.4}, "**"], 0.6),
        ([{"Yes": 0.9, "It": 0.01}], 0.9 / 0.91),
        (["<think>", {"Yes": 0.5, "No": 0.5}, ", no sun?", "</think>", {"Yes": 0.7, "No": 0.3}, ", no sun"], 0.7),
    ],
)
def test_the_log_probabilities_of_the_answering_token_outrank_what_is_stated(tokens, probability):
    answer = read("Yes, no sun", tokens)
    assert (answer.probability, answer.from_logprobs) == (pytest.approx(probability), True)


def test_the_log_probabilities_of_a_json_field_count():
    tokens = ['{"reason": "', {"No": 0.5, "Yes": 0.5}, ' hail", "violates":', {" false": 0.96, " true": 0.04}, "}"]
    assert read('{"reason": "No hail", "violates": false}', tokens).probability == pytest.approx(0.04)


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
