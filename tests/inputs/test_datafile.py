import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.schema.errors import BadInputError
from tests.support import memes

shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def test_the_hateful_memes_layout(read):
    lines = '{"id": 1234, "img": "img/a.png", "label": 0, "text": "none"}\n'
    lines += '{"id": "01235", "img": "img\\/a.png", "label": 1, "text": ""}\n'
    assert read(lines, "train.jsonl") == [(1234, "a", "none", False), ("01235", "a", "", True)]
    assert read('{"id": 1, "img": "img/a.png", "text": "x"}', "test.jsonl", labelled=False) == [(1, "a", "x", None)]


def test_the_harmeme_layout(read):
    grades = [["not harmful"], ["somewhat harmful", "individual"], ["very harmful", "society"]]
    lines = "\n".join(json.dumps({"id": "m", "image": "b.png", "labels": each, "text": "a\nb"}) for each in grades)
    assert read(lines, "train.jsonl") == [("m", "b", "a\nb", violates) for violates in (False, True, True)]


def test_the_multioff_layout(read):
    table = 'image_name,sentence,label\r\nb.png,"one , two",Non-offensiv\r\nb.png,NA,offensive\r\n'
    assert read(table) == [("b.png", "b", "one , two", False), ("b.png", "b", "NA", True)]


def test_the_memotion_layout_has_no_label_for_hate(read):
    table = ",image_name,text_ocr,text_corrected,offensive\n8,a.png,c4t,cat,slight\n9,a.png,,,not_offensive\n"
    assert read(table, labelled=False) == [("a.png", "a", "cat", None), ("a.png", "a", "", None)]
    with pytest.raises(BadInputError, match="no column 'label'"):
        read(table)


def test_a_bare_carriage_return_stays_inside_its_text(read):
    assert read("text,label\none\rtwo,1\n") == [(2, None, "one two", True)]


CLEAN = "id,img,text,label\n01,img/a.png,caf\u00e9 time,1\n02,img/a.png,null,0\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.replace(",", separator) for separator in "\t;|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,\n", ",,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        f"Memes, as of May\n\n{CLEAN}",
        f"Text\n\n{CLEAN}",
        f"[Draft] Memes\n{CLEAN}",
        f"sep=;\n{CLEAN.replace(',', ';')}",
        ",,,\n" * 60 + CLEAN,
        CLEAN.replace("\n02", "\n\ufeffid,img,text,label\n02"),
        CLEAN.replace("null", '"null"').replace(",", ", "),
        CLEAN.replace("id,img,text,label", " ID ,Image Name,TEXT,Label"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace(",1\n", ",1.0\n").replace(",0\n", ", FALSE\n"),
        CLEAN.replace(",1\n", ",1E+00\n").replace(",0\n", ',"0,0"\n'),
        CLEAN.replace(",1\n", ",Hateful\n").replace(",0\n", ",not-hateful\n"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, saved):
    assert read(saved) == [("01", "a", "caf\u00e9 time", True), ("02", "a", "null", False)]


@pytest.mark.parametrize("text", ["\u20ac\u00df", "\u00bd\u00b0\u00b0", "\U0001f602\u2122"])
def test_valid_utf8_is_never_taken_for_another_encoding(read, text):
    assert read(f"text,label\n{text},1\n") == [(2, None, text, True)]


def test_another_encoding_than_utf_is_pointed_out(read, caplog):
    read(CLEAN.encode("cp1252"))
    assert "read as windows-1252" in caplog.text


@pytest.mark.parametrize("texts", [['"when you', "second", 'he is 6 ft 2"'], ['"hi" she said', '"never closed', "x"]])
def test_quotes_in_a_tsv_that_does_not_quote_are_text(read, texts):
    table = "".join(f"{number}\t{text}\t1\n" for number, text in enumerate(texts))
    assert [row[2] for row in read(f"id\ttext\tlabel\n{table}")] == texts


def test_a_nul_in_a_text_is_replaced(read):
    assert read("text,label\nhi\0,1\n") == [(2, None, "hi\ufffd", True)]


@pytest.mark.parametrize("label", ["NaN", "n/a", " ", "<NA>", "#N/A", "#REF!", "#DIV/0!"])
def test_a_missing_label_is_not_taken_for_the_other_class(read, label):
    assert read(f"text,label\nhi,{label}\n", positive=("remove",)) == ["data.csv:2: The row has no label."]


def test_every_bad_row_is_reported_with_its_file_and_line(read, tmp_path):
    table = (
        'img,text,label\nimg/a.png,"two\nlines",1\ngone.png,x,1\n,x,maybe\n,x,-1\n,x,\n,,1\n,one,two,1\n'
        ',"stray,1\ndata.csv,x,0\n,fine,0\n'
    )
    first, *bad, last = read(table)
    assert (first[2], last[2]) == ("two\nlines", "fine")
    causes = [
        "'gone.png' is not in",
        "'maybe'",
        "'-1'",
        "no label",
        "a text or both",
        "4 cells",
        "quotes",
        "not a picture",
    ]
    for line, (report, cause) in enumerate(zip(bad, causes, strict=True), 4):
        assert report.startswith(f"data.csv:{line}: ")
        assert cause in report


def test_a_broken_json_line_spoils_no_other(read):
    rows = read('{"text": "a\u2028b"}\n\n{"text": \n[1]\n{"text": ["x"]}\n{"text": 7}', "data.jsonl", labelled=False)
    assert [row[2] if isinstance(row, tuple) else row[:12] for row in rows] == [
        "a\u2028b",
        *(f"data.jsonl:{line}" for line in (3, 4, 5)),
        "7",
    ]


def test_a_url_is_never_fetched_but_its_picture_is_found_by_name(read, tmp_path):
    table = "img,label\nhttps://memes.example/b.png,1\n"
    assert "never fetches" in read(table)[0]
    assert read(table, images=tmp_path / "images")[0][1] == "b"


def test_ids_that_a_spreadsheet_has_rounded_are_pointed_out(read, caplog):
    read("id,text,label\n1234567890123456789,hi,1\n1e5,ho,0\n")
    assert not caplog.text
    assert read("id,text,label\n1.23457E+18,hi,1\n") == [("1.23457E+18", None, "hi", True)]
    assert "lost digits" in caplog.text


def test_flags_settle_unusual_names(read, tmp_path):
    table = "pic,words,verdict\nelsewhere/b.png,hi,remove\nb.png,ho,keep\n"
    columns = {"img": "pic", "text": "Words", "label": "verdict"}
    rows = read(table, columns=columns, positive=("Remove",), images=tmp_path / "images")
    assert [row[1:] for row in rows] == [("b", "hi", True), ("b", "ho", False)]


def test_a_column_that_may_be_the_text_is_pointed_out(read, caplog):
    read("img,words,label\nimg/a.png,hi,1\n")
    assert "--column text=NAME" in caplog.text


@pytest.mark.parametrize(
    ("content", "layout", "cause"),
    [
        ("", {}, "is empty"),
        ("text,label\n", {}, "no rows"),
        ("a,b\n1,2\n", {}, "no header"),
        ("text,Text,label\na,b,1\n", {}, "more than one column"),
        ("img,text,label\na,b,1\n", {"columns": {"text": "words"}}, "no column 'words'"),
        ("text,label\na,1\nb,0\n", {"positive": ("remove",)}, "--positive matches no label"),
        (memes.picture(1), {}, "not a text file"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, layout, cause):
    with pytest.raises(BadInputError, match=cause):
        read(content, **layout)


@shares_a_folder
@given(st.lists(st.text("a1,;{} ", min_size=1), max_size=8))
def test_no_line_is_dropped_in_silence(read, lines):
    rows = read("\n".join(["text,label", "first,1", *lines]))
    assert len(rows) == 1 + sum(bool(line.strip(", ")) for line in lines)


@pytest.mark.parametrize(
    ("rows", "columns", "read"),
    [
        ([{"caption": "a"}], {}, [("a", "")]),
        ([{"caption": "a"}], {"caption": "caption"}, [("", "a")]),
        ([{"ocr": "a", "Caption": "b"}, {"Caption": "c"}], {}, [("a", "b"), ("", "c")]),
        ([{"text": "a", "caption": "b"}], {"text": "caption"}, [("b", "")]),
        ([{"caption": "a", "title": "b"}], {"caption": "title"}, [("a", "b")]),
    ],
)
def test_a_caption_column_is_the_text_only_in_a_file_with_no_other(tmp_path, rows, columns, read):
    (path := tmp_path / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert [(row.meme.text, row.meme.caption) for row in Rows(path, Layout(columns=columns), labelled=False)] == read
