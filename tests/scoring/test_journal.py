import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.errors import BadInputError
from memesift.scoring.journal import Journal


@given(st.lists(st.fixed_dictionaries({"id": st.text()}), max_size=5), st.integers(0, 150))
def test_wherever_it_is_cut_off_it_goes_on_with_no_row_lost_or_doubled(rows, kept):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.csv")
        with suppress(KeyboardInterrupt), Journal.of(output, "run", Path(folder)) as journal:
            for row in rows:
                journal.add(row)
            raise KeyboardInterrupt
        [path] = Path(folder).iterdir()
        path.write_bytes(left := path.read_bytes()[:kept])
        with Journal.of(output, "run", Path(folder)) as journal:
            assert journal.rows == max(left.count(b"\n") - 1, 0)
            for row in rows[journal.rows :]:
                journal.add(row)
            assert list(journal) == rows
        assert not path.exists()


def test_two_commands_cannot_write_one_output(tmp_path):
    with Journal.of(tmp_path / "out.csv", "run", tmp_path), pytest.raises(BadInputError, match="Another command"):
        Journal.of(tmp_path / "out.csv", "run", tmp_path).__enter__()
