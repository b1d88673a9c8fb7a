import os
import tracemalloc
from pathlib import Path
from unittest import mock

import pytest

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.places import RemoteError, RemotePath, parse_place
from memesift.inputs.remote import filesystem
from tests.support import memes
from tests.support.datafiles import WRITERS


def test_pictures_are_found_on_s3_as_in_a_folder_and_an_outage_is_no_bad_row(bucket):
    (files, root), picture = filesystem(bucket), memes.picture(1)
    good = ["img/a b+#?.png", "a b+#?.png", "../other/b.png", f"{bucket}/set/img/a b+#?.png"]
    bad = ["gone.png", "img", "..", "x" * 2000, "s3://elsewhere/b.png", "empty.png"]
    table = WRITERS["data.csv"]([("img",), *zip(good + bad)])
    files.pipe({f"{root}/set/in.csv": table, f"{root}/set/empty.png": b""})
    files.pipe({f"{root}/set/img/a b+#?.png": picture, f"{root}/other/b.png": picture})
    rows = Rows(parse_place(f"{bucket}/set/in.csv"), Layout(), labelled=False)
    found = [row.error.code if isinstance(row, BadRow) else row.image for row in rows]
    assert found == [picture] * 4 + ["missing_picture"] * 5 + ["bad_picture"]
    elsewhere = Rows(rows.path, Layout(parse_place(f"{bucket}/other")), labelled=False)
    assert [row.line for row in elsewhere if not isinstance(row, BadRow)] == [4, 10]
    with mock.patch.object(files, "cat_file", side_effect=TimeoutError), pytest.raises(RemoteError, match="reached"):
        list(rows)


def test_a_picture_s_name_cannot_lead_to_another_bucket():
    assert RemotePath("ours", "img") / "../../../theirs/a.png" == RemotePath("ours", "theirs/a.png")


def test_a_pipe_is_read_like_a_file():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write("text\nhi\n")
    with os.fdopen(reading):
        [row] = Rows(Path(f"/dev/fd/{reading}"), Layout(), labelled=False)
    assert row.meme.text == "hi"


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.jsonl"])
def test_a_text_file_is_never_whole_in_memory(tmp_path, name):
    (file := tmp_path / name).write_bytes(WRITERS[name]([("id", "text"), *((n, "cat " * 500) for n in range(2500))]))
    tracemalloc.start()
    try:
        rows = Rows(file, Layout(), labelled=False)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(rows), peak < file.stat().st_size / 5) == (2500, True)
