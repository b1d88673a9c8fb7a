import base64
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.console import SearchRequest
from memesift.schema.errors import BadInputError
from memesift.schema.label import LabelRequest
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.submission import Submission


@given(st.binary(min_size=1, max_size=200))
def test_base64_is_read_in_every_usual_dress(image):
    plain = base64.b64encode(image).decode()
    dresses = [plain, plain.rstrip("="), base64.encodebytes(image).decode(), base64.urlsafe_b64encode(image).decode()]
    for dress, start in product(dresses, ["", "data:image/png;base64,", "\r\n DATA:;charset=utf-8;base64,"]):
        assert Submission.parse({"image": start + dress}).image == image


@given(st.none() | st.binary(max_size=50), st.text(st.characters(categories=["L", "Cs", "Cc", "So"])))
def test_any_submission_survives_the_trip_to_the_handler(image, text):
    sent = Submission.parse({"image": image, "text": text})
    assert Submission.model_validate_json(sent.model_dump_json()) == sent
    assert "\0" not in sent.text


@pytest.mark.parametrize("image", ["A", "AAAAA", "AA=A", "AA*A", "AAAé", "AAA\ud800", "data:image/png;base64,A!"])
def test_what_is_not_base64_is_refused(image):
    with pytest.raises(BadInputError, match="not valid base64"):
        Submission.parse({"image": image})


def test_a_url_is_never_fetched():
    with pytest.raises(BadInputError, match="never fetches a URL"):
        Submission.parse({"image": "https://example.com/cat.png"})


def test_a_number_is_taken_as_text():
    assert Submission.parse({"text": 2016, "ref": 7}) == Submission(text="2016", ref="7")


@pytest.mark.parametrize(
    ("request_of", "others", "texts"),
    [
        (Submission, {}, ["text", "ref", "sender"]),
        (LabelRequest, {"hateful": True}, ["ref", "who", "reason"]),
        (ReviewRequest, {"kind": "report"}, ["id", "context"]),
        (QuarantineRequest, {}, ["review", "who", "reason"]),
        (SearchRequest, {}, ["words"]),
    ],
)
def test_nul_and_lone_surrogates_are_replaced_in_every_field(request_of, others, texts):
    sent = request_of.parse(others | dict.fromkeys(texts, "a\0b\ud800c\ud83d\ude00"))
    assert {getattr(sent, name) for name in texts} == {"a\ufffdb\ufffdc\U0001f600"}
