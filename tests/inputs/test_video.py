"""Videos as phones and editors make them, and files that are damaged, too large or not what they say."""

import socket
import struct
import sys
from fractions import Fraction
from io import BytesIO

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from memesift.inputs import pictures
from memesift.inputs.pictures import decode_picture, read_again, render_for_viewer, video
from memesift.inputs.pictures.formats import video_demuxer
from memesift.inputs.pictures.survey import survey
from memesift.matching.copy_rules import match_picture
from memesift.matching.hash_index import look_alike
from memesift.schema import limits
from memesift.schema.errors import BadPictureError, MemesiftError, TooLargeError
from tests.support import memes
from tests.support.videos import RATE, SIZE, encoded, shots, with_words

FRAMES = shots(1, 2, 3)
MP4, STREAMED_MP4 = encoded(FRAMES), encoded(FRAMES, movflags="frag_every_frame+empty_moov")
WEBM = encoded(FRAMES, "webm", "libvpx")
FIRST = FRAMES[0]
BLACK = [Image.new("RGB", SIZE)] * RATE


@pytest.fixture(autouse=True)
def _no_file_is_remembered():
    pictures._surveys_of_files.clear()
    pictures._video_sheet.cache_clear()


def views_of(picture):
    return [view.pixels() for view in picture.views()]


def assert_shows(data, expected):
    views = views_of(decode_picture(data))
    assert [each.size for each in views] == [each.size for each in expected]
    for view, image in zip(views, expected, strict=True):
        assert np.abs(np.asarray(view, int) - np.asarray(image)).mean() < 10


def patched(data, box, offset, *numbers):
    """Overwrites 32-bit numbers, `offset` bytes after the name of a box."""
    at = data.rindex(box) + offset
    return data[:at] + struct.pack(f">{len(numbers)}I", *numbers) + data[at + 4 * len(numbers) :]


def remuxed(data, container, change=list):
    file = BytesIO()
    with av.open(BytesIO(data)) as source, av.open(file, "w", container) as output:
        track = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in change([each for each in source.demux() if each.size]):
            packet.stream = track
            output.mux(packet)
    return file.getvalue()


def sound(output, seconds):
    track = output.add_stream("aac", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    output.mux([*track.encode(frame), *track.encode()])


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mp4", "libx264", "yuvj420p"),
        ("mp4", "mpeg4", "yuv420p"),
        ("mov", "libx265", "yuv420p10le"),
        ("webm", "libvpx", "yuv420p"),
        ("webm", "libvpx-vp9", "yuv420p"),
        ("webm", "libsvtav1", "yuv420p"),
        ("matroska", "libx264", "yuv420p"),
    ],
)
def test_each_shot_is_a_view(container, codec, pixels):
    data = encoded(FRAMES, container, codec, pixels=pixels)
    assert_shows(data, FRAMES[::RATE])
    assert (decode_picture(data).cut_off, decode_picture(data).partly_scored) == (False, False)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_video_is_turned_as_a_player_turns_it(degrees, mirrored):
    data = encoded([FIRST], "mov", adjust=lambda _, track: track.set_display_rotation(degrees, hflip=mirrored))
    turned = FIRST.rotate(degrees, expand=True)
    assert_shows(data, [turned.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else turned])


def test_pixels_that_are_not_square_are_stretched():
    narrow = [FIRST.resize((160, 180))]
    data = encoded(narrow, adjust=lambda _, track: setattr(track.codec_context, "sample_aspect_ratio", Fraction(2)))
    assert_shows(data, [FIRST])


@pytest.mark.parametrize("size", [(161, 91), (1, 1), (2, 700)])
def test_any_size_is_a_video(size):
    image = Image.new("RGB", size, "orange")
    assert_shows(encoded([image] * 3, "webm", "libvpx"), [image])


def test_a_colour_matrix_that_ffmpeg_does_not_convert_is_no_reason_to_refuse():
    data = encoded([FIRST], adjust=lambda _, track: setattr(track.codec_context, "colorspace", 10))
    assert decode_picture(data).pixels().size == SIZE


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_words_that_are_only_in_the_alpha_channel_are_seen_on_both_backgrounds(codec):
    clear = Image.new("RGBA", SIZE)
    written = clear.copy()
    written.putalpha(with_words(Image.new("L", SIZE), "hail again", 30))
    data = encoded([clear] * 8 + [written] * 8 + [clear] * 8, "webm", codec, pixels="yuva420p")
    on_white, on_black = (np.asarray(each) for each in views_of(decode_picture(data))[-2:])
    assert (on_white.min() < 30, on_white.mean() > 240, on_black.max() < 30) == (True, True, True)


def test_one_frame_that_stays_for_a_second_is_seen_when_the_frame_rate_varies():
    card = with_words(FIRST, "hail again")
    data = encoded([FIRST] * 4 + [card] + [FIRST] * 3, times=[0, 16, 32, 5100, 5116, 6116, 6132, 9000])
    assert any(5.116 <= view.frame / limits.VIDEO_SAMPLES_PER_SECOND < 6.116 for view in survey(data, True)[0].views)


def test_sound_is_ignored_even_if_it_outlasts_the_frames():
    picture = decode_picture(encoded(FRAMES, adjust=lambda output, _: sound(output, 5)))
    assert (picture.digest, picture.cut_off) == (decode_picture(MP4).digest, False)


def test_the_same_frames_are_the_same_picture_in_any_container_and_no_others_are():
    assert len({decode_picture(each).digest for each in (MP4, remuxed(MP4, "mov"), remuxed(MP4, "matroska"))}) == 1
    flash = encoded([*FRAMES[:3], FRAMES[-1], *FRAMES[4:]])  # between two samples
    turned = encoded(FRAMES, adjust=lambda _, track: track.set_display_rotation(180))
    assert len({decode_picture(each).digest for each in (MP4, flash, turned)}) == 3


def match(*videos):
    """Says how a quarantine of the first video would treat the second. Each frame is shown for a second."""
    ours, theirs = (decode_picture(encoded(each, rate=1)) for each in videos)
    is_tight = look_alike(ours.fingerprint, theirs.fingerprint)
    return "certain" if is_tight else match_picture(ours.signature, theirs.signature)


def cut(*seeds):
    return [BLACK[0] if seed is None else memes.drawing(seed, SIZE) for seed in seeds]


def in_a_template(frames):
    template = with_words(Image.new("RGB", SIZE, "white"), "@cats of the river", 30)
    for frame in frames:
        template.paste(frame.resize((200, 110)), (100, 60))
        yield template.copy()


def test_a_copy_in_another_codec_looks_alike():
    assert look_alike(decode_picture(MP4).fingerprint, decode_picture(WEBM).fingerprint)


@pytest.mark.parametrize(
    "copy", [(1, 1, 2, 2, 3, 3, 3, 3, 3), (1, 2, 2, 3, 3), (None, 1, 1, 2, 2, None, 3, 3, 3)], ids=str
)
def test_a_longer_or_trimmed_copy_matches(copy):
    assert match(cut(1, 1, 2, 2, 3, 3, 3), cut(*copy)) == "certain"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ((1, None, None, 3, 3), (4, None, None, 5, 5)),
        ((1, 2, 3, 3), (4, 2, 5, 5)),
        ((1, 1, 2, 3, 3), (1, 1, 4, 5, 5)),
        ((1, 2, 3, 9, 9, 9), (4, 5, 6, 9, 9, 9)),
        ((None, None), (None, None, None)),
        ((None, None, None, None, 9), (None, None, None, 9)),
    ],
    ids=["fade", "middle", "opening", "longest shot", "plain", "plain but for a logo"],
)
def test_videos_that_share_only_a_shot_or_plain_frames_do_not_match(ours, theirs):
    assert match(cut(*ours), cut(*theirs)) is None


def test_videos_that_share_only_a_border_and_a_watermark_do_not_match():
    assert match(*(list(in_a_template(cut(*range(first, first + 8)))) for first in (0, 10))) is None


def test_a_collage_holds_the_writing_of_the_frames_that_are_not_scored_even_if_the_video_is_turned():
    lines = ["storm at noon", "a warm picnic", "when the cat", "hail again", "the dog sees", "me on monday", "river"]
    frames = [with_words(BLACK[0], each, 20) for each in lines]
    sideways = [each.rotate(-90, expand=True) for each in (*frames, frames[-1])]
    data = encoded(sideways, "mov", rate=1, adjust=lambda _, track: track.set_display_rotation(90))
    views = views_of(picture := decode_picture(data))

    def ink(images):
        return sum(np.count_nonzero(np.asarray(each.convert("L")) > 180) for each in images)

    assert (picture.partly_scored, len(views), ink(views)) == (False, 6, pytest.approx(ink(frames), rel=0.1))
    assert views_of(read_again(picture, lambda: data)) == views
    assert Image.open(BytesIO(render_for_viewer(data)[0])).height > 3 * SIZE[1]


def test_the_sheet_of_a_video_is_drawn_once(monkeypatch):
    sheet = render_for_viewer(MP4)
    monkeypatch.delattr(av, "open")
    assert render_for_viewer(MP4) == sheet


def test_the_hash_of_every_scored_frame_is_looked_up_in_lists():
    hashes = [bytes(each) for each in np.frombuffer(decode_picture(MP4).pdq_variants, np.uint8).reshape(-1, 32)]
    for still in FRAMES[::RATE]:
        listed = decode_picture(memes.encoded(still)).pdq
        assert any(look_alike(listed, each) for each in hashes)


def test_a_video_is_decoded_once_and_gives_the_same_views_when_it_is_read_again(monkeypatch):
    opened, open_file = [], av.open
    monkeypatch.setattr(av, "open", lambda *given, **named: opened.append(1) or open_file(*given, **named))
    views = views_of(picture := decode_picture(MP4))
    assert (views_of(picture), len(opened)) == (views, 1)
    assert (views_of(again := decode_picture(MP4)), views_of(again), len(opened)) == (views, views, 2)
    assert views_of(read_again(picture, lambda: MP4)) == views


def test_a_second_video_track_is_not_scored_and_the_picture_says_so():
    assert decode_picture(
        encoded(FRAMES, "matroska", adjust=lambda output, _: output.add_stream("libvpx"))
    ).partly_scored


def test_a_moderator_sees_the_skipped_shots_as_well_as_the_scored_ones():
    colours = [(red, green, blue) for red in (0, 255) for green in (0, 255) for blue in (40, 220)]
    data = encoded([image for colour in colours for image in [Image.new("RGB", SIZE, colour)] * RATE])
    assert (decode_picture(data).view_count, decode_picture(data).partly_scored) == (limits.VIDEO_FRAMES_SCORED, True)
    sheet = Image.open(BytesIO(render_for_viewer(data)[0]))
    centres = np.asarray(sheet.resize((2, 4), Image.Resampling.NEAREST), int).reshape(-1, 3)
    assert np.abs(centres - colours).max() < 12


@pytest.mark.parametrize("data", [STREAMED_MP4, WEBM], ids=["mp4", "webm"])
def test_a_truncated_video_is_scored_as_far_as_it_goes(data):
    picture = decode_picture(data[: len(data) * 6 // 10])
    assert (picture.cut_off, 1 <= picture.view_count < 3, decode_picture(data).cut_off) == (True, True, False)


def test_a_video_without_its_index_or_with_damage_in_the_middle_is_refused():
    middle = len(MP4) // 3
    for data in (MP4[: MP4.index(b"moov")], MP4[:middle] + b"\xff" * middle + MP4[2 * middle :]):
        with pytest.raises(BadPictureError, match="video is damaged"):
            decode_picture(data)


@given(st.sampled_from([encoded(FRAMES[7:9]), encoded(FRAMES[7:9], "webm", "libvpx")]), st.data())
def test_a_damaged_video_is_decoded_or_refused_and_nothing_else(data, draw):
    near_an_end = st.integers(8, 500) | st.integers(len(data) - 800, len(data) - 1)  # where the headers are
    damaged = bytearray(data)
    for at, byte in draw.draw(st.dictionaries(near_an_end, st.integers(0, 255), min_size=1, max_size=8)).items():
        damaged[at] = byte
    try:
        picture = decode_picture(bytes(damaged))
    except MemesiftError:
        return
    assert len(views_of(picture)) == picture.view_count


def test_sound_alone_and_an_unknown_codec_are_named():
    with av.open(file := BytesIO(), "w", "mp4") as output:
        sound(output, 1)
    for data, cause in [
        (file.getvalue(), "only sound"),
        (encoded([FIRST], "mov", "qtrle", pixels="rgb24"), "codec is qtrle"),
        (WEBM.replace(b"V_VP8", b"V_XYZ"), "codec is unknown"),
    ]:
        with pytest.raises(BadPictureError, match=cause):
            decode_picture(data)


def test_without_the_decoder_a_video_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(BadPictureError, match="pip install av"):
        decode_picture(MP4)


def test_avif_and_heic_are_not_videos():
    animated = memes.encoded(FIRST, "AVIF", save_all=True, append_images=[FRAMES[-1]], speed=10)
    for data in (animated, b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", b"\0\0\0\x14ftypmif1\0\0\0\0mif1", b"The free text"):
        assert video_demuxer(data) is None


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("VIDEO_SECONDS", 1, "seconds long, and the limit is 1"),
        ("VIDEO_FRAMES", len(FRAMES) - 1, "more than 23 frames"),
        ("VIDEO_FRAME_PIXELS", 320 * 180 - 1, "A frame of the video"),
        ("VIDEO_PIXELS", len(FRAMES) * 320 * 180 - 1, "megapixels in total"),
    ],
)
def test_a_video_past_a_limit_is_refused_before_a_frame_is_decoded(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    for data in (MP4, encoded(FRAMES, "webm", "libvpx", live="1")):  # a browser's recording states no length
        with pytest.raises(TooLargeError, match=cause):
            video.Video(data)


def test_a_minute_is_accepted_with_a_few_frames_more():
    assert len(video.Video(encoded([FIRST] * 3, times=[0, 60_000, 60_100]))) == 242
    with pytest.raises(TooLargeError, match="3,600 seconds long"):
        decode_picture(encoded([FIRST] * 2, "webm", "libvpx", times=[0, 3_600_000]))


@pytest.mark.parametrize(
    ("limit", "value"), [("VIDEO_FRAME_PIXELS", 40_000), ("VIDEO_FRAME_PIXELS", 20_000), ("VIDEO_PIXELS", 1_000_000)]
)
def test_frames_that_are_larger_than_the_header_says_are_refused(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    lying = WEBM.replace(b"\xb0\x82\x01\x40", b"\xb0\x82\x00\x10", 1)  # 16 pixels wide
    opened = video.Video(lying)
    with pytest.raises(MemesiftError, match=r"megapixels|damaged"):
        opened.summarise()


@pytest.mark.parametrize(
    "data",
    [
        patched(MP4, b"stsz", 8, 1, 80_000_000),
        patched(MP4, b"elst", 8, 1_000_000),
        patched(STREAMED_MP4, b"trun", 8, 2**31),
    ],
    ids=["samples", "edits", "fragment"],
)
def test_an_index_of_millions_of_frames_never_reaches_ffmpeg(data, monkeypatch):
    monkeypatch.delattr(av, "open")
    with pytest.raises(TooLargeError, match="too many blocks"):
        decode_picture(data)


def box(name, *contents):
    return struct.pack(">I", 8 + sum(map(len, contents))) + name + b"".join(contents)


@pytest.mark.parametrize("around", [[b"udta", b"stbl"], [b"udta", b"meta"], [b"moov", b"udta", b"ilst"]], ids=str)
def test_an_index_that_is_hidden_among_tags_never_reaches_ffmpeg(around, monkeypatch):
    hidden = b"text" + b"stsz" + b"text" + struct.pack(">II", 1, 80_000_000)  # FFmpeg checks neither size nor version
    for name in reversed(around):
        hidden = box(name, hidden)
    monkeypatch.delattr(av, "open")
    with pytest.raises(TooLargeError, match="too many blocks"):
        decode_picture(MP4 + hidden)


@pytest.mark.parametrize(("container", "flags"), [("mp4", "0"), ("mov", "0"), ("mov", "use_metadata_tags")])
def test_tags_may_spell_the_name_of_a_box(container, flags):
    words = "Edelstahl, an epicmovie: a baby elephant waves its trunk"

    def tag(output, track):
        output.metadata.update(title=words, comment=words, trunk=words)
        track.metadata.update(title=words, handler_name=words)

    data = encoded([FIRST], container, adjust=tag, movflags=flags)
    assert words.encode() in data
    assert decode_picture(data + box(b"uuid", bytes(16), words.encode()) + box(b"free", words.encode())).view_count == 1


def test_a_frame_may_spell_the_name_of_a_box():
    assert decode_picture(MP4 + b"\0\0\0\x20mdatcmovstsz" + b"\xff" * 16).view_count == 3


@pytest.mark.parametrize("codec", ["libx264", "libsvtav1"])
def test_many_frames_in_the_place_of_one_are_refused(codec):
    def as_one(packets):
        packet = av.Packet(b"".join(map(bytes, packets)))
        packet.pts, packet.dts, packet.time_base, packet.is_keyframe = 0, 0, packets[0].time_base, True
        return [packet]

    with pytest.raises(BadPictureError, match="many frames in the place of one"):
        video.Video(remuxed(encoded(FRAMES, "mp4", codec), "mp4", as_one))


def referring_to(path):
    """A MOV whose frames are in another file, by an alias that is relative to the MOV's own folder."""
    mov, name = encoded(FRAMES, "mov"), path.name.encode()
    folder = b"/" + name + b"\0" * (len(name) % 2 == 0)
    alias = (
        bytes(130)
        + struct.pack(">hh", 1, 1)
        + bytes(16)
        + struct.pack(">hh", 2, len(folder))
        + folder
        + b"\xff\xff\0\0"
    )
    entry, at = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias, mov.rindex(b"dref") + 12
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        mov = patched(mov, box, -4, int.from_bytes(mov[mov.rindex(box) - 4 :][:4]) + len(entry) - 12)
    path.write_bytes(mov)
    return mov[:at] + entry + mov[at + 12 :]


def test_a_mov_cannot_take_its_frames_from_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "post.mov").write_bytes(data := referring_to(tmp_path / "private.mov"))
    with av.open("post.mov", options={"enable_drefs": "1"}) as unguarded:
        assert len(list(unguarded.decode(video=0))) == len(FRAMES)
    with pytest.raises(BadPictureError, match="only refers to another file"):
        decode_picture(data)


@pytest.mark.parametrize("disguise", [b"", MP4[:32], WEBM[:4]], ids=["plain", "as mp4", "as webm"])
def test_a_playlist_opens_no_file_and_no_url(disguise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.mp4").write_bytes(MP4)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/private.mp4"
        for name in ("private.mp4", url):
            for playlist in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{name}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{name}'\n",
            ):
                with pytest.raises(BadPictureError):
                    decode_picture(disguise + playlist.encode())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
