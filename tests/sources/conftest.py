import pytest

from hushmine.sources import source
from hushmine.sources.baskets import read as baskets
from hushmine.sources.formats import arrow
from hushmine.sources.shards import placement, spill


@pytest.fixture
def small_chunks(monkeypatch):
    """Cut sources every few rows."""
    monkeypatch.setattr(source, "_LOCAL_BYTES", 700)
    monkeypatch.setattr(source, "_DASK_BYTES", 4000)
    monkeypatch.setattr(arrow, "_LEAST_BYTES", 1)
    monkeypatch.setattr(baskets, "LINE_CHUNK_BYTES", 1500)
    monkeypatch.setattr(baskets, "LONG_PART_ROWS", 300)


@pytest.fixture
def small_memory(monkeypatch, small_chunks):
    """Stream and spill whatever takes more than a few kilobytes."""
    monkeypatch.setattr(spill, "MEMORY_BYTES", 4000)
    monkeypatch.setattr(spill, "_MAPPED_BYTES", 2500)
    monkeypatch.setattr(placement, "PART_BYTES", 2000)
