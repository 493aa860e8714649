"""A member computes only what it approved, on what it shared, at or above its floor."""

import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from msgspec.structs import replace

from hushmine import limits
from hushmine.errors import InputError, LostError, RefusedError
from hushmine.group import letters, transitions
from hushmine.group.storage import store
from hushmine.jobs.documents import from_json
from hushmine.sources import ReadOptions
from tests.group.sites import CLUSTERS, COLUMNS, RULES, Group, pooled, until

BY_ID = ReadOptions(id="id")
EXACT = CLUSTERS.but(exact=True)
NARROWER = EXACT.but(columns=COLUMNS[:2])
ANY_JOB = {"auto_approve": True, "allow_exact": True}


@pytest.fixture
def willing(relay, tmp_path):
    """Members whose standing approvals take in exact jobs, whose answers can be compared."""
    with Group(tmp_path, relay.url, share=ANY_JOB) as group:
        yield group


def sheet_at(site, request_id):
    info = site.member.request(request_id)
    return " ".join(line for lines in info.sheet.values() for line in lines)


def waits_for_a_person(site, request_id):
    return site.member.request(request_id).needs_decision


def add_a_row(site):
    with site.patients.open("a") as file:
        file.write("late,1,2,3\n")


def test_a_submitted_job_is_decided_at_any_hour_and_runs_when_all_are_online(group, at):
    north, south, west = group
    request_id = at(
        north, "cluster", "--dataset", "patients", "-k", 3, "--exact", "--submit"
    ).out.strip()
    shown = at(south, "requests").out
    for part in (request_id, "north", *COLUMNS, "min_cell", "EXACT", "will learn"):
        assert part in shown
    assert all(one.fingerprint in shown for one in south.member.overview().members)
    assert at(south, "approve", request_id[:5]).status == 0

    group.serve_here(*group)
    until(lambda: "waiting for west" in north.member.request(request_id).status)
    assert not north.member.results()
    assert at(west, "approve", request_id).status == 0
    for site in group:
        until(site.member.results)
        result = from_json(site.member.result(request_id).document.read_bytes())
        assert pooled(result) == pooled(group.rehearsal("patients", EXACT))


def test_a_denial_reaches_the_waiting_requester_with_its_reason(group, at):
    north, south, west = group
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(north.run)
        (request,) = until(south.member.requests)
        assert at(south, "deny", request.id, "--reason", "no \x1b[2J legal basis").status == 0
        with pytest.raises(RefusedError, match=r"south denied the request: no \\x1b\[2J legal"):
            running.result()
    assert not west.member.requests()
    assert at(west, "approve", request.id).status == 3


def test_nobody_deciding_ends_the_wait_by_name_and_withdraws_the_request(group):
    north, south, _ = group
    group.serve_here(south)
    with pytest.raises(LostError, match=r"south is silent or has not approved.*west is not online"):
        north.run(timeout=1)
    assert not south.member.requests()


def test_a_request_under_a_floor_is_refused_and_can_be_made_again_above_it(willing, at):
    north, south, west = willing
    west.share(min_cell=10, **ANY_JOB)
    willing.serve_here(south, west)
    assert north.member.datasets()[0].min_cell == 10
    for job in (
        ["cluster", "--dataset", "patients", "-k", 3, "--exact"],
        ["itemsets", "--dataset", "prescriptions", "--min-support", 0.2, "--exact"],
    ):
        own = at(north, *job, "--min-cell", 2)
        assert own.status == 3 and "This member's floor" in own.err
        other = at(north, *job)
        assert other.status == 3 and "west refused" in other.err and "min_cell 10" in other.err
        assert at(north, *job, "--min-cell", 10).status == 0


def test_a_missing_column_is_named_with_its_member_and_nothing_local(willing):
    north, south, west = willing
    west.patients.write_text(west.patients.read_text().replace("bilirubin", "private_name"))
    west.share(**ANY_JOB)
    willing.serve_here(south, west)
    with pytest.raises(InputError, match=r"west refused.*'bilirubin'") as caught:
        north.run(job=EXACT)
    assert "private_name" not in str(caught.value) and "west-patients" not in str(caught.value)
    assert north.member.datasets()[0].members[2].status == "ready, with other columns"


def test_columns_match_by_name(willing):
    north, south, west = willing
    expected = pooled(willing.rehearsal("patients", EXACT))
    head, *rows = [",".join(line.split(",")[::-1]) for line in west.patients.read_text().split()]
    west.patients.write_text("\n".join([head.upper(), *rows]))
    west.share(**ANY_JOB)
    willing.serve_here(south, west)
    assert pooled(north.run(job=EXACT)) == expected


def test_a_member_with_other_units_is_told_and_nobody_else(willing):
    north, south, west = willing
    head, *rows = [line.rsplit(",", 1) for line in west.patients.read_text().split()]
    scaled = [f"{start},{float(last) * 1000}" for start, last in rows[:12]]
    west.patients.write_text("\n".join([",".join(head), *scaled]))
    west.share(**ANY_JOB)
    _, server = willing.serve_here(south, west)
    result = north.run(job=EXACT)
    (kept,) = until(west.member.results)
    assert any("bilirubin" in note and "units" in note for note in kept.record.notes)
    assert set(kept.record.notes) <= set(server.jobs()[0].notes)
    assert not any("units" in note for note in result.found.notes)


def test_only_what_is_shared_by_name_can_be_asked_for(willing):
    north, south, west = willing
    west.member.unshare("Patients")
    willing.serve_here(south, west)
    with pytest.raises(RefusedError, match=r"west refused.*no data set named 'patients'"):
        north.run(job=EXACT)
    request_id = north.member.submit("patients", CLUSTERS)
    assert "shares no data set" in sheet_at(west, request_id)
    west.share()
    assert west.member.approve(request_id).approved_by.count("west") == 1


def test_data_that_changed_after_sharing_is_not_used(willing):
    north, south, west = willing
    willing.serve_here(south, west)
    head, *rows = west.patients.read_text().split()
    west.patients.write_text("\n".join([head, *rows[::-1], ""]))
    assert north.run(job=EXACT).found.rows == 360
    add_a_row(west)
    with pytest.raises(RefusedError, match="west stopped the job: its data has changed") as caught:
        north.run(job=EXACT)
    assert not any(char.isdigit() for char in str(caught.value))
    assert [one.event for one in north.member.ledger()].count("start") == 1

    _, warnings = west.member.share("patients", west.patients, BY_ID, **ANY_JOB)
    assert "rows that were added" in warnings[0]
    assert north.run(job=EXACT).found.rows == 361


def test_an_approval_is_for_the_data_as_it_was(group):
    north, south, west = group
    request_id = north.member.submit("patients", CLUSTERS)
    south.member.approve(request_id)
    add_a_row(west)
    with pytest.raises(RefusedError, match="has changed since it was shared"):
        west.member.approve(request_id)
    add_a_row(south)
    south.share()
    assert "south refused the job: its data has changed" in north.member.request(request_id).status


def test_an_approval_expires(group, monkeypatch):
    north, south, _ = group
    request_id = north.member.submit("patients", CLUSTERS, days=1)
    south.member.approve(request_id)
    monkeypatch.setattr(transitions, "now", lambda: int(time.time()) + 86_401)
    assert not south.member.requests()
    assert "expired" in south.member.ledger()[-1].text


def test_a_person_can_move_a_standing_approval_to_another_selection(willing):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run(job=EXACT)
    same = EXACT.but(k=4, seed=9, algorithm="bisecting", scale=True, columns=COLUMNS[::-1])
    assert not waits_for_a_person(south, north.member.submit("patients", same))

    request_id = north.member.submit("patients", NARROWER)
    assert waits_for_a_person(south, request_id) and "a single row" in sheet_at(south, request_id)
    south.member.approve(request_id)
    west.member.approve(request_id, standing=True)
    again = north.member.submit("patients", NARROWER)
    assert waits_for_a_person(south, again) and not waits_for_a_person(west, again)


def test_a_new_name_does_not_hide_that_the_rows_have_changed(willing):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run(job=NARROWER)
    add_a_row(west)
    _, warnings = west.member.share("this year", west.patients, BY_ID)
    assert "rows that were added" in warnings[0]


def test_sharing_again_takes_in_a_change_that_only_the_other_kind_sees(group):
    north = group.sites[0]
    rows = [f"{at % 7}.5,{at}.25,{'gout' if at % 2 else 'asthma'}" for at in range(40)]
    for diagnosis in ("gout", "eczema"):
        text = "\n".join(["dose,weight,diagnosis", *rows])
        north.patients.write_text(text.replace("gout", diagnosis))
        assert north.member.share("visits", north.patients)[0].preview.kind == "table"
        assert any(diagnosis in key for key in north.member.load("visits", "baskets").data.keys)


def test_a_newcomer_is_told_what_jobs_without_it_could_expose(group):
    north, east = group.sites[0], group.admit("east")
    _, (_, risk, step) = east.member.share("patients", east.patients, BY_ID, **ANY_JOB)
    assert "before you joined" in risk and "hushmine trust" in step
    for site in group:
        site.trust()
    request_id = north.member.submit("patients", EXACT)
    assert risk in sheet_at(east, request_id) and risk not in sheet_at(group.sites[2], request_id)


def test_asking_for_a_result_says_what_has_become_of_its_request(group, at):
    north, south, _ = group
    request_id = north.member.submit("patients", CLUSTERS)
    waiting = at(north, "results", request_id)
    assert waiting.status == 2 and "waiting for south, west" in waiting.err
    south.member.deny(request_id, "no legal basis")
    denied = at(north, "results", request_id[:6])
    assert denied.status == 3 and "south denied the request: no legal basis" in denied.err
    assert "No result has an id" in at(north, "results", "nothing").err


def test_closed_requests_cannot_fill_a_members_state(group, monkeypatch):
    north, south, _ = group
    monkeypatch.setattr(
        limits, "MAX_WAITING_BYTES", 3 * letters.OVERHEAD + 2 * len(msgspec.json.encode(CLUSTERS))
    )
    for _ in range(5):
        north.member.deny(north.member.submit("patients", CLUSTERS))
    request_id = north.member.submit("patients", CLUSTERS)
    assert len(south.member.requests(closed=True)) == 3
    assert "no room" in north.member.request(request_id).status


def test_a_rule_that_was_fixed_meanwhile_takes_back_its_approval(willing):
    north, south, west = willing
    waiting = north.member.submit("patients", EXACT)
    assert not waits_for_a_person(south, waiting)
    narrower = west.member.submit("patients", NARROWER)
    assert "other rows or columns" in sheet_at(south, narrower)
    south.member.approve(narrower, standing=True)
    assert "standing approval has changed" in north.member.request(waiting).status


def test_asking_again_and_again_does_not_show_how_many_rows_a_member_has(willing):
    north, south, _ = willing
    for min_cell in (119, 121):  # South has 120.
        request_id = north.member.submit("patients", replace(CLUSTERS, min_cell=min_cell))
        assert "south" in south.member.request(request_id).approved_by
        north.member.deny(request_id)


def test_a_standing_rule_covers_one_roster(willing):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run(job=EXACT)
    willing.admit("east")
    for site in willing:
        site.trust()
    assert waits_for_a_person(south, north.member.submit("patients", CLUSTERS.but(exact=False)))
    request_id = north.member.submit("patients", EXACT)
    assert waits_for_a_person(south, request_id)
    assert "learns the totals of east alone" in sheet_at(south, request_id)


def test_a_standing_rule_does_not_open_a_tables_text_to_mining(willing):
    north, south, west = willing
    for site in willing:
        rows = [f"{at % 7}.5,{at}.25,{'gout' if at % 2 else 'asthma'}" for at in range(40)]
        site.patients.write_text("\n".join(["dose,weight,diagnosis", *rows]))
    north.member.share("visits", north.patients, ReadOptions(layout="table"))
    south.member.share("visits", south.patients, **ANY_JOB)
    west.member.share("visits", west.patients, kind="table")
    request_id = north.member.submit("visits", RULES)
    assert waits_for_a_person(south, request_id)
    assert "columns that were skipped" in sheet_at(south, request_id)
    with pytest.raises(RefusedError, match="shared as a table"):
        west.member.approve(request_id)


@pytest.mark.parametrize("job", [b'{"kind":"cluster","columns":["a"],"k":2,"path":"/etc"}', b"["])
def test_a_job_is_typed_values_only(willing, job):
    north, south, _ = willing
    sound = north.tracked(north.member.submit("patients", CLUSTERS)).request
    with north.member.store.change() as snapshot:
        snapshot.send(unsound := replace(sound, job=job))
    north.member.overview()
    assert "malformed" in south.member.request(unsound.id).status


def test_a_call_starts_nothing_that_was_not_approved(group):
    north, south, _ = group
    (server,) = group.serve_here(south)
    request_id = north.member.submit("patients", CLUSTERS)
    with north.member.store.change() as snapshot:
        snapshot.send(letters.Call(request_id))
    north.member.overview()
    marker = north.member.submit("prescriptions", RULES)
    until(lambda: south.tracked(marker))
    assert waits_for_a_person(south, request_id) and not server.jobs()


def test_a_replayed_request_does_not_run_again(willing):
    north, south, west = willing
    server, _ = willing.serve_here(south, west)
    job_id = north.run(job=EXACT).attestation.job_id
    until(lambda: not server.jobs()[0].running)
    with south.member.store.change() as snapshot:
        request = snapshot.state.requests.pop(job_id).request  # As when it has been forgotten.
    assert request.expires > store.now()
    with north.member.store.change() as snapshot:
        snapshot.send(request)
        snapshot.send(letters.Call(job_id))
    marker = north.member.submit("prescriptions", RULES)
    until(lambda: south.tracked(marker))
    assert south.tracked(job_id) is None and len(server.jobs()) == 1


def test_a_relative_source_is_found_from_any_folder(group, at, monkeypatch):
    north = group.sites[0]
    monkeypatch.chdir(north.patients.parent)
    assert at(north, "share", "again", north.patients.name, "--id", "id").status == 0
    monkeypatch.chdir(north.home)
    assert north.member.load("again", "table").data.count == 120
    listed = at(north, "datasets", "--json").json["datasets"][0]
    assert [one["status"] for one in listed["members"]] == ["ready", *["has not shared it"] * 2]


def test_data_sets_are_not_named_to_an_unconfirmed_roster(group):
    assert not group.admit("east").member.datasets()
    group.sites[0].member.overview()
    assert not group.sites[3].member.datasets()
    group.sites[0].trust()
    assert b"patients" in msgspec.json.encode(group.sites[3].member.datasets())


def test_giving_a_row_to_another_person_is_a_change_of_the_source(group):
    north = group.sites[0]
    north.patients.write_text(north.patients.read_text().replace("north-7,", "north-8,"))
    with pytest.raises(RefusedError, match="has changed since it was shared"):
        north.member.load("patients", "table")


def test_a_table_with_many_ids_offers_none_of_them_as_columns(group):
    north, ids = group.sites[0], [f"ward{at}_id" for at in range(30)]
    rows = [",".join([*(f"W{at}-{row}" for at in range(30)), f"{row}.5"]) for row in range(40)]
    north.patients.write_text("\n".join([",".join([*ids, "dose"]), *rows]))
    own, _ = north.member.share("wards", north.patients, ReadOptions(exclude=ids[:1]), kind="table")
    assert own.preview.columns == ("dose",) and ids[1] in own.preview.ids
    assert north.member.load("wards", "table").data.count == 40
