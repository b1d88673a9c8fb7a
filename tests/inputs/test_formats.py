import gzip
import json
import subprocess
import sys
from datetime import date, time
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.schema.errors import BadInputError
from tests.support import memes
from tests.support.datafiles import WRITERS, arrow, json_array, json_lines, parquet, saved, workbook, xlsx

shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
every_format = pytest.mark.parametrize("name", WRITERS)

HEADER = ("id", "img", "text", "label")
TABLE = [HEADER, ("01234", "img/a.png", "caf\u00e9", 1), ("2", "img/a.png", "none", 0)]
CLEAN = [("01234", "a", "caf\u00e9", True), ("2", "a", "none", False)]

texts = st.sampled_from(["none", "NA", "null", "NaN", "TRUE", "007", "1.0", "=1+1", "#N/A", "3/4", "'"]) | st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters='\n",;\t'), max_size=20
)


@every_format
@shares_a_folder
@given(written=st.lists(st.tuples(st.text("0123456789", min_size=1), texts, st.booleans()), min_size=1, max_size=5))
def test_whatever_is_written_is_read_back(read, name, written):
    table = [HEADER, *((row_id, "img\\a.png", text, label) for row_id, text, label in written)]
    assert read(WRITERS[name](table), name) == [(row_id, "a", text, label) for row_id, text, label in written]


@every_format
@shares_a_folder
@given(at=st.floats(0, 1), lost=st.integers(0, 40) | st.just(10**6), put=st.binary(max_size=4))
def test_a_damaged_file_gives_rows_or_a_message_that_names_it(read, name, at, lost, put):
    whole = WRITERS[name](TABLE)
    start = int(at * len(whole))
    try:
        said = [row for row in read(whole[:start] + put + whole[start + lost :], name) if isinstance(row, str)]
    except BadInputError as error:
        said = [str(error)]
    assert all(name in each for each in said)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(HEADER), inner),
    max_leaves=6,
)


@shares_a_folder
@given(st.lists(anything | st.dictionaries(st.sampled_from(HEADER), anything), min_size=1, max_size=4))
def test_an_array_reads_as_its_items_would_one_a_line(read, items):
    items = [{"img": "img/a.png", "text": "first", "label": 1}, *items]
    rows = read(json.dumps(items), "data.json")
    assert (len(rows), rows) == (len(items), read("\n".join(map(json.dumps, items)), "data.json"))


@every_format
@pytest.mark.parametrize("other", ["export", "DATA.CSV"])
def test_a_format_is_told_by_content(read, name, other):
    assert read(WRITERS[name](TABLE), other) == CLEAN


@every_format
def test_a_header_may_be_in_any_case_and_a_label_in_any_spelling(read, name):
    labels = {"1.0": True, "TRUE": True, "Hateful": True, "0.0": False, "False": False, "not hateful": False}
    rows = read(WRITERS[name]([(" TEXT ", "Is_Hateful"), *(("hi", label) for label in labels)]), name)
    assert [row[3] for row in rows] == list(labels.values())


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.jsonl", "data.json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_may_be_in_any_usual_encoding(read, name, encoding):
    assert read(WRITERS[name](TABLE).decode().encode(encoding), name) == CLEAN


def test_json_lines_files_that_were_joined_read_as_one(read):
    assert read((json_lines(TABLE).decode() + "\r\n").encode("utf-8-sig") * 2, "data.jsonl") == CLEAN * 2


@pytest.mark.parametrize("write", [json_lines, json_array, parquet])
def test_what_pandas_does_to_a_column_with_gaps_is_undone(read, write):
    nan = float("nan")
    rows = read(write([HEADER, (7.0, nan, "hi", 1.0), (nan, nan, "ho", 0.0), (9.0, nan, "hu", nan)]), "data")
    assert json.dumps(rows) == json.dumps(
        [(7, None, "hi", True), (2, None, "ho", False), "data:3: The row has no label."]
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.json", '[\n{"text": "a"},\n{"text" "b"}\n]', "data.json:3: Not valid JSON at column 9"),
        ("data.json", '// May\n[{"text": "a"}]', "data.json:1: Not valid JSON"),
        ("data.json", "[" * 100_000, "not valid JSON"),
        ("data.json", "[]", "no rows"),
        ("data.json", "7", "holds no JSON object"),
        ("data.json", '{"memes": [{"text": "a"}]}', "one object that holds all"),
        ("data.json", '{"text": {"0": "a"}, "label": {"0": 1}}', "one object that holds all"),
        ("data.jsonl", '{\n  "text": "a"\n}\n', "over several lines"),
        ("data.csv.gz", gzip.compress(b"text,label\na,1\n", mtime=0), "Unpack it"),
        ("data.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old Excel file"),
        ("data.xlsx", xlsx(TABLE)[:-50], "not an xlsx workbook, or is damaged"),
        ("data.xlsx", saved(workbook(TABLE), ("</sheetData>", "")), "is damaged"),
        ("data.xlsx", xlsx([("a", "b"), (1, 2)]), "no header"),
        ("data.xlsx", xlsx([("text", "Text", "label"), ("a", "b", 1)]), "more than one column"),
        ("data.parquet", parquet(TABLE)[:-50], "cannot be read as Parquet"),
        ("data.parquet", parquet([("text", "Text", "label"), ("a", "b", 1)]), "more than one column"),
        ("data.parquet", parquet([("words", "label"), ("a", 1)]), "Its columns are: 'words', 'label'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_file_that_is_refused_is_told_why(read, name, content, cause):
    with pytest.raises(BadInputError, match=cause):
        read(content, name)


def test_a_csv_file_is_read_without_the_libraries_of_other_formats(tmp_path):
    (file := tmp_path / "data.csv").write_text("text\nhi\n")
    script = "import sys; from memesift.cli.app import main\ntry: main(sys.argv[1:])\nfinally: print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, "data", "check", file], text=True).split()
    assert {"memesift.inputs.formats", "openpyxl", "pyarrow"} & set(printed) == {"memesift.inputs.formats"}


def test_a_sheet_may_have_a_title_a_margin_and_empty_rows_and_its_rows_keep_their_numbers(read):
    header, first, second = ((None, *row) for row in TABLE)
    table = [("Text",), (), header, first, (None, " "), header, second, (), (None, "3", None, "hi")]
    assert read(xlsx(table), "data.xlsx") == [*CLEAN, "data.xlsx:9: The row has no label."]


def test_a_sheet_is_read_to_its_end_whatever_size_it_states(read):
    assert read(saved(workbook(TABLE), ('ref="A1:D3"', 'ref="A1"')), "data.xlsx") == CLEAN


@pytest.mark.parametrize(
    ("value", "form", "row_id", "text"),
    [
        (1234, "General", 1234, "1234"),
        (1234, "00000", "01234", "01234"),
        (1, "0%", "100%", "100%"),
        (2.5, "0.00", "2.50", "2.50"),
        (True, "General", "TRUE", "TRUE"),
        ("one_x000D_two", "@", "one\rtwo", "one\rtwo"),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it(read, value, form, row_id, text):
    book = workbook([("id", "text", "label"), (value, value, 1)])
    book.active["A2"].number_format = book.active["B2"].number_format = form
    assert read(saved(book), "data.xlsx") == [(row_id, None, text, True)]


def test_an_id_that_a_sheet_keeps_as_a_float_is_whole_or_is_pointed_out(read, caplog):
    book = workbook([("id", "text", "label"), (1234, "hi", 1), (1.23456789012345e18, "ho", 0)])
    rows = read(saved(book, ("<v>1234</v>", "<v>1234.0</v>")), "data.xlsx")
    assert (repr(rows[0][0]), "lost digits" in caplog.text) == ("1234", True)


@pytest.mark.parametrize(
    ("value", "form", "held"),
    [
        (date(2026, 3, 4), "d-mmm", "a date or a time"),
        (time(4, 20), "h:mm", "a date or a time"),
        (5, '"$"#,##0', "a number in the format"),
        ("#NAME?", "General", "the error #NAME?"),
        ("=hail", "General", "a formula that no spreadsheet has worked out"),
    ],
)
def test_a_text_that_a_sheet_has_converted_is_a_bad_row_but_other_columns_may_hold_anything(read, value, form, held):
    book = workbook([("note", "text", "label"), (None, value, 1), (value, "hi", 0)])
    book.active["B2"].number_format = book.active["A3"].number_format = form
    bad, good = read(saved(book), "data.xlsx")
    assert bad.startswith(f"data.xlsx:2: Cell B2 holds {held}")
    assert good == (3, None, "hi", False)


def test_a_formula_reads_as_its_result(read):
    book = workbook([HEADER, ("a", '="img/"&A2&".png"', '=""', "=1-1")])
    results = [
        ('"B2"><f>"img/"&amp;A2&amp;".png"</f><v />', '"B2" t="str"><f>"img/"&amp;A2&amp;".png"</f><v>img/a.png</v>'),
        ('"C2"><f>', '"C2" t="str"><f>'),
        ("1-1</f><v />", "1-1</f><v>0</v>"),
    ]
    assert read(saved(book, *results, ('fullCalcOnLoad="1"', "")), "data.xlsx") == [("a", "a", "", False)]
    # XlsxWriter gives every formula the result 0, and asks the spreadsheet to work them out.
    assert read(saved(book, *results), "data.xlsx") == ["data.xlsx:2: The row has no label."]


def test_the_one_sheet_of_memes_is_read_and_two_are_not_guessed_between(read):
    book = workbook(TABLE)
    book.create_sheet("Notes", 0).append(("text", "The words in the picture"))
    assert read(saved(book), "data.xlsx") == CLEAN
    book.create_sheet("Test").append(("img", "text"))
    with pytest.raises(BadInputError, match="several sheets: 'Sheet', 'Test'"):
        read(saved(book), "data.xlsx")
    book["Test"].sheet_state = "hidden"
    assert read(saved(book), "data.xlsx") == CLEAN


def test_parquet_columns_may_be_of_any_type(tmp_path):
    columns = {
        "id": pa.array([Decimal(7)]),
        "text": pa.array(["caf\u00e9".encode()]),
        "labels": pa.array([["very harmful", "society"]]),
        "split": pa.array(["dev"]).dictionary_encode(),
        "at": pa.array([1], pa.timestamp("ns")),
        "more": pa.array([{"day": date(2026, 3, 4), "file": b"\xff"}]),
    }
    (file := tmp_path / "data.parquet").write_bytes(arrow(pa.table(columns)))
    [row] = Rows(file, Layout(), labelled=True)
    assert (row.id, row.meme.text, row.violates, row.cells["split"]) == (7, "caf\u00e9", True, "dev")
    assert (row.cells["at"], row.cells["more"]) == (
        "1970-01-01 00:00:00.000000001",
        {"day": "2026-03-04", "file": None},
    )


def test_the_hugging_face_layout_has_its_pictures_inside_and_its_classes_by_name(read):
    pictures = [(memes.picture(1), "c.png"), (None, "b.png"), (b"", None), (memes.picture(1), None)]
    table = pa.table({"image": [{"bytes": data, "path": path} for data, path in pictures], "label": [0, 1, 0, -1]})
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["hateful", "not_hateful"]}}
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    assert read(arrow(table), "data.parquet") == [
        ("c.png", "c", "", True),
        ("b.png", "b", "", False),
        "data.parquet:3: The picture is an empty file.",
        "data.parquet:4: The row has no label.",
    ]


def test_a_picture_inside_a_file_can_be_put_out_of_memory_and_read_again(tmp_path):
    (file := tmp_path / "data.parquet").write_bytes(parquet([("img",), (memes.picture(1),), (memes.picture(2),)]))
    rows = [row.on_disk() for row in Rows(file, Layout(), labelled=False)]
    assert [(row.image, row.cells, row.read_image()) for row in rows] == [
        (None, {"img": None}, memes.picture(seed)) for seed in (1, 2)
    ]
