"""A folder of pictures in the place of a data file."""

import os

import pytest

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from memesift.schema.errors import BadInputError
from tests.support import memes, videos

PICTURE = memes.picture(1)


@pytest.fixture
def folder_of(tmp_path):
    """Makes a folder, and gives each row as (id, hateful), or as what is wrong with it."""

    def read(*pictures, others=None, labelled=True, **layout):
        for name, content in (dict.fromkeys(pictures, PICTURE) | (others or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return [
            str(row).removeprefix(f"{tmp_path}/") if isinstance(row, BadRow) else (row.id, row.violates)
            for row in Rows(tmp_path, Layout(**layout), labelled=labelled)
        ]

    return read


def test_every_picture_is_a_row_in_the_order_of_its_path(folder_of, tmp_path):
    names = [" spaced .png", "007", "A.JPG", "b/c/d.png", "b\\e.png", "caf\u00e9.png", "z.download"]
    litter = {".DS_Store": b"\0", "Thumbs.db": b"\0", "notes.txt": b"notes", "LICENSE": b"words"}
    hidden = ["._A.JPG", ".thumbnails/a.png", "__MACOSX/b/a.png"]
    os.mkfifo(tmp_path / "pipe")
    assert folder_of(*reversed(names), *hidden, others=litter, labelled=False) == [(name, None) for name in names]


def test_a_name_that_is_not_utf8_is_read(folder_of):
    [(name, _)] = folder_of(os.fsdecode(b"caf\xe9.png"), labelled=False)
    assert name.encode().startswith(b"caf")


def test_links_are_followed_but_not_in_a_circle(folder_of, tmp_path):
    for link, target in {"b": "a", "again": ".", "gone.png": "nowhere"}.items():
        (tmp_path / link).symlink_to(target)
    rows = folder_of("a/1.png", labelled=False)
    assert rows == [("a/1.png", None), ("b/1.png", None), "gone.png: The picture has gone, or is a link to nothing."]


def test_what_is_named_as_a_picture_or_a_video_and_cannot_be_scored_is_a_bad_row(folder_of):
    empty, video = folder_of(others={"a.png": b"", "b.mp4": b"\0\0\0\x18ftypmp42"}, labelled=False)
    assert (empty, video[:27]) == ("a.png: The picture is an empty file.", "b.mp4: The video is damaged")


def test_a_video_is_a_row_with_or_without_a_suffix(folder_of):
    rows = folder_of(others={"hateful/a.MOV": videos.clip(1), "harmless/download": videos.clip(2)})
    assert rows == [("harmless/download", False), ("hateful/a.MOV", True)]


@pytest.mark.parametrize(
    ("hateful", "harmless", "layout"),
    [
        ("hateful/a.png", "not_hateful/a.png", {}),
        ("Hateful/2024/00/a.png", "Non-Hateful/2024/01/a.png", {}),
        ("0/hate/a.png", "1/benign/a.png", {}),
        ("hate/hateful/a.png", "hate/not_hateful/a.png", {}),
        ("no/hateful/a.png", "en/other/a.png", {"positive": ("hateful",)}),
        ("train/1/a.png", "train/0/a.png", {}),
        ("train/remove/a.png", "train/keep/a.png", {"positive": ("remove",)}),
        ("hateful/a.png", "not_hateful/a.png", {"columns": {"text": "words", "label": "verdict"}}),
    ],
)
def test_class_folders_give_labels(folder_of, hateful, harmless, layout):
    assert dict(folder_of(hateful, harmless, **layout)) == {hateful: True, harmless: False}


def test_one_class_inside_the_other_is_refused(folder_of):
    with pytest.raises(BadInputError, match="inside a folder that is named for the other"):
        folder_of("hate/not_hateful/a.png")


def test_a_picture_outside_the_class_folders_is_a_bad_row(folder_of):
    loose, hateful, unsure = folder_of("a.png", "hateful/a.png", "unsure/a.png")
    assert (loose, hateful) == (
        "a.png: The picture is in no class folder, so it has no label.",
        ("hateful/a.png", True),
    )
    assert unsure.startswith("unsure/a.png: The label 'unsure' is not known.")


@pytest.mark.parametrize("names", [["a.png"], ["2024/01/a.png"], ["0/a.png", "1/a.png", "2/a.png"], ["keep/a.png"]])
def test_other_folders_give_no_labels(folder_of, names):
    assert folder_of(*names, labelled=None) == [(name, None) for name in names]
    with pytest.raises(BadInputError, match="has no class folders"):
        folder_of(*names)


def test_a_positive_that_names_no_folder_is_refused(folder_of):
    with pytest.raises(BadInputError, match="--positive matches no label"):
        folder_of("hateful/a.png", "not_hateful/a.png", positive=("remove",))


def test_a_folder_with_no_picture_is_refused(folder_of):
    with pytest.raises(BadInputError, match="no picture in the folder"):
        folder_of(others={"train.jsonl": b"{}"})
