"""A request can test only those columns of a basket file that were shared, as they were shared."""

import pytest

import hushmine as hm
from hushmine.errors import InputError, RefusedError
from hushmine.selection import Selection
from hushmine.selection.baskets import select_baskets
from hushmine.settings import build
from hushmine.sources import ReadOptions
from tests.group.sites import PASSPHRASE, WILLING


def visits(site, positive=range(0, 60, 3)):
    path = site.home.with_name(f"{site.name}-visits.csv")
    rows = [
        f"{visit},{item},{'pos' if visit in positive else 'neg'},w{visit % 2}"
        for visit in range(60)
        for item in ("statin", "aspirin")
    ]
    path.write_text("\n".join(["visit,item,hiv,ward", *rows]))
    return path


def test_a_group_tests_a_shared_column_and_no_other(willing):
    for site in willing:
        site.member.share("visits", visits(site), ReadOptions(exclude=("ward",)), **WILLING)
    north, *others = willing
    willing.serve_here(*others)
    dataset = hm.Group.open(passphrase=PASSPHRASE, home=north.home).dataset("visits")
    with pytest.raises(InputError, match="has no column 'ward'"):
        hm.frequent_itemsets(dataset, 0.5, exact=True, where=["ward = w1"])
    assert hm.frequent_itemsets(dataset, 0.5, exact=True, where=["hiv = pos"]).rows == 60


def test_a_change_beside_the_items_is_a_change_of_the_source(group):
    north = group.sites[0]
    north.member.share("visits", visits(north), ReadOptions())
    assert north.member.load("visits", "baskets").data.count == 60
    visits(north, positive=[1, *range(3, 60, 3)])
    with pytest.raises(RefusedError, match="has changed"):
        north.member.load("visits", "baskets")


def test_a_table_read_as_baskets_offers_no_more_columns(group):
    north = group.sites[0]
    path = north.home.with_name("wards.csv")
    rows = (f"P{row},x{row % 2},y{row % 3},{row % 7 == 0}" for row in range(60))
    path.write_text("\n".join(["pid,a,b,hiv", *rows]))
    north.member.share("wards", path, ReadOptions(columns=("a", "b")))
    baskets = north.member.load("wards", "baskets").data
    with pytest.raises(InputError, match="has no column 'hiv'"):
        select_baskets(baskets, build(Selection, categorical=["hiv"]))


def test_a_share_of_the_first_release_offers_no_column(group):
    north = group.sites[0]
    north.member.share("visits", visits(north), ReadOptions())
    with north.member.store.change() as snapshot:
        share = snapshot.state.share("visits")
        share.pinned, share.columns, share.ids = None, (), ()
        share.fingerprints["baskets"] = share.fingerprints["baskets"][:16]
    baskets = north.member.load("visits", "baskets").data
    for terms in ({"where": ["hiv = pos"]}, {"categorical": ["hiv"]}, {"person": "visit"}):
        with pytest.raises(InputError, match="has no column"):
            select_baskets(baskets, build(Selection, **terms))
