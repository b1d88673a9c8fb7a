import json

from tests.support import memes
from tests.support.commands import run
from tests.support.traffic import recompressed


def append(path, *rows):
    path.write_text(path.read_text() + "".join(json.dumps(row) + "\n" for row in rows))


def lines(groups):
    return [[(place["file"].rpartition("/")[2], place["line"]) for place in group] for group in groups]


def test_every_kind_of_fault_is_found_by_its_line(tmp_path):
    train, val = memes.write_set(tmp_path / "train.jsonl", range(8)), memes.write_set(tmp_path / "val.jsonl", [20, 21])
    (tmp_path / "copy.jpg").write_bytes(recompressed(1))
    append(train, {"img": "gone.png", "label": 0}, {"text": "hail", "label": "maybe"})
    append(val, {"img": "copy.jpg", "text": memes.caption(1).upper(), "label": 0})
    append(val, {"img": "img/00002.png", "text": "another caption, another label", "label": 1})

    found = run("data", "check", val, train, "--json").json()
    assert [(each["memes"], each["hateful"]) for each in found["splits"]] == [(4, 2), (8, 4)]
    assert lines([found["missing_pictures"], found["bad_rows"]]) == [[("train.jsonl", 9)], [("train.jsonl", 10)]]
    same_meme, same_picture = [("val.jsonl", 3), ("train.jsonl", 2)], [("val.jsonl", 4), ("train.jsonl", 3)]
    assert lines(found["copies_across_splits"]) == [same_meme, same_picture]
    assert lines(found["conflicting_labels"]) == [same_meme]
    assert found["leaks"] == [{"split": str(val), "other": str(train), "copies": 2, "same_memes": 1}]

    strict = run("data", "check", train, val, "--strict")
    assert strict.code == 1
    assert f"{train}:9: The picture 'gone.png'" in strict.stdout
    assert f"{train}:2 hateful, {val}:3 not hateful" in strict.stdout


def test_a_column_parts_one_file_into_splits(tmp_path):
    (file := tmp_path / "all.csv").write_text(
        "text,label,Split,fold\na,1,train,\x1b[2J\nb,0, \uff34rain,2\nA,1,dev,2\n"
    )
    found = run("data", "check", file, "--json").json()
    assert [(each["split"], each["memes"]) for each in found["splits"]] == [("train", 2), ("dev", 1)]
    assert (lines(found["copies_across_splits"]), found["repeated_rows"]) == ([[("all.csv", 2), ("all.csv", 4)]], 1)
    by_fold = run("data", "check", file, "--split", "fold").ok()
    assert ("Training needs both classes" in by_fold, "\x1b" in by_fold) == (True, False)
    assert "Its columns are" in run("data", "check", file, "--split", "part").stderr


def test_unlabelled_files_are_clean_and_need_no_home(data, tmp_path):
    (blank := tmp_path / "blank.csv").write_text("text,label\na,\nb,\n")
    found = run("data", "check", data / "pool.jsonl", blank, blank, "--strict", "--json").json()
    assert [(each["unlabelled"], each["text_only"]) for each in found["splits"]] == [(6, 0), (2, 2)]
    assert not (tmp_path / "home").exists()


def test_a_file_with_no_usable_row_fails_and_its_list_is_cut_short(tmp_path):
    (file := tmp_path / "data.csv").write_text("img,label\n" + "gone.png,1\n" * 25)
    ran = run("data", "check", file)
    assert (ran.code, "Missing pictures: 25" in ran.stdout, "5 more" in ran.stdout) == (1, True, True)
