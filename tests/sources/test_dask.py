"""A two-worker Dask cluster on loopback gives what one process gives."""

import pickle
import socket
import sys
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

from hushmine.errors import InputError
from hushmine.selection import Selection
from hushmine.selection.baskets import select_baskets
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_baskets, read_table
from hushmine.sources.formats.textfile import TextFile
from hushmine.sources.shards import workers
from tests.sources import samples
from tests.sources.reading import (
    baskets,
    baskets_of,
    columns_of,
    ids_of,
    refusal,
    rows_of,
    saved,
    table,
    typed,
)


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as running:
        yield running
        for client in workers._clients.values():
            client.close()


@pytest.fixture
def scheduler(cluster, small_chunks):
    return cluster.scheduler_address


def holders(cluster, shard):
    with Client(cluster, set_as_default=False) as client:
        held = client.who_has(shard.futures)
    return {worker for addresses in held.values() for worker in addresses}


@pytest.mark.parametrize("name", samples.TABLE_FILES)
def test_tables(tmp_path, scheduler, name):
    path = samples.table_file(tmp_path, name)
    remote, local = table(path, scheduler=scheduler), table(path)
    assert len(remote.rows.futures) > 2
    assert (rows_of(remote), ids_of(remote)) == (rows_of(local), ids_of(local))


@pytest.mark.parametrize("name", samples.BASKET_FILES)
def test_baskets(tmp_path, scheduler, name):
    found = baskets(samples.basket_file(tmp_path, name), scheduler=scheduler)
    assert sorted(found) == sorted(samples.BASKETS)


def test_jobs_give_the_same_results(tmp_path, scheduler, cli):
    assert samples.results(cli, tmp_path, "--scheduler", scheduler) == samples.results(
        cli, tmp_path
    )


def test_a_job_brings_back_no_row(tmp_path, scheduler, cli, monkeypatch):
    fetched, fetch = [], workers.DaskShard._result

    def recording(shard, future):
        fetched.append(fetch(shard, future))
        return fetched[-1]

    monkeypatch.setattr(workers.DaskShard, "_result", recording)
    path = samples.table_file(tmp_path, "uneven")
    assert cli("cluster", path, "-k", 4, "--min-cell", 5, "--scheduler", scheduler).status == 0
    values = [value.tobytes() for value in samples.TABLE["a"].to_numpy()[4:]]
    seen = pickle.dumps(fetched)
    assert sum(value in seen for value in values) <= 2  # A part's least and greatest.
    rows_of(table(path, scheduler=scheduler))
    assert values[0] in pickle.dumps(fetched)


def test_text_goes_to_the_scheduler_as_a_place_in_the_file(tmp_path):
    block = next(TextFile.at(saved(tmp_path, "secret,1\n"), None).blocks(100))
    assert b"secret," not in pickle.dumps(block)
    assert pickle.loads(pickle.dumps(block)).data == b"secret,1\n"


def lose_holders(cluster, shard, count=1):
    """Drop workers with their parts, once others stand ready. A restart can wait for minutes."""
    list(shard.map(id))  # Wait until every part is somewhere.
    lost = sorted(holders(cluster, shard))[:count]
    with Client(cluster, set_as_default=False) as client:
        cluster.scale(len(cluster.worker_spec) + len(lost))
        client.wait_for_workers(2 + len(lost), timeout=120)
        for address in lost:
            client.sync(cluster.scheduler.remove_worker, address, stimulus_id="lost")


def test_a_lost_workers_parts_are_made_again(tmp_path, cluster, scheduler):
    found = table(samples.table_file(tmp_path, "t.csv"), scheduler=scheduler)
    moved = found.rows.regroup(partial(lambda rows: (rows[:, 0] > 3).astype(int)), 2).derive(
        np.sort
    )
    before = [part.tolist() for part in moved.map(np.copy)]
    lose_holders(cluster, moved)
    assert [part.tolist() for part in moved.map(np.copy)] == before
    assert sum(map(len, before)) == found.count


def test_a_worker_lost_in_mid_job_changes_nothing(tmp_path, cluster, scheduler, cli, monkeypatch):
    command = ["cluster", samples.table_file(tmp_path, "t.csv"), "-k", 4, "--min-cell", 5, "--json"]
    expected, derive, losses = cli(*command).json, workers.DaskShard.derive, []

    def derive_and_lose(shard, function):
        derived = derive(shard, function)
        if len(losses) < 2:
            losses.append(lose_holders(cluster, derived))
        return derived

    monkeypatch.setattr(workers.DaskShard, "derive", derive_and_lose)
    found = cli(*command, "--scheduler", scheduler).json
    assert len(losses) == 2
    assert all(found[key] == expected[key] for key in ("centers", "sizes", "sse"))


def test_a_file_that_changed_is_not_read_again(tmp_path, cluster, scheduler):
    path = samples.table_file(tmp_path, "t.csv")
    found = table(path, scheduler=scheduler)
    path.write_text(path.read_text().replace("1", "2"))
    lose_holders(cluster, found.rows, 2)  # Dask may have copied a part to both.
    with pytest.raises(InputError, match="changed while"):
        rows_of(found)


def test_a_typo_is_located_and_stays_out_of_the_logs(tmp_path, cluster, scheduler):
    path = saved(tmp_path, "a,b\n" + "1,2.5\n" * 3000 + "1,secret\n")
    told = refusal(read_table, path, scheduler=scheduler)
    assert "row 3002: column 'b' holds 'secret'" in told
    with Client(cluster, set_as_default=False) as client:
        assert "secret" not in str(client.get_worker_logs())


def test_no_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WAIT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert "No Dask scheduler" in refusal(
            read_table, saved(tmp_path, "1,2\n"), scheduler=address
        )


def test_tls_without_certificates(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WAIT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{ours.getsockname()[1]}"
        assert "certificates" in refusal(read_table, saved(tmp_path, "1,2\n"), scheduler=address)


def test_categories_and_keys(tmp_path, scheduler):
    lines = "".join(f"P-{n // 2:04},{'dcba'[n // 500]},{n}\n" for n in range(2000))
    path = saved(tmp_path, "id,ward,x\n" + lines)
    remote, local = typed(path, scheduler=scheduler), typed(path)
    assert columns_of(remote) == columns_of(local)
    keys = list(remote.keys("id").map(np.copy))
    assert np.array_equal(np.concatenate(keys), next(local.keys("id").map(np.copy)))
    assert all(remote.rows.paired(keys).map(lambda pair: len(pair[0]) == len(pair[1])))


def test_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, workers.__name__)
    assert 'pip install ".[dask]"' in refusal(read_table, saved(tmp_path, "1,2\n"), scheduler="x")


@pytest.mark.parametrize("items", ["{0}", "{0}|jam"])
def test_a_selection_of_baskets(tmp_path, scheduler, items):
    keys = range(900) if "|" in items else [row // 3 for row in range(900)]
    rows = [
        f"{key},{key % 70},{key % 90},{items.format('abcde'[row % 5])}"
        for row, key in enumerate(keys)
    ]
    path = saved(tmp_path, "\n".join(["order,customer,age,item", *rows]))
    selection = build(Selection, where=["age > 9"], bands=["age=40"], person="customer")
    here, there = (
        baskets_of(select_baskets(read_baskets(path, ReadOptions(scheduler=at))[0], selection))
        for at in (None, scheduler)
    )
    assert len(here) == 70
    assert sorted(here) == sorted(there)
