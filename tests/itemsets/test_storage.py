"""A noisy job gives the same answer in memory, streamed from disk, and on Dask."""

import pytest

from hushmine.jobs.itemsets.noisy import pairs
from tests.itemsets.baskets import shop, write
from tests.itemsets.noisy_runs import survey
from tests.sources.conftest import small_chunks, small_memory  # noqa: F401
from tests.sources.test_dask import cluster, scheduler  # noqa: F401


@pytest.fixture(params=["sparse", "dense"])
def mine(request, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "MANY_PAIRS", 100)
    rows = shop(900, items=20) if request.param == "sparse" else survey(900, questions=3)
    if request.param == "sparse":
        rows = [[*row, f"rare {place % 11}"] for place, row in enumerate(rows)]
    paths = [write(tmp_path, f"{seat}.csv", rows[seat::3]) for seat in range(3)]

    def run(*options):
        asked = ("--layout", "basket", "--min-support", "7%", "--max-length", 3, "--json")
        found = cli("itemsets", *paths, *asked, *options).json
        assert found["protection"]["kind"] == "noisy"
        assert len(found["itemsets"]) > 20
        return found["itemsets"]

    return run


def test_streamed(mine, request):
    in_memory = mine()
    request.getfixturevalue("small_memory")
    assert mine() == in_memory


def test_on_dask(mine, request):
    in_memory = mine()
    assert mine("--scheduler", request.getfixturevalue("scheduler")) == in_memory
