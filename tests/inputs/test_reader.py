import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont, ImageOps

from memesift.inputs import reader as reader_module
from memesift.inputs.reader import Reader, Reading
from memesift.inputs.reader.layout import join_lines
from memesift.inputs.reader.legibility import is_unreadable
from memesift.inputs.reader.lines import Box, Line
from memesift.inputs.reader.recogniser import decode
from tests.support import memes

FONT = font_manager.findfont("DejaVu Sans:bold")  # Matplotlib brings it.
TOP, BOTTOM = "WHEN THE CAT SEES", "A SUNNY PICNIC"


@pytest.fixture(scope="module")
def reader():
    return Reader()


def meme(top, bottom=""):
    image = memes.drawing(1, (480, 320))
    for text, y in ((top, 36), (bottom, 284)):
        font = ImageFont.truetype(FONT, 30)
        ImageDraw.Draw(image).text((240, y), text, "white", font, "mm", stroke_width=2, stroke_fill="black")
    return image


def page(size, letter_size, *columns):
    image = Image.new("RGB", size, "white")
    for at, text in enumerate(columns):
        position = (20 + at * size[0] // len(columns), 20)
        ImageDraw.Draw(image).multiline_text(position, text, "black", ImageFont.truetype(FONT, letter_size))
    return image


def line(text, left=0, top=0, length=200, confidence=0.99):
    return Line(Box((left, top), (left + length, top), (left + length, top + 20), (left, top + 20)), text, confidence)


@pytest.mark.parametrize(("top", "bottom"), [(TOP, BOTTOM), ("Déjà un gâteau", "für müde Bären")])
def test_a_meme_is_read_from_top_to_bottom(reader, top, bottom):
    assert reader.read(meme(top, bottom)) == Reading(f"{top} {bottom}", False)


@pytest.mark.parametrize("degrees", [15, 90, 180, 270])
def test_a_turned_meme_reads_the_same(reader, degrees):
    turned = meme(TOP, BOTTOM).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    assert reader.read(turned) == Reading(f"{TOP} {BOTTOM}", False)


def test_a_large_grey_picture_is_read(reader):
    assert reader.read(meme(TOP, BOTTOM).convert("L").resize((3000, 2000))) == Reading(f"{TOP} {BOTTOM}", False)


def test_two_panels_are_read_one_after_the_other(reader):
    panels = page((600, 200), 28, "what we\nplanned", "what really\nhappened")
    assert reader.read(panels).text == "what we planned what really happened"


@pytest.mark.parametrize(("size", "rows"), [((1200, 1200), 1), ((600, 5000), 8)])
def test_fine_print_in_a_large_picture_is_read(reader, size, rows):
    sentence = "the dog sees a warm picnic"
    assert reader.read(page(size, 16, "\n".join([sentence] * rows))) == Reading(" ".join([sentence] * rows), False)


@pytest.mark.parametrize("size", [(480, 320), (1, 1), (1, 5000), (5000, 1)])
def test_a_picture_without_words_gives_no_text(reader, size):
    assert reader.read(memes.drawing(2, (480, 320)).resize(size)) == Reading("", False)


@pytest.mark.parametrize(
    "text",
    ["Мой кот спит весь день", "ХОРОШАЯ ПОГОДА", "الطقس جميل اليوم هنا", "מזג האוויר יפה היום", "ΚΑΛΗΜΕΡΑ ΦΙΛΟΙ"],
)
def test_a_script_that_the_recogniser_lacks_is_unreadable(reader, text):
    assert reader.read(meme(text)).unreadable


def test_a_readable_line_does_not_hide_an_unreadable_one(reader):
    assert reader.read(meme(TOP, "Мой кот спит весь день")) == Reading(TOP, True)


def test_mirrored_writing_is_unreadable(reader):
    assert reader.read(ImageOps.mirror(meme("jolly green frogs", "enjoy garden parties"))).unreadable


def test_past_the_limit_the_tallest_line_is_read_and_the_rest_is_unreadable(reader, monkeypatch):
    monkeypatch.setattr(reader_module, "_MAX_LENGTH", 12)
    image = page((480, 320), 16, "\n".join(["the dog sees a warm picnic again today"] * 5))
    ImageDraw.Draw(image).text((20, 240), "SUNNY", "black", ImageFont.truetype(FONT, 48))
    assert reader.read(image) == Reading("SUNNY", True)


def test_threads_read_what_one_thread_reads():
    texts, reader = ["THE CAT", "A WARM MONDAY", "ME AGAIN"], Reader(gpu=True)  # It needs no GPU.
    with ThreadPoolExecutor(3) as threads:
        assert [reading.text for reading in threads.map(reader.read, map(meme, texts))] == texts


def test_the_runtime_loads_at_the_first_read_and_keeps_no_telemetry(tmp_path):
    code = """
import sys
from PIL import Image
from memesift.inputs.reader import Reader
reader = Reader()
print(reader.identity, {"cv2", "onnxruntime"} & {*sys.modules})
reader.read(Image.new("RGB", (32, 32)))
"""
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert printed == f"{Reader().identity} set()\n"
    assert not list(tmp_path.iterdir())  # Telemetry keeps a device identifier and its events under ~/.cache.


@pytest.mark.parametrize(
    ("text", "unreadable"),
    [
        ("B MOMEHTA CTE HA KOTO", True),
        ("không dò tìm các tên thay cho chúng tôi", True),
        ("HAHAHAHAHAHAHAHA", False),
        ("TAKE ME TO THE BEACH PLEASE", False),
    ],
)
def test_a_confident_reading_of_a_partly_known_alphabet_is_unreadable(text, unreadable):
    assert is_unreadable([line(text)], text, 400 * 400) == unreadable


def test_an_illegible_watermark_is_not_prominent():
    assert not is_unreadable([line("", length=60, confidence=0)], "", 400 * 400)


def test_a_doubtful_space_is_kept_and_a_repeated_step_is_one_letter():
    steps = np.array([[0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 1, 0], [0.9, 0, 0.1], [0, 1, 0]])
    assert decode(steps, ["", "a", " "]) == ("aa a", 1.0)


def test_chinese_lines_are_joined_without_a_space():
    assert join_lines([line("今天天气"), line("很好 ok", top=20)]) == "今天天气很好 ok"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.permutations(range(6)), st.integers(16, 40))
def test_the_order_of_lines_depends_only_on_their_places(order, pitch):
    lines = [line(str(at), left=300 * (at // 3), top=pitch * (at % 3)) for at in order]
    assert join_lines(lines) == "0 1 2 3 4 5"
