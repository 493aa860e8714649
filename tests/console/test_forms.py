import html
import re
import signal
from urllib.parse import urlsplit

import pytest

from hushmine.group.consent.policy import job_of
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from tests.console.consoles import Client
from tests.group.sites import COLUMNS, until

TABLE = {"dataset": "patients", "column": COLUMNS, "k": 3}
BASKETS = {"dataset": "prescriptions", "min_support": 7, "min_confidence": 50}


@pytest.fixture
def north(group):
    return group.sites[0]


@pytest.fixture
def client(console_at, north):
    return Client(console_at(north.home).url).log_in()


def complaint(answer):
    assert 400 <= answer.status < 500, answer.text
    return html.unescape(re.search(r'<p class="notice bad" role="alert">(.*)</p>', answer.text)[1])


def test_a_form_makes_the_job_that_it_describes(client, north):
    def job(fields, **more):
        answer = client.post("submit", **fields | more)
        return job_of(north.tracked(answer.headers["Location"].split("=")[1]).request)

    tuned = {"algorithm": "bisecting", "distance": "cosine", "split": "sse", "seed": 9, "trials": 2}
    assert job(TABLE, k_to=6, scale="yes", min_cell=8, protocol="rk", **tuned) == ClusterJob(
        columns=COLUMNS, k=6, k_from=3, scale=True, min_cell=8, protocol="rk", **tuned
    )
    assert job(TABLE, distance="geo", latitude=COLUMNS[2], longitude=COLUMNS[0]) == ClusterJob(
        columns=(COLUMNS[2], COLUMNS[0]), k=3, distance="geo"
    )
    assert job(BASKETS, find="itemsets", keep="closed", max_length=3) == ItemsetJob(
        min_support=Ratio(7, 100), keep="closed", max_length=3
    )
    assert job(
        BASKETS, min_lift="1.5", if_items="a, b\r\nc\r\n", non_redundant="yes"
    ) == ItemsetJob(
        min_support=Ratio(7, 100),
        min_confidence=Ratio(1, 2),
        min_lift=Ratio(3, 2),
        if_items=("a, b", "c"),
        non_redundant=True,
        sort="lift",
    )


def test_a_mistake_gets_its_cause(client, north):
    share = {"dataset": "more", "source": north.patients}
    mistakes = [
        ("submit", TABLE | {"k": "three"}, "must be a whole number"),
        ("submit", TABLE | {"k": ""}, "how many clusters"),
        ("submit", TABLE | {"column": ()}, "at least one column"),
        ("submit", TABLE | {"column": "shoe size"}, "no column 'shoe size'"),
        ("submit", TABLE | {"min_cell": 1}, "floor for patients is min_cell 5"),
        ("review", TABLE | {"algorithm": "magic"}, "algorithm must be one of"),
        ("review", TABLE | {"dataset": "nothing"}, "no data set of this name"),
        ("review", BASKETS | {"min_support": 0}, "must be above 0"),
        ("preview", share | {"source": north.home / "absent.csv"}, "absent.csv"),
        ("preview", share | {"source": ""}, "Say where the data is"),
        ("preview", share | {"rename": "a"}, "OLD=NEW"),
        ("preview", share | {"layout": "round"}, "layout"),
        ("preview", share | {"columns": "a", "exclude": "b"}, "not both"),
        ("share", share | {"min_cell": 1000}, "fewer than min_cell"),
        ("confirm", {"roster": "an older one"}, "not the one that you checked"),
        ("invite", {"name": "south"}, "already has a member"),
        ("approve", {"id": "zz"}, "No request"),
    ]
    for page, fields, cause in mistakes:
        assert cause in complaint(client.post(page, **fields)), (page, fields)
    assert "No result" in complaint(client.get("download?id=..&file=identity.json"))
    assert north.member.requests() == []


def test_an_altered_ledger_is_not_shown(client, north):
    assert "confirmed the roster" in client.get("ledger").text
    ledger = north.home / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"south", b"sowth", 1))
    assert "has been altered" in complaint(client.get("ledger"))


def test_a_long_ledger_is_paged(client, north):
    with north.member.store.change() as snapshot:
        for _ in range(230):
            snapshot.log("share", "Something happened.")
    numbers, page = [], ["ledger"]
    while page:
        text = client.get(page[0]).text
        numbers += map(int, re.findall(r'<tr><td class="muted whole">(\d+)', text))
        page = re.findall(r'href="([^"]+)">Older', text)
    assert numbers == list(range(len(north.member.ledger()), 0, -1))


def test_the_command_serves_at_once_and_stops_cleanly(group, north, cli, monkeypatch):
    process = north.server = north.spawn("console", "--port", 0)
    process.says("Ctrl-C")
    url = re.search(r"http://\S+", process.output)[0]
    until(lambda: group.sites[1].member.overview().members[0].online)
    client = Client(url)
    assert "Log in" in client.get("").text
    assert "south" in client.log_in().get("").text

    monkeypatch.setenv("HUSHMINE_HOME", str(north.home))
    monkeypatch.delenv("HUSHMINE_PASSPHRASE", raising=False)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    second = cli("console", "--port", urlsplit(url).port)
    assert (second.status, "choose another --port" in second.err) == (2, True)

    group.sites[1].member.remove("north")
    process.says("This member is offline")
    assert "You are not in a group" in client.get("").text
    assert client.get("ledger").status == 200

    process.popen.terminate()
    assert process.popen.wait(30) == 0
    assert "Traceback" not in process.output and client.base not in process.output
