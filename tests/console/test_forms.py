import html
import re
import signal
from typing import Annotated, Literal
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.cli.inspect import inspect
from hushmine.console.forms import reading
from hushmine.console.forms.form import Form
from hushmine.console.forms.job import JobForm
from hushmine.console.wording import reworded
from hushmine.jobs.clusters.kind import Clustering
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.kinds import KINDS, decode_job, kind_named, kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.selection import Selection
from hushmine.selection.terms import Band, Condition, Levels, Range
from hushmine.settings import Setting, declared
from hushmine.sources import ReadOptions
from tests.console.consoles import Client
from tests.group.sites import COLUMNS, until

TABLE = {"dataset": "patients", "kind": "cluster", "columns": COLUMNS, "k": 3}
BASKETS = {"dataset": "prescriptions", "kind": "itemsets", "min_support": 7, "min_confidence": 50}


@pytest.fixture
def north(group):
    return group.sites[0]


@pytest.fixture
def client(console_at, north):
    return Client(console_at(north.home).url).log_in()


def complaint(answer):
    assert 400 <= answer.status < 500, answer.text
    shown = re.search(r'<p class="notice bad" role="alert"[^>]*>(.*)</p>', answer.text)[1]
    return html.unescape(shown)


def term(column, rule, value=""):
    return {"term_column": column, "term_rule": rule, "term_value": value}


def test_a_form_makes_the_job_that_it_describes(client):
    def job(fields, **more):
        return decode_job(client.post("review", **fields | more).hidden["job"].encode())

    tuned = {"algorithm": "bisecting", "distance": "cosine", "split": "sse", "seed": 9, "trials": 2}
    tuned |= {"k": 6, "k_from": 3, "min_cell": 8, "protocol": "rk", "epsilon": 0.5}
    assert job(TABLE, scale="true", **tuned) == ClusterJob(columns=COLUMNS, scale=True, **tuned)
    assert job(TABLE, distance="geo", latitude=COLUMNS[2], longitude=COLUMNS[0]) == ClusterJob(
        columns=(COLUMNS[2], COLUMNS[0]), k=3, distance="geo"
    )
    assert job(BASKETS, min_support="0.5", min_confidence="", keep="closed") == ItemsetJob(
        min_support=Ratio(1, 200), keep="closed"
    )
    assert job(BASKETS, min_lift="1.2", if_items="a, b\r\nc\r\n") == ItemsetJob(
        min_support=Ratio(7, 100),
        min_confidence=Ratio(1, 2),
        min_lift=Ratio(6, 5),
        if_items=("a, b", "c"),
    )


NAMES = st.text("ab ,=<\"'.é", min_size=1, max_size=6).filter(lambda name: name == name.strip())
NUMBERS = st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.lists(NAMES, min_size=5, max_size=5, unique=True), NAMES, NUMBERS, st.booleans())
def test_a_job_comes_back_from_its_form_unchanged(columns, level, ends, is_rules):
    selection = Selection(
        where=(
            Condition(columns[0], "in", (level, "x")),
            Condition(columns[0], "!=", (level,)),
            Condition(columns[1], "is missing"),
        ),
        levels=(Levels(columns[0], (level, "x")),),
        ranges=(Range(columns[1], *ends),),
        bands=(Band(columns[2], tuple(ends)),),
        log=(columns[3],),
        categorical=(columns[4],),
        missing="drop",
        person=columns[4],
    )
    job = ClusterJob(columns=tuple(columns), k=2, starts=3, epsilon=0.25, selection=selection)
    if is_rules:
        shares = {"min_support": Ratio(3, 10**6), "min_confidence": Ratio(1, 8)}
        job = ItemsetJob(**shares, then_items=(level,), exact=True, selection=selection)
    form = JobForm(kind_of(job), columns)
    assert form.read(form.filled(job, selection), job) == job


@pytest.mark.parametrize("name", KINDS)
def test_every_command_line_option_of_a_job_is_on_its_form(name):
    kind = kind_named(name)
    shown = {one.name for one in JobForm(kind, COLUMNS).fields}
    in_builder = {"where", "categorical", "levels", "ranges", "log", "bands"}
    assert {one.name for one in declared(kind.settings) if one.option} <= shown | in_builder


class Trimmed(JobSettings, frozen=True, kw_only=True, tag="trimmed"):
    column: Annotated[str, Setting("Column to trim", names_columns=True)]
    share: Annotated[float, Setting("Share", section="Trimming")] = 0.1
    side: Annotated[Literal["both", "top"], Setting("Side")] = "both"


class Trimming(Clustering):
    settings = Trimmed


def test_a_new_kind_needs_no_edit_to_get_a_form():
    form = JobForm(Trimming(), COLUMNS)
    widgets = {one.name: one.widget for one in form.fields[:3]}
    assert widgets == {"column": "select", "share": "decimal", "side": "select"}
    typed = Form([("column", COLUMNS[1]), ("share", "0.25"), ("side", "top")])
    assert form.read(typed, None) == Trimmed(column=COLUMNS[1], share=0.25, side="top")


@pytest.mark.parametrize(
    ("columns", "place"),
    [
        (["floor_area", "longitude", "latitude"], ["latitude", "longitude"]),
        (["plate", "pickupLng", "pickup_lat"], ["pickup_lat", "pickupLng"]),
        (["floor_area", "platelets", "salons"], ["", ""]),
    ],
)
def test_the_globe_is_guessed_from_names_alone(columns, place):
    form = JobForm(kind_named("cluster"), columns).blank(columns, 5)
    assert [form.text("latitude"), form.text("longitude")] == place


def test_reading_options_come_back_from_their_form_unchanged():
    options = ReadOptions(
        header=False,
        decimal=",",
        na=("-9", "n, a"),
        na_in=(("chol", "0"),),
        rename=(("a=b", "c"),),
        types=(("cp", "category"),),
        exclude=("x, y",),
        skip_fields=2,
        case_sensitive=True,
    )
    assert reading.read(Form(reading.filled(options))) == options
    on_command_line = {one.name for one in inspect.params} - {"source"}
    assert on_command_line <= {one.name for one in reading.FIELDS}


def test_advice_names_a_field_or_links_a_page():
    assert reworded("<b> (--sheet chooses). Now run `hushmine share` again.") == (
        "&lt;b&gt; (“Sheet of a workbook” chooses). "
        'Now use <a href="datasets">the Data sets page</a> again.'
    )
    assert reworded("a--sheet, --no-such, `hushmine <i>`") == (
        "a--sheet, --no-such, `hushmine &lt;i&gt;`"
    )


def test_a_mistake_gets_its_cause(client, north):
    share = {"dataset": "more", "source": north.patients}
    mistakes = [
        ("review", TABLE | {"k": "three"}, "“Number of clusters” must be a whole number"),
        ("review", TABLE | {"k": ""}, "“Number of clusters” needs a value"),
        ("review", TABLE | {"k": 0}, "“Number of clusters” must be a whole number from 1"),
        ("review", TABLE | {"columns": ()}, "Choose the columns"),
        ("review", TABLE | {"algorithm": "magic"}, "must be one of"),
        ("review", TABLE | {"dataset": "nothing"}, "no data set named"),
        ("review", TABLE | {"epsilon": "nan"}, "“Epsilon” must be a number"),
        ("review", TABLE | {"epsilon": 1, "exact": "true"}, "“Exact, with no noise” or"),
        ("review", TABLE | term("creatinine", ">"), "“creatinine is over” needs a value"),
        ("review", TABLE | term("creatinine", "ranges", "5"), "like this: 18 to 110"),
        ("review", TABLE | term("", "=", "5"), "needs a column"),
        ("review", TABLE | term("creatinine", "exec", "5"), "needs a column, and what"),
        ("review", BASKETS | {"min_support": 0}, "must be above 0 and at most 100"),
        ("submit", {"dataset": "patients", "job": "{"}, "malformed"),
        ("preview", share | {"source": north.home / "absent.csv"}, "absent.csv"),
        ("preview", share | {"source": ""}, "Say where the data is"),
        ("preview", share | {"rename": "a"}, "“Rename columns”"),
        ("preview", share | {"layout": "round"}, "“Layout of baskets”"),
        ("preview", share | {"columns": "a", "exclude": "b"}, "“Use only these columns” or"),
        ("confirm", {"roster": "an older one"}, "not the one that you checked"),
        ("invite", {"name": "south"}, "already has a member"),
        ("approve", {"id": "zz"}, '<a href="requests">the Requests page</a>'),
    ]
    for page, fields, cause in mistakes:
        told = complaint(client.post(page, **fields))
        assert cause in told and not re.search("--|`|<code>|0.01", told), (page, fields, told)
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
        numbers += map(int, re.findall(r'data-label="Line">(\d+)', text))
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
