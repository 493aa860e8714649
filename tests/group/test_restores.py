"""Members and relays that come back from a backup, or without their data."""

import json
import subprocess
import sys

import pytest

from hushmine.errors import InputError, LostError, RefusedError
from hushmine.feedback import Feedback
from hushmine.group import Member, recaps, transitions
from hushmine.group.membership.reconciling import go_back
from hushmine.group.running import runner
from tests.group.sites import (
    CLUSTERS,
    NOISY_JOBS,
    PASSPHRASE,
    WILLING,
    Group,
    environment,
    pooled,
    until,
)

NOISY = NOISY_JOBS["many patients"]


@pytest.fixture
def many(relay, tmp_path):
    with Group(tmp_path, relay.url) as group:
        for site in group:
            site.share_many(auto_approve=True)
        yield group


def run_with_all(group, *arguments, **settings):
    """Afterwards nobody is online, and all that was to be posted has been."""
    servers = group.serve_here(*group.sites[1:])
    try:
        return group.sites[0].run(*arguments, **settings)
    finally:
        for server in servers:
            until(lambda server=server: not any(job.running for job in server.jobs()))
            server.stop()
        for site in group:
            site.member.overview()


def test_a_restored_member_takes_the_missed_charges_and_a_person_decides(many):
    north, _, west = many
    run_with_all(many, "many patients")
    restore = west.back_up()
    run_with_all(many, "many patients", NOISY.but(epsilon=None))
    spent = west.spent()
    restore()
    waiting = north.member.submit("many patients", NOISY)

    # Nobody is online. The others' last letters are enough to suspend the approval.
    info = west.member.request(waiting)
    assert info.needs_decision and "restored from a backup" in str(info.sheet)
    assert 2 <= west.spent() < spent
    north.member.overview()
    assert west.spent() == pytest.approx(spent) and west.spent("many prescriptions") == 0
    assert [one.event for one in west.member.ledger()].count("restore") == 1

    west.member.approve(waiting)
    many.serve_here(*many)
    until(lambda: west.tracked(waiting).stage == "done")
    assert west.spent() == pytest.approx(north.spent())


def test_a_restored_member_opens_nothing_even_if_no_letter_tells_it(many, monkeypatch):
    west = many.sites[2]
    restore = west.back_up()
    run_with_all(many, "many patients")
    restore()
    monkeypatch.setattr(recaps, "read", lambda *_: None)
    opened = []
    with pytest.raises(RefusedError, match="west refused the job: it was restored from a backup"):
        run_with_all(many, "many patients", feedback=Feedback(transcript=opened.append))
    assert not opened and "start" not in [one.event for one in west.member.ledger()]
    assert west.spent() == pytest.approx(2, abs=0.01)


def test_a_restored_member_remembers_exact_jobs_and_gets_the_offers_that_it_missed(willing):
    north, _, west = willing
    restore = west.back_up()
    run_with_all(willing)
    north.member.share("later", north.prescriptions)
    assert "later" in [one.name for one in west.member.datasets()]
    restore()
    assert "later" in [one.name for one in west.member.datasets()]
    north.member.overview()
    assert [one.covers_all_jobs for one in west.member.budgets()] == [False, True]
    assert west.member.store.read().state.exposures


def test_a_folder_that_is_up_to_date_keeps_its_standing_approvals(many):
    west = many.sites[2]
    run_with_all(many, "many patients")
    west.back_up()()
    run_with_all(many, "many patients")
    assert "restore" not in [one.event for site in many for one in site.member.ledger()]


def test_requests_are_set_right_after_a_member_is_restored(group):
    north, south, west = group
    denied = north.member.submit("patients", CLUSTERS)
    west.member.overview()
    restore = west.back_up()
    south.member.deny(denied, "no")
    missed = north.member.submit("patients", CLUSTERS)
    forgotten = west.member.submit("patients", CLUSTERS)
    restore()
    for _ in range(3):
        for site in group:
            site.member.overview()
    assert west.member.request(missed).needs_decision
    assert west.member.request(denied).ending == "denied"
    assert "no record of the request" in south.member.request(forgotten).status


@pytest.mark.parametrize("fate", ["lost", "restored"])
def test_letters_that_went_with_the_relays_data_are_sent_again(own_relay, tmp_path, fate):
    with Group(tmp_path, own_relay.url, share={}) as group:
        north, south, west = group
        damage = own_relay.lose_data if fate == "lost" else own_relay.back_up()
        approved, denied = (north.member.submit("patients", CLUSTERS) for _ in range(2))
        for site in (south, west):
            site.member.approve(approved)
        west.member.deny(denied, "no")
        late = west.member.submit("patients", CLUSTERS)
        assert north.tracked(approved).approved_by == ["north"]
        damage()
        group.serve_here(*group)
        for site in group:
            until(lambda site=site: site.tracked(approved).stage == "done")
            until(lambda site=site: site.tracked(denied).outcome == "denied")
            until(lambda site=site: site.tracked(late))


def test_a_request_reaches_a_member_that_was_away_while_the_relay_lost_it(own_relay, tmp_path):
    with Group(tmp_path, own_relay.url, share={}) as group:
        north, south, west = group
        request_id = north.member.submit("patients", CLUSTERS)
        own_relay.restart()
        assert south.member.request(request_id).needs_decision
        own_relay.lose_data()
        north.member.overview()
        assert west.member.request(request_id).needs_decision


@pytest.fixture
def forked(own_relay, tmp_path):
    """The members have removed east. The relay has forgotten that, and has let `late` in."""
    with Group(tmp_path, own_relay.url, ("north", "south", "west", "east"), WILLING) as group:
        code = group.sites[0].member.invite("late")
        restore = own_relay.back_up()
        group.sites[0].member.remove("east")
        group.sites[1].member.overview()
        restore()
        group.late = Member.join(PASSPHRASE, code, tmp_path / "late")
        yield group


def test_a_forked_roster_is_reconciled_and_the_removed_member_stays_out(forked, at):
    north, south, west, east = forked
    server = forked.enter_context(south.member.server())
    shown = at(north, "members")
    assert shown.status == 0 and "east" not in shown.out and "hushmine reconcile" in shown.err
    assert at(north, "doctor").status == 4 and at(north, "reconcile").status != 0

    mended = at(north, "reconcile", "--yes")
    assert "Only here: north removed east." in mended.out and "again: east" in mended.out
    assert at(south, "reconcile", "--yes").status == 0
    until(lambda: server.client.online)
    views = [member.overview() for member in (north.member, south.member, west.member, forked.late)]
    assert len({view.roster_fingerprint for view in views}) == 1
    assert [one.name for one in views[0].members] == ["north", "south", "west", "late"]
    assert not any(view.confirmed for view in views)
    with pytest.raises(RefusedError, match="north removed east"):
        east.member.overview()
    assert at(north, "trust", "--yes").status == 0
    assert "nothing to mend" in at(north, "reconcile").out


def test_a_reconciliation_that_is_cut_short_lets_nobody_confirm_the_removed_member(forked):
    north = forked.sites[0]
    go_back(north.member.store, north.member.fork())
    with pytest.raises(RefusedError, match="east was removed before"):
        north.trust()
    north.member.remove("east")
    north.trust()


def test_leave_works_in_a_fork_and_without_a_relay(forked, own_relay, at):
    north, south, *_ = forked
    assert at(north, "leave").status == 0
    assert "north" not in [one.name for one in forked.late.overview().members]
    own_relay.kill()
    left = at(south, "leave")
    assert left.status == 0 and "could not tell the others" in left.err
    assert "south left" in south.member.departure


def test_a_member_whose_joining_the_relay_forgot_is_told_what_to_do(own_relay, tmp_path):
    with Group(tmp_path, own_relay.url) as group:
        restore = own_relay.back_up()
        east = group.admit("east")
        restore()
        group.sites[1].member.remove("west")
        assert "join again with a new invitation" in east.member.overview().relay_error
        assert not east.member.leave()
        again = Member.join(PASSPHRASE, group.sites[1].member.invite("east"), east.home)
        assert again.overview().relay_error is None


DIES_AT = """
import os, sys
from hushmine.cli.main import run
from hushmine.group.running import runner

def die(*arguments):
    if "{step}" == "complete":
        runner.Meeting.leave_now()
    os._exit(9)

attach = runner.Meeting.held
def held(meeting, client):
    runner.Meeting.leave_now = meeting.link.finish
    return attach(meeting, client)

runner.Meeting.held = held
setattr(runner.{owner}, "{step}", die)
run(["serve"])
"""


def serve_until(site, owner, step):
    script = DIES_AT.format(owner=owner, step=step)
    settings = environment(HUSHMINE_HOME=str(site.home))
    return subprocess.Popen([sys.executable, "-c", script], env=settings, stderr=subprocess.DEVNULL)


def test_a_member_killed_after_signing_gets_its_result_and_its_labels(willing, at, tmp_path):
    north, south, west = willing
    willing.serve_here(south)
    with serve_until(west, "archive", "complete") as process:
        try:
            result = north.run(timeout=120)
            assert process.wait(60) == 9
        finally:
            process.kill()
    job_id = result.attestation.job_id
    assert not (west.home / "jobs" / job_id / "result.json").exists()
    until(lambda: south.tracked(job_id).stage == "done")
    until(west.member.results)
    assert pooled(west.member.verified(job_id)) == pooled(result)
    assert at(west, "results", job_id, "--out", tmp_path / "out").status == 0
    assert len((tmp_path / "out/labels.csv").read_text().splitlines()) == 121
    assert west.tracked(job_id).stage == "done" and not list(west.home.rglob("draft-*"))


def test_a_killed_members_ledger_admits_openings_when_the_others_ending_comes_first(willing):
    north, south, west = willing
    willing.serve_here(south)
    with serve_until(west, "JobRunner", "_sign") as process:
        try:
            until(lambda: north.member.overview().members[2].online)
            with pytest.raises(LostError, match="west"):
                north.run(timeout=3)
        finally:
            process.kill()
    with west.member.store.change() as snapshot:
        ((job_id, tracked),) = snapshot.state.requests.items()
        ending = north.tracked(job_id).own_ending or south.tracked(job_id).own_ending
        transitions.follow(snapshot, tracked, snapshot.others[0], ending)
    texts = {one.event: one.text for one in west.member.ledger()}
    assert (
        "contact with west was lost" in texts["end"] and "may have been opened" in texts["opened"]
    )


def test_a_member_that_cannot_save_its_result_does_not_sign(willing, monkeypatch):
    north, south, west = willing
    willing.serve_here(south, west)
    save = runner.archive.save_draft

    def fail_at_west(folder, *rest):
        if folder == west.home:
            raise OSError(28, "No space left on device")
        save(folder, *rest)

    monkeypatch.setattr(runner.archive, "save_draft", fail_at_west)
    with pytest.raises(InputError, match="west stopped the job"):
        north.run()
    assert not any(site.member.results() for site in willing)
    # The others have signed. They learn that west never did, and clear their drafts away.
    until(lambda: not north.member.results() and not list(north.home.rglob("draft-*")))
    assert not list(north.home.rglob("labels.csv"))


def test_results_shows_nothing_that_was_altered_or_swapped(willing, at):
    north = willing.sites[0]
    first, second = (
        north.member.result(run_with_all(willing, job=job).attestation.job_id)
        for job in (CLUSTERS, CLUSTERS.but(k=2))
    )
    document = json.loads(first.document.read_bytes())
    document["centers"][0][0] += 1
    for content in (json.dumps(document).encode(), second.document.read_bytes()):
        first.document.write_bytes(content)
        shown = at(north, "results", first.record.id)
        assert (shown.status, shown.out) == (3, "")


def test_leaving_and_joining_again_gives_no_epsilon_back(group):
    north, _, west = group
    west.share(spent=3)
    assert west.member.leave()
    Member.join(PASSPHRASE, north.member.invite("west"), west.home)
    west.share()
    assert west.spent("patients") == pytest.approx(3, abs=0.01)
