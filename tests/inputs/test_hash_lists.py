from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.hash_lists import hash_list_lines, read_hash_list
from memesift.schema.errors import BadInputError

A, B, C = (bytes(range(start, start + 32)).hex() for start in (0, 100, 200))
DATASET = "signal_type,signal_str,collab,category,tags"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_hash_list(path)

    return read


@pytest.mark.parametrize(
    ("content", "left_out"),
    [
        (f"{A}\n{B}", 0),
        (f"\ufeff# shared on Monday\r\n {A.upper()} \r\n\r\n{B}\r\n{A}\r\n", 0),
        (f"{A}\n{B}\n".encode("utf-16"), 0),
        (f"pdq {A}\nvideo_md5 {C[:32]}\npdq {B} 'A collab' POSITIVE_CLASS\n", 1),
        (f"{A},100,one.jpg\n{B},96,two.jpg\n", 0),
        (f'{DATASET}\npdq,{A},"x, y",POSITIVE_CLASS,\npdq,{C},x,NEGATIVE_CLASS,\nurl,a.b,x,,\npdq,{B},x,DISPUTED,t', 2),
        (f"id,indicator,type,status\n1,{A},HASH_PDQ,MALICIOUS\n2,{C},HASH_SHA256,MALICIOUS\n3,{B},HASH_PDQ,UNKNOWN", 1),
        (f"Our list;\n\nNote;PDQ hash\nfirst;{A}\n;\nsecond;{B}\n", 0),
    ],
)
def test_each_form_of_list_gives_the_same_hashes(read, content, left_out):
    assert read(content) == (bytes.fromhex(A + B), left_out)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A}\n\n{B[:-1]}\n", "line 3: .* is not a PDQ hash"),
        (f"{A}\n{B[:-1]}g\n", "line 2: .* is not a PDQ hash"),
        (f"{A},{B}\n", "line 1: "),
        (f"{A}\nhash\n{B}\n", "line 2: 'hash'"),
        (f'{DATASET}\npdq,{A},"two\nlines",,\npdq,1.2E+63,,,\n', "line 4: '1.2E"),
        (f"{DATASET}\npdq,{A},,,\npdq\n", "line 3: .* 1 cells"),
        (f'{DATASET}\npdq,{A},"open,,\npdq,{B},,,\n', "line 2: the row cannot be read"),
        ("", "has no PDQ hashes"),
        (f"video_md5 {A[:32]}\n", "of other types"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
    ],
)
def test_a_bad_list_is_refused_with_its_line_and_the_cause(read, content, message):
    with pytest.raises(BadInputError, match=message):
        read(content)


@given(
    st.lists(st.binary(min_size=32, max_size=32), min_size=1, unique=True).map(b"".join),
    st.text('ab ,"\n', max_size=8),
    st.sampled_from(["text", "csv"]),
)
def test_a_written_list_reads_back_the_same(read, hashes, name, form):
    assert read("".join(hash_list_lines(hashes, name, form))) == (hashes, 0)


@given(st.lists(st.sampled_from([A, B, "pdq", "hash", "type", ",", ";", '"', " ", "\n", "\r", "#", "é"])).map("".join))
def test_any_file_gives_only_hashes_that_it_holds_or_a_clear_error(read, content):
    with suppress(BadInputError):
        assert read(content).hashes.hex() in (A, B, A + B, B + A)
