"""Whatever is written is read back, and whatever is damaged is refused in words."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.readers import SEEDS, SUFFIXES, read
from hushmine.text import canonical
from tests.sources.reading import baskets, rows, saved

numbers = st.floats(allow_nan=False, allow_infinity=False)
notes = st.text("ab ,;\"'\n\té", max_size=6).map("n{}".format)
items = st.text('abAB é,;"1', min_size=1, max_size=12).filter(str.strip)
marks = st.sampled_from(",;\t")
ends = st.sampled_from(["\n", "\r\n"])


def written(records, mark, end):
    text = io.StringIO()
    csv.writer(text, delimiter=mark, lineterminator=end).writerows(records)
    return text.getvalue()


@settings(max_examples=100)
@given(
    st.lists(st.tuples(numbers, notes, numbers), min_size=1, max_size=60),
    marks,
    ends,
    st.sampled_from(".,"),
)
def test_tables_come_back_exactly(tmp_path, small_chunks, records, mark, end, decimal):
    records = [(0.5, "n", 0.5), *records]
    cells = [
        [repr(a).replace(".", decimal), note, repr(b).replace(".", decimal)]
        for a, note, b in records
    ]
    path = saved(tmp_path, written([["a", "note", "b"], *cells], mark, end))
    assert rows(path) == [[a, b] for a, _, b in records]


@settings(max_examples=100)
@given(st.lists(st.lists(items, min_size=1, max_size=5), min_size=1, max_size=30), marks, ends)
def test_baskets_come_back_exactly(tmp_path, small_chunks, lists, mark, end):
    lists = [["first"], ["first", "second"], *lists]
    path = saved(tmp_path, written(lists, mark, end))
    expected = [sorted(set(map(canonical, basket))) for basket in lists]
    for found in (baskets(lists), baskets(path, layout="basket", delimiter=mark, header=False)):
        assert [sorted(map(canonical, basket)) for basket in found] == expected


@pytest.mark.parametrize("suffix", sorted(set(SUFFIXES) - {".sav", ".dta", ".xpt"}))
@settings(max_examples=30, derandomize=True)
@given(data=st.data())
def test_damaged_files_raise_only_input_errors(tmp_path, suffix, data):
    """SPSS, Stata and SAS are left to the fuzzer, since each read of them starts a process."""
    content = bytearray(data.draw(st.sampled_from(SEEDS[suffix])))
    for _ in range(data.draw(st.integers(0, 4))):
        start = data.draw(st.integers(0, len(content)))
        patch = st.binary(max_size=3) | st.sampled_from(
            [b",", b'"', b"\n", b"\r", b";", b" ", b"1"]
        )
        content[start : start + data.draw(st.integers(0, 6))] = data.draw(patch)
    read(saved(tmp_path, bytes(content), f"data{suffix}"), data.draw(st.integers(0, 255)))
