from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.pictures.frames import declared_pixels
from memesift.schema import limits
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission
from memesift.serving.wire import BATCH_BYTES, MESSAGE_BYTES, BatchRequest
from memesift.serving.worker import budget
from tests.support import memes


@given(st.lists(st.integers(0, 50)), st.integers(0, 100))
def test_as_many_are_taken_as_fit_and_never_none(costs, allowed):
    taken = budget.count_fitting(costs, allowed)
    assert min(len(costs), 1) <= taken <= len(costs)
    assert taken <= 1 or sum(costs[:taken]) <= allowed
    assert taken == len(costs) or sum(costs[: taken + 1]) > allowed


def test_work_grows_with_views_and_with_text():
    plain = memes.meme(1)
    assert budget.work(plain) == 2
    assert budget.work(replace(plain, picture=replace(plain.picture, view_count=8))) == 9
    assert budget.work(Meme(None, "x" * 1280, "")) == budget.work(Meme(None, "🙂" * 320, "")) == 10


@given(st.integers(0, len(memes.picture(1))))
def test_a_picture_states_its_pixels_or_none_wherever_it_is_cut(length):
    assert declared_pixels(memes.picture(1)[:length]) in ((96 * 80,) if length > 100 else (0, 96 * 80))


def test_the_largest_batch_fits_in_a_torchserve_request():
    escaped = "\x01"  # six bytes in JSON
    ids = dict.fromkeys(("ref", "sender"), escaped * limits.REF_CHARACTERS)
    item = Submission(image=bytes(BATCH_BYTES // limits.BATCH_ITEMS), text=escaped * limits.TEXT_CHARACTERS, **ids)
    assert len(BatchRequest(items=[item] * limits.BATCH_ITEMS).model_dump_json()) < MESSAGE_BYTES
    assert limits.PICTURE_BYTES <= BATCH_BYTES
