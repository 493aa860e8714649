"""Read with the options pinned at `share`, a new row never changes how the others are read."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushmine.errors import InputError
from hushmine.sources import ReadOptions, read_table
from tests.sources import test_saved_tables
from tests.sources.reading import columns_of, saved


def pinned(path, **options):
    table, reading = read_table(path, ReadOptions(**options))
    stored = msgspec.json.encode(reading.pinned(ReadOptions(**options)))
    return table, msgspec.json.decode(stored, type=ReadOptions)


@pytest.mark.parametrize("form", test_saved_tables.TEXTS)
def test_pinned_options_read_the_same(tmp_path, form):
    path = saved(tmp_path, test_saved_tables.TEXTS[form])
    first, options = pinned(path)
    again = read_table(path, options)[0]
    assert (columns_of(again), again.first_row) == (columns_of(first), first.first_row)
    assert again.skipped == first.skipped


SOURCES = [
    (["a,b,c"], ["1.234,2,x", "3.456,4,x", "5.678,6,y"], ","),
    (["a;b;c"], ["1;2;true", "3;4;false", "5;6;true"], ";"),
    (["Title", "", "a;b;who", "kg;m;"], ["1,5;007;Ann", "3;010;Bob"], ";"),
    ([], ["1,2,", "3,4,"], ","),
    (["a,b,knee"], ["1,2,partial", "3,4,partial", "4,6,total", "1,1,total"], ","),
    (["a,b,c"], ["1,2,x", "3,4,x", "4,6,Total"], ","),
]
CELLS = st.sampled_from(
    ["1", "7", "0,5", "0.5", "1.000", "5%", "", "Ann", "x", "X", "Total", "total", "kg", "a", "é"]
)


@settings(max_examples=150, derandomize=True)
@given(
    st.sampled_from(SOURCES),
    st.lists(CELLS, min_size=3, max_size=3),
    st.integers(0, 4),
    st.booleans(),
)
def test_one_more_row_changes_no_other(tmp_path, source, cells, place, with_query):
    top, body, mark = source
    path = saved(tmp_path, "\n".join([*top, *body, ""]))
    table, options = pinned(path, query="SELECT * FROM source" if with_query else None)
    before = columns_of(table)
    row = mark.join(f'"{cell}"' if mark in cell else cell for cell in cells)
    saved(tmp_path, "\n".join([*top, *body[:place], row, *body[place:], ""]))
    try:
        after = columns_of(read_table(path, options)[0])
    except InputError:
        return  # Refused aloud.
    assert list(after) == list(before)
    old, new = (list(zip(*columns.values(), strict=True)) for columns in (before, after))
    assert any(new[:row] + new[row + 1 :] == old for row in range(len(new) + 1))


def test_without_pinning_one_row_would(tmp_path):
    path = saved(tmp_path, "a,who\n1,Ann\n2,Bob\n")
    _, options = pinned(path)
    saved(tmp_path, "a,who,new\n1,Ann,5\n2,Bob,6\n3,Ann,7\n")
    assert read_table(path)[0].columns == ("a", "who", "new")
    assert read_table(path, options)[0].columns == ("a",)
