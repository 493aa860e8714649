"""Each data set's total of epsilon, and what a standing approval covers."""

import shutil
import sqlite3

import pytest

from hushmine.errors import InputError, RefusedError
from hushmine.group.consent import budget, standing
from hushmine.group.consent.shares import Rule, View
from hushmine.jobs.kinds import KINDS, kind_named
from hushmine.privacy.accounting import Spend
from hushmine.selection import Selection
from hushmine.settings import build, declared
from hushmine.sources import ReadOptions
from tests.group.sites import COLUMNS, Group, until
from tests.jobs.row_count import KIND
from tests.jobs.settings import jobs_with_one_change

BY_ID = ReadOptions(id="id")


@pytest.fixture
def willing(relay, tmp_path):
    """Standing approvals as they are by default: for noisy jobs only."""
    with Group(tmp_path, relay.url, share={"auto_approve": True}) as group:
        yield group


@pytest.fixture
def count(count_job):
    return lambda **settings: build(count_job, **{"column": COLUMNS[0]} | settings)


def spent(site, dataset="patients"):
    return next(one.spent for one in site.member.budgets() if one.name == dataset)


def settled(group):
    """A member frees what it did not send just after the requester has its answer."""
    for site in group:
        until(lambda site=site: not any(one.stage == "running" for one in site.member.requests()))


def seen_by(site, requester, job, dataset="patients"):
    request_id = requester.member.submit(dataset, job)
    info = site.member.request(request_id)
    if info.stage == "waiting":
        requester.member.deny(request_id)
    return info


def text_of(info):
    return " ".join(line for lines in info.sheet.values() for line in lines)


def test_a_new_kind_of_job_runs_in_a_group_and_every_member_is_charged(willing, count, at):
    north, south, west = willing
    willing.serve_here(south, west)
    results = [north.run(job=count(epsilon=1)) for _ in range(2)]
    assert results[0].found.rows != results[1].found.rows
    assert all(abs(result.found.rows - 360) < 40 for result in results)
    settled(willing)
    for site in willing:
        shown = at(site, "budget", "--json").json["datasets"]
        assert {one["name"]: one["spent"] for one in shown} == {
            "patients": 1.455,
            "prescriptions": 0,
        }
        assert (shown[0]["limit"], shown[0]["hard"]) == (10, False)
    job_id = results[0].attestation.job_id
    assert at(west, "verify", job_id).status == 0
    assert "Noisy: epsilon 1" in at(west, "results", job_id).out
    assert [one.details["epsilon"] for one in west.member.ledger() if one.event == "budget"] == [
        1,
        1,
    ]


def test_past_the_limit_a_person_decides_and_sees_the_total(willing, count):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run(job=count(epsilon=8))
    settled(willing)
    assert not seen_by(south, north, count(epsilon=1, min_cell=6), "Patients").needs_decision
    settled(willing)
    request_id = north.member.submit("patients", count(epsilon=8))
    info = south.member.request(request_id)
    assert info.needs_decision and "would pass epsilon 10" in text_of(info)
    assert 8 <= round(info.charge.before, 2) < 8.2 and 12 < info.charge.after < 12.3
    assert f"at most {info.charge.after:.3g} after it" in text_of(info)
    willing.serve_here(north)
    for site in (south, west):
        site.member.approve(request_id)
    until(lambda: spent(south) > 12)


def test_requests_that_wait_together_count_together(willing, count):
    north, south, _ = willing
    first, second = (north.member.submit("patients", count(epsilon=8)) for _ in range(2))
    assert [south.member.request(one).needs_decision for one in (first, second)] == [False, True]


def test_a_job_that_chooses_too_much_ends_having_spent_only_its_first_count(willing, count):
    north, south, west = willing
    west.member.share("patients", west.patients, BY_ID, auto_approve=True, spent=8)
    willing.serve_here(south, west)
    with pytest.raises(RefusedError, match=r"west.*Ask again with --epsilon 8,"):
        north.run(job=count())
    settled(willing)
    assert 8 < spent(west) < 8.01
    assert north.run(job=count(wanted=2)).run.protection.epsilon == 2


def test_a_budget_refuses_whoever_approves(group, count, at):
    north, _, west = group
    assert at(west, "share", "patients", west.patients, "--budget", 3, "--spent", 2).status == 0
    for job, cause in ((count(epsilon=3), "no room"), (count(exact=True), "rules out exact")):
        assert cause in seen_by(west, north, job).status
        with pytest.raises(RefusedError, match=cause):
            west.member.submit("patients", job)
    assert seen_by(west, north, count(epsilon=1)).needs_decision
    assert at(west, "budget", "--json").json["datasets"][0]["hard"] is True
    assert "budget of 3 is lifted" in at(west, "share", "patients", west.patients).err
    assert at(west, "share", "x", west.patients, "--budget", 3, "--allow-exact").status == 2


def test_the_cost_is_on_disk_before_anything_is_sent(willing, count, monkeypatch):
    from hushmine.secure.joint import SecureJoint

    north, south, west = willing
    willing.serve_here(south, west)
    recorded, total = [], SecureJoint._total

    def watched(joint, ring, elements):
        if joint.is_noisy:
            state = willing.sites[joint.channels.seat].member.store.read().state
            on_disk = budget.total(budget.account_of(state, state.share("patients"))).cost
            recorded.append(on_disk >= joint.accountant.spent > 0)
        return total(joint, ring, elements)

    monkeypatch.setattr(SecureJoint, "_total", watched)
    north.run(job=count())
    assert recorded == [True] * 6


def test_a_total_follows_the_rows(group, tmp_path):
    north = group.sites[0]
    share = north.member.share
    share("patients", north.patients, BY_ID, spent=2)
    share("patients", north.patients, BY_ID, spent=2)
    copy = shutil.copy(north.patients, tmp_path / "copy.csv")
    share("copied", copy, ReadOptions(columns=COLUMNS[:1]))
    with north.patients.open("a") as file:
        file.write("late,1,2,3\n")
    north.member.unshare("patients")
    share("grown", north.patients, ReadOptions(columns=COLUMNS[1:]))
    share("patients", group.sites[1].patients, BY_ID, spent=1)
    share("apart", group.sites[2].patients, BY_ID)
    totals = {one.name: round(one.spent, 2) for one in north.member.budgets()}
    assert totals == {"patients": 2, "copied": 2, "grown": 2, "apart": 0, "prescriptions": 0}

    with pytest.raises(RefusedError, match="not new"):
        share("patients", group.sites[1].patients, BY_ID, new_people=True)
    north.patients.write_text("id,a\nx,1\ny,2\n")
    assert share("patients", north.patients, BY_ID, new_people=True)[0].budget.spent == 0
    assert spent(north, "copied") == pytest.approx(2, abs=0.01)


def test_two_tables_of_a_database_are_apart_until_a_query_could_read_both(group, tmp_path):
    share, path = group.sites[0].member.share, tmp_path / "clinic.sqlite"
    with sqlite3.connect(path) as database:
        database.executescript(
            "create table a (x, y); insert into a values (1.5, 2), (3, 4.5);"
            "create table b (x, y); insert into b values (5.5, 6), (7, 8.5);"
        )
    database.close()
    share("a", path, ReadOptions(table="a"), spent=2)
    assert share("b", path, ReadOptions(table="b"))[0].budget.spent == 0
    assert share("c", path, ReadOptions(query="select x + 1 as z from a"))[0].budget.spent > 1.99


def test_forgotten_charges_are_taken_over_and_never_lowered(group):
    with group.sites[0].member.store.change() as snapshot:
        state, share = snapshot.state, snapshot.state.share("patients")
        budget.reserve(state, share, "job", Spend(0.5, 1), by_rule=False)
        remembered = budget.totals(state, running={"job": 8})
        state.accounts = []
        for _ in range(2):
            budget.raise_to(state, remembered)
    assert spent(group.sites[0]) == pytest.approx(8, abs=0.002)


def test_an_exact_job_goes_to_a_person_unless_allowed_and_then_on_one_selection(willing, count):
    north, south, west = willing
    exact = count(exact=True)
    info = seen_by(south, north, exact)
    assert info.needs_decision and info.is_exact and "give rows away" in text_of(info)
    south.share(auto_approve=True, allow_exact=True)
    west.share(auto_approve=True, min_cell=1)
    south.member.share("again", south.patients, BY_ID, auto_approve=True, allow_exact=True)
    north.member.share("again", north.patients, BY_ID)
    others = [count(exact=True, column=COLUMNS[1]), count(exact=True, where="creatinine > 9")]

    waiting = north.member.submit("patients", exact)
    assert seen_by(south, north, others[0]).needs_decision
    north.member.deny(waiting)
    willing.serve_here(south, west)
    assert north.run(job=exact).found.rows == 360
    settled(willing)
    assert not seen_by(south, north, count(exact=True, above=5)).needs_decision
    south.share(auto_approve=True, allow_exact=True)
    for other in others:
        for dataset in ("patients", "again"):
            info = seen_by(south, north, other, dataset)
            assert info.needs_decision and "a single row" in text_of(info)
    assert not south.member.budgets()[0].covers_all_jobs


def test_a_setting_with_no_declaration_is_shown_and_goes_to_a_person(willing, count):
    north, south, _ = willing
    assert not seen_by(south, north, count(where="creatinine > 9")).needs_decision
    info = seen_by(south, north, count(undeclared=90))
    assert info.needs_decision and "undeclared: 90" in text_of(info)


@pytest.mark.parametrize("kind", [*map(kind_named, KINDS), KIND], ids=lambda kind: kind.name)
def test_each_setting_either_may_vary_or_is_held_by_a_standing_approval(kind):
    may_vary = {one.name: one.setting.may_vary for one in declared(kind.settings)}
    for name, base, changed in jobs_with_one_change(kind.settings):
        if may_vary[name] != "always":
            held = [standing.choices(job, may_vary[name]) for job in (base, changed)]
            assert held[0] != held[1], name
    assert not {"always"} & {may_vary[name] for name in Selection.__struct_fields__}


def test_an_approval_from_the_first_release_does_not_widen(willing, count):
    north, south, _ = willing
    clusters = kind_named("cluster").settings(columns=COLUMNS, k=3)
    with south.member.store.change() as snapshot:
        view = View("table", 5, tuple(sorted(COLUMNS)), "euclidean")
        snapshot.state.share("patients").rule = Rule("table", snapshot.roster.head, view)
    assert not seen_by(south, north, clusters.but(k=4, seed=2)).needs_decision
    for wider in (
        clusters.but(scale=True),
        clusters.but(columns=COLUMNS[:2]),
        clusters.but(exact=True),
        clusters.but(selection=Selection(log=COLUMNS[:1])),
        count(),
    ):
        assert seen_by(south, north, wider).needs_decision


def test_a_condition_cannot_reach_a_column_that_was_not_shared(willing, count):
    north, south, _ = willing
    south.member.share("patients", south.patients, ReadOptions(exclude=COLUMNS[1:2]))
    for reaching in ({"where": "creatinine > 1"}, {"person": "creatinine"}):
        assert "no column 'creatinine'" in seen_by(south, north, count(**reaching)).status
    with pytest.raises(InputError, match="no column 'id'"):
        north.member.submit("patients", count(where="id = north-1"))
    assert seen_by(south, north, count(person="id")).needs_decision


def test_a_dry_run_shows_the_sheet_and_sends_nothing(group, at, tmp_path):
    north, south, _ = group
    asked = ["--dataset", "patients", "-k", 3, "--purpose", "<b>Anaemia</b>, ref. 27/4"]
    outcome = at(north, "cluster", *asked, "--dry-run", "--out", tmp_path / "plan")
    assert outcome.status == 0 and "Your budget" in outcome.out
    page = (tmp_path / "plan/plan.html").read_text()
    assert "&lt;b&gt;Anaemia&lt;/b&gt;, ref. 27/4" in page and "south" in page
    assert not south.member.requests() and not north.member.requests(closed=True)


def test_a_sheet_counts_each_waiting_job_at_its_cap(group, count):
    north = group.sites[0]
    *_, third = (north.member.submit("patients", count()) for _ in range(3))
    charge = north.member.request(third).charge
    assert (charge.before, charge.after) == pytest.approx((12.13, 15.56), abs=0.03)


def test_a_budget_binds_the_rows_under_every_name(group, count):
    north = group.sites[0]
    north.member.share("patients", north.patients, BY_ID, budget=2)
    own, _ = north.member.share("again", north.patients, BY_ID, auto_approve=True)
    assert (own.budget.limit, own.budget.hard) == (2, True)
    for job in (count(epsilon=8), count(exact=True)):
        with pytest.raises(RefusedError, match="budget"):
            north.member.submit("again", job)


@pytest.mark.parametrize("whole", ["", "*.csv"])
def test_a_file_shares_the_total_of_its_folder_or_pattern(group, tmp_path, whole):
    north, folder = group.sites[0], tmp_path / "months"
    folder.mkdir()
    for month, site in enumerate(group.sites[1:]):
        shutil.copy(site.patients, folder / f"{month}.csv")
    north.member.share("year", folder / whole, BY_ID, spent=2)
    assert north.member.share("month", folder / "1.csv", BY_ID)[0].budget.spent == 2
