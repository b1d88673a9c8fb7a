"""Several people's votes in a row, and the exports of Label Studio and Argilla."""

import base64
import json
from contextlib import suppress
from io import BytesIO

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from memesift.inputs.columns import Layout
from memesift.schema.errors import BadInputError
from tests.support import memes

YES, NO = "Hateful", "Not hateful"
TIED = "The votes are tied, 1 to 1. Add a vote, or give the row one label."


@given(st.lists(st.sampled_from([1, "yes", YES, 0, False, NO, None, ""]), max_size=7))
def test_the_majority_decides_whatever_the_order(votes):
    hateful, harmless = (sum(vote in side for vote in votes) for side in ([1, "yes", YES], [0, NO]))
    for cell in (votes, str(votes), json.dumps(votes), [{"label": vote} for vote in votes]):
        if hateful == harmless:
            with pytest.raises(BadInputError, match="tied" if hateful else "no label"):
                Layout().violates(cell)
        else:
            assert Layout().violates(cell) == (hateful > harmless)


@pytest.mark.parametrize(
    ("label", "positive", "hateful"),
    [
        (["very harmful", "society"], (), True),
        (["very harmful", "society"], ("very harmful",), True),
        (["somewhat harmful", "society"], ("very harmful",), False),
        (["very harmful", "not harmful", "not harmful"], (), False),
        (["keep", "remove", "remove"], ("remove",), True),
        ([["Sarcastic", YES], [YES], [NO]], (), True),
    ],
)
def test_lists_of_grades_and_choices(label, positive, hateful):
    assert Layout(positive=positive).violates(label) == hateful


@pytest.mark.parametrize(
    ("label", "fault"),
    [([YES, "unsure", "unsure"], "'unsure' is not known"), ([[YES, NO]], "both"), (["very harmful", NO], "tied")],
)
def test_votes_that_decide_nothing_are_refused(label, fault):
    with pytest.raises(BadInputError, match=fault):
        Layout().violates(label)


def test_tags_are_not_counted_as_votes_against_the_positive_one():
    with pytest.raises(BadInputError, match="one person's tags"):
        Layout(positive=("hateful",)).violates(["hateful", "race", "religion"])
    for layout in (Layout(), Layout(positive=("hateful",))):
        with pytest.raises(BadInputError, match="one person's tags"):
            layout.violates(["hateful", "race"])
    assert Layout(positive=("hateful",)).violates([["hateful", "race", "religion"]])


def test_a_list_of_hugging_face_classes_is_read_by_name(read):
    feature = {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": ["hateful", "not hateful"]}}
    table = pa.table({"text": ["hail"], "label": [[1, 0, 0]]})
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    write_table(table.replace_schema_metadata(metadata), file := BytesIO())
    assert read(file.getvalue(), "a.parquet") == [(1, None, "hail", True)]


def annotation(flags=None, **answers):
    results = [{"from_name": name, "type": "choices", "value": {"choices": [each]}} for name, each in answers.items()]
    return {"completed_by": 1, "result": results, **(flags or {})}


def task(number, *annotations, image="img/a.png", **data):
    prediction = annotation(choice=YES)
    data = {"image": image, "text": "hail", **data}
    return {"id": number, "data": data, "annotations": list(annotations), "predictions": [prediction]}


def test_label_studios_export(read):
    yes, no, skipped = annotation(choice=YES), annotation(choice=NO), annotation({"was_cancelled": True}, choice=YES)
    truth = annotation({"ground_truth": True}, choice=NO)
    tasks = [task(1, no, yes, yes, label=0), task(2, skipped, no), task(3, yes, yes, truth), task(4, yes, no), task(5)]
    rows = [(1, "a", "hail", True), (2, "a", "hail", False), (3, "a", "hail", False)]
    for content in (json.dumps(tasks, indent=2), "\n".join(map(json.dumps, tasks))):
        assert read(content, "a.json") == [*rows, f"a.json:4: {TIED}", "a.json:5: The row has no label."]
    assert len(read(json.dumps(tasks[0]), "a.json")) == 1


@pytest.mark.parametrize(
    ("served_as", "on_disk"),
    [
        ("/data/upload/3/0a1b2c3d-c.png", "0a1b2c3d-c.png"),
        ("/data/upload/3/0a1b2c3d-c.png", "upload/3/0a1b2c3d-c.png"),
        ("/data/upload/3/0a1b2c3d-c.png", "images/c.png"),
        ("http://localhost:8080/data/upload/3/0a1b2c3d-caf%C3%A9.png", "caf\u00e9.png"),
        ("/data/local-files/?d=may/my%20cat.png", "may/my cat.png"),
    ],
)
def test_a_picture_is_found_from_label_studios_address(read, tmp_path, served_as, on_disk):
    (tmp_path / on_disk).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / on_disk).write_bytes(memes.picture(1))
    [row] = read(json.dumps([task(1, annotation(choice=YES), image=served_as)]), "a.json")
    assert (row[0], row[3]) == (1, True)


def test_two_uploads_of_one_name_are_not_taken_for_the_same_file(read):
    tasks = [task(digit, annotation(choice=YES), image=f"/data/upload/1/{digit * 8}-a.png") for digit in "12"]
    assert all("is not in" in row for row in read(json.dumps(tasks), "a.json"))


def test_the_question_about_hate_is_found_or_asked_for(read):
    def saved(**answers):
        return json.dumps([task(1, annotation(**answers))])

    assert read(saved(target="nobody", verdict=YES), "a.json")[0][3] is True
    assert read(saved(is_meme="yes", label=NO), "a.json")[0][3] is False
    assert read(saved(is_meme="yes", verdict=NO), "a.json")[0][3] is False
    assert read(saved(has_text="no", hate_speech="yes"), "a.json")[0][3] is True
    flat = {"text": "hail", "label": 0, "ocr_correct.responses": ["yes"]}
    assert read(json.dumps([flat]), "a.json")[0][3] is False
    for unclear in (saved(is_safe="yes"), saved(not_hateful="yes"), saved(is_meme="yes", verdict="no")):
        with pytest.raises(BadInputError, match="not clear which question"):
            read(unclear, "a.json")
    assert read(unclear, "a.json", columns={"label": "verdict"})[0][3] is False
    assert read(unclear, "a.json", labelled=False)[0][3] is None


VOTES = [(NO, "submitted"), (NO, "discarded"), (NO, "draft"), (YES, "submitted"), (YES, None)]
FIELDS = {"text": "hail", "image": "img/a.png"}


@pytest.mark.parametrize(
    "record",
    [
        {
            "fields": FIELDS,
            "responses": {"hate": [{"value": value, "status": status} for value, status in VOTES]},
            "suggestions": {"hate": {"value": NO}},
        },
        {"fields": FIELDS, "responses": [{"values": {"hate": {"value": v}}, "status": status} for v, status in VOTES]},
        FIELDS | {"hate.responses": [v for v, _ in VOTES], "hate.responses.status": [status for _, status in VOTES]},
    ],
    ids=["nested", "of Argilla 1", "flat"],
)
def test_argillas_export(read, record):
    write_table(pa.Table.from_pylist([{"id": "7"} | record]), file := BytesIO())
    for name, content in (("a.json", json.dumps([{"id": "7"} | record])), ("a.parquet", file.getvalue())):
        assert read(content, name) == [("7", "a", "hail", True)]


def test_a_picture_may_be_a_data_url(read):
    urls = [f"data:image/png;base64,{each}" for each in (base64.b64encode(memes.picture(1)).decode(), "a")]
    whole, broken = read(json.dumps([{"fields": {"image": url}} for url in urls]), "a.json", labelled=False)
    assert (whole, "not valid base64" in broken) == ((1, None, "", None), True)


KEYS = ["annotations", "result", "value", "choices", "from_name", "responses", "values", "status", "metadata", "id"]
anything = st.recursive(
    st.none() | st.integers() | st.sampled_from([YES, "[", "[1,"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["data", "fields"]), st.dictionaries(st.sampled_from(KEYS), anything, max_size=3))
def test_any_export_gives_a_row_or_a_clear_error(read, key, rest):
    content = json.dumps([rest | {key: {"text": "hail"}}])
    assert read(content, "a.json", labelled=False)[0][2] == "hail"
    with suppress(BadInputError):  # it may have no labels, or several questions
        assert len(read(content, "a.json")) == 1
