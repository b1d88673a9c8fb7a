from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.memes import decode_meme, make_meme
from memesift.matching.copy_codes import Probe, codes_of, near_pairs, parse_codes
from memesift.schema.submission import Submission
from tests.support.copies import OTHER_WORDS, WORDS, bordered, cropped, mirrored, original


def meme(image, text=""):
    return decode_meme(Submission(image=image, text=text))


def stored(memes):
    return parse_codes(b"".join(map(codes_of, memes)))


def test_altered_copies_rank_before_other_pictures_and_other_words():
    copies = [cropped(), mirrored(), bordered()]
    memes = [*(meme(image, WORDS) for image in copies), meme(original(), OTHER_WORDS)]
    memes += [meme(original(seed), WORDS) for seed in range(2, 8)]
    both, by_picture = Probe.of(meme(original(), WORDS)).rankings(stored(memes))
    assert (set(both[:3]), set(by_picture[:4])) == ({0, 1, 2}, {0, 1, 2, 3})
    [alone] = Probe.of_picture(memes[3].picture.signature).rankings(stored(memes))
    assert set(alone[:4]) == {0, 1, 2, 3}


@given(st.text(min_size=1))
def test_any_text_has_codes_by_which_it_is_found(text):
    wanted = make_meme(None, f"{text} is the word", "")
    assert near_pairs(stored([wanted]), stored([make_meme(None, OTHER_WORDS, ""), wanted]))[0] == (0, 1)
    assert len(codes_of(make_meme(None, text, ""))) == 32
