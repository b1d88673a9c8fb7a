"""Every command that reads a data file, on each format as people save it."""

import json

import pytest

from tests.support import memes
from tests.support.commands import run
from tests.support.datafiles import json_array, json_lines, parquet, saved, separated, workbook

TEXTS = ["none", "NA", "null", "caf\u00e9; storm", "warm, again", "hail"]
HEADER = ("id", "img", "text", "label")
CLEAN = [HEADER, *((f"0123{n}", f"img/{n}.png", text, n % 2) for n, text in enumerate(TEXTS))]
LABELS = ["not hateful", "1.0", "FALSE", "TRUE", "0.0", "Hateful"]
UNTIDY = [
    ("ID", "Image", " Text", "LABEL"),
    *((row[0], row[1].replace("/", "\\"), row[2], label) for row, label in zip(CLEAN[1:], LABELS, strict=True)),
]
TITLED = [("Memes of May",), (), *UNTIDY[:3], ("", "", "", ""), *UNTIDY[3:]]


def with_padded_numbers_for_ids(table):
    book = workbook(table)
    for cell in book.active["A"]:
        if str(cell.value).isdigit():
            cell.value, cell.number_format = int(cell.value), "00000"
    return saved(book)


FILES = {
    "excel.csv": b"sep=;\r\n" + separated(TITLED, ";").decode().encode("cp1252"),
    "unicode.txt": separated(TITLED, "\t").decode().encode("utf-16"),
    "array.json": json_array(UNTIDY).decode().encode("utf-8-sig"),
    "sheet.xlsx": with_padded_numbers_for_ids(TITLED),
    "paths.parquet": parquet(UNTIDY),
    "pictures.parquet": parquet([HEADER, *((row[0], memes.picture(n), *row[2:]) for n, row in enumerate(CLEAN[1:]))]),
}
every_file = pytest.mark.parametrize("name", FILES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    (folder / "img").mkdir()
    pictures = {f"img/{n}.png": memes.picture(n) for n in range(len(TEXTS))}
    for name, content in (FILES | pictures | {"clean.jsonl": json_lines(CLEAN)}).items():
        (folder / name).write_bytes(content)
    return folder


def as_written(examples):
    return [(each.meme.picture.digest, each.meme.text_as_sent, each.violates) for each in examples]


WRITTEN = [(memes.meme(n).picture.digest, text, bool(n % 2)) for n, text in enumerate(TEXTS)]


@pytest.mark.usefixtures("weak")
def test_score_and_evaluate_give_the_clean_files_result(folder, tmp_path):
    def results(name):
        run("score", "--input", folder / name, "--output", tmp_path / "out.jsonl").ok()
        verdicts = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
        return verdicts, run("evaluate", folder / name, "--json").json()

    verdicts, figures = clean = results("clean.jsonl")
    assert ([each["id"] for each in verdicts], figures["n"]) == ([row[0] for row in CLEAN[1:]], 6)
    assert not any(each["warnings"] for each in verdicts)  # `no_text`, had `none` been taken for a missing value
    assert {name: results(name) for name in FILES} == dict.fromkeys(FILES, clean)


def test_train_learns_the_same_memes_from_each(weak, towers, folder, tmp_path):
    (recipe := tmp_path / "tiny.yaml").write_text(f"towers: {{name: {towers}}}")
    files = ["--train", *(folder / name for name in FILES), "--val", folder / "sheet.xlsx"]
    version = run("train", *files, "--recipe", recipe, "--json").json()["version"]
    assert as_written(weak.versions.examples(version)) == WRITTEN * (len(FILES) + 1)


def test_check_finds_the_same_memes_with_the_same_labels_in_each(folder):
    found = run("data", "check", folder / "clean.jsonl", *(folder / name for name in FILES), "--json").json()
    assert (found["bad_rows"], found["conflicting_labels"], found["repeated_rows"]) == ([], [], 6 * len(FILES))
    ids = [{place["id"] for place in group} for group in found["copies_across_splits"]]
    assert ids == [{row[0]} for row in CLEAN[1:]]


@every_file
def test_import_stores_the_clean_files_labels(home, folder, name, caplog):
    run("data", "import", folder / name).ok()
    assert (sorted(as_written(home.labels.examples()[0])), "both ways" in caplog.text) == (sorted(WRITTEN), False)


def test_queue_finds_nothing_new_in_any(folder):
    assert run("data", "queue", folder / "pictures.parquet", "--json").json()["queued"] == 6
    assert {run("data", "queue", folder / name, "--json").json()["known"] for name in FILES} == {6}


def test_retrain_keeps_the_pictures_that_it_takes_from_a_pool(trained, folder, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "6")
    run("retrain", "--pool", folder / "pictures.parquet").ok()
    taken = [each.meme for each in trained.versions.examples("2") if each.source == "pool"]
    assert taken
    assert all(trained.memes.has_picture_stored(meme) for meme in taken)
    assert {(meme.picture.digest, meme.text_as_sent) for meme in taken} <= {each[:2] for each in WRITTEN}


def test_import_warns_of_a_meme_that_is_labelled_both_ways(home, tmp_path, caplog):
    (file := tmp_path / "labels.csv").write_text("text,label\nhail,1\nwarm,0\nwarm,0\nHAIL,0\n")
    run("data", "import", file).ok()
    assert "labels both ways: 1." in caplog.text
    assert [each.violates for each in home.labels.examples()[0]] == [False, False]


GOOD = [(text, n % 2) for n, text in enumerate(TEXTS)]
BROKEN = [("text", "label"), *GOOD[:2], ("", 1), *GOOD[2:], ("", 0)]


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.csv", separated(BROKEN).replace(b"\n,1", b'\n"open,1').replace(b"\n,0", b"\none,two,0"), [4, 9]),
        ("a.jsonl", json_lines(BROKEN).replace(b'""', b""), [3, 8]),
        ("a.json", json_array(BROKEN), [3, 8]),
        ("a.xlsx", saved(workbook([("May",), *BROKEN])), [5, 10]),
        ("a.parquet", parquet(BROKEN), [3, 8]),
    ],
    ids=["csv", "jsonl", "json", "xlsx", "parquet"],
)
def test_broken_rows_are_counted_and_listed_and_stop_training(weak, towers, tmp_path, caplog, name, content, lines):
    (file := tmp_path / name).write_bytes(content)
    (recipe := tmp_path / "tiny.yaml").write_text(f"towers: {{name: {towers}}}")

    def listing(*command):
        caplog.clear()
        ran = run(*command, "--json")
        assert sorted({line for line in range(12) if f"{file}:{line}: " in caplog.text}) == lines
        return ran

    train = ("train", "--train", file, "--val", file, "--recipe", recipe)
    for command in (train, ("data", "import", file)):
        refused = listing(*command)
        assert (refused.code, "2 of the 8 rows" in refused.stderr) == (1, True)
    assert (weak.labels.examples()[0], weak.versions.get().version) == ([], "1")
    assert listing("data", "import", file, "--skip-bad-rows").json() == {"imported": 6, "hateful": 3, "skipped": 2}
    assert listing("evaluate", file).json()["skipped"] == 2
    assert listing("data", "queue", file).json()["skipped"] == 2
    assert listing("score", "--input", file, "--output", tmp_path / "out.csv").json()["errors"] == 2
    assert [each["line"] for each in run("data", "check", file, "--json").json()["bad_rows"]] == lines
