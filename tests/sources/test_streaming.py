"""Data that outgrows memory gives what it gives in memory."""

import gc
import os
import tempfile
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest

from hushmine.data import MemoryShard
from hushmine.errors import InputError
from hushmine.sources import read_baskets, read_table
from hushmine.sources.formats.textfile import TextFile
from hushmine.sources.shards import spill
from tests.sources import samples
from tests.sources.reading import (
    account,
    baskets,
    ids_of,
    refusal,
    rows_of,
    saved,
    table,
    usable_of,
)


@pytest.mark.parametrize("name", samples.TABLE_FILES)
def test_tables(tmp_path, small_memory, name):
    path = samples.table_file(tmp_path, name)
    assert "streamed" in account(read_table, path)
    found, complete = table(path), samples.TABLE.drop_nulls()
    assert rows_of(found) == complete.drop("id").to_numpy().tolist()
    assert ids_of(found) == samples.TABLE["id"].to_list()
    assert usable_of(found) == samples.TABLE["b"].is_not_null().to_list()
    assert [part.usable.sum() for part in found.index()] == list(found.rows.map(len))


@pytest.mark.parametrize("name", samples.BASKET_FILES)
def test_baskets(tmp_path, small_memory, name):
    path = samples.basket_file(tmp_path, name)
    assert "streamed" in account(read_baskets, path)
    assert sorted(baskets(path)) == sorted(samples.BASKETS)


def test_jobs_give_the_same_results(tmp_path, cli, request):
    whole = samples.results(cli, tmp_path)
    request.getfixturevalue("small_memory")
    assert samples.results(cli, tmp_path) == whole


def by_first_column(parts, rows):
    return rows[:, 0].astype(np.int64) % parts


def test_the_shard_acts_as_one_in_memory(small_memory):
    rng = np.random.default_rng(0)
    parts = [rng.integers(0, 4, (size, 3)).astype(float) for size in (0, 500, 1, 0, 40, 300)]
    found = []
    for shard in (MemoryShard(parts), spill.StreamShard.of(parts)):
        moved = shard.view(np.negative).derive(np.abs).regroup(partial(by_first_column, 6), 6)
        assert all(moved.derive(np.copy).map(lambda p: p.flags.writeable and p.flags.aligned))
        found.append(list(moved.map(np.ndarray.tolist)))
    assert found[0] == found[1]


def test_spilled_parts_have_no_name_and_go_with_their_shard(tmp_path, small_memory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gc.collect()
    process, used = psutil.Process(), spill.budget.used
    opened = process.num_fds if os.name == "posix" else process.num_handles
    before = opened()
    shard = spill.StreamShard.of(np.full(100, place) for place in range(50))
    assert used < spill.budget.used <= spill.MEMORY_BYTES
    assert opened() == before + 1
    assert os.name != "posix" or not list(tmp_path.iterdir())
    view = shard.view(np.sum)
    del shard
    assert list(view.map(int)) == list(range(0, 5000, 100))
    del view
    assert (spill.budget.used, opened()) == (used, before)


def test_no_room_for_spilled_parts(tmp_path, small_memory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert "TMPDIR" in refusal(read_table, samples.table_file(tmp_path, "t.csv"))


def test_a_change_after_reading_changes_nothing(tmp_path, small_memory):
    path = samples.table_file(tmp_path, "t.csv")
    found = table(path)
    before = rows_of(found)
    path.write_text("id,a,b\n1,2,3\n")
    assert rows_of(found) == before


def test_a_change_while_reading_is_an_error(tmp_path):
    path = saved(tmp_path, "1,2\n" * 100)
    blocks = TextFile.at(path, None).blocks(10)
    next(blocks)
    path.write_text("1,2\n" * 101)
    with pytest.raises(InputError, match="changed while"):
        list(blocks)


def test_a_fault_names_its_own_file_and_row(tmp_path, small_memory):
    for name, last in (("1.parquet", "1"), ("2.parquet", "l")):
        pl.DataFrame({"a": ["1"] * 900 + [last]}).write_parquet(tmp_path / name)
    assert "2.parquet, row 901: column 'a' holds 'l'" in refusal(read_table, tmp_path)
