"""Release 0.1 itself, taken from the repository's history, in a group with this one."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import msgspec
import pytest

from hushmine.errors import RefusedError
from hushmine.group import Member, inbox, letters
from tests.group.sites import (
    CLUSTERS,
    PASSPHRASE,
    WILLING,
    Group,
    Site,
    environment,
    pooled,
    until,
)

FIRST_RELEASE = "a8b8b02"


@pytest.fixture(scope="module")
def old_source(tmp_path_factory):
    command = ["git", "archive", FIRST_RELEASE, "src"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the first release")
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def test_a_member_of_the_first_release_is_named_and_runs_jobs_once_upgraded(
    old_source, relay, tmp_path, at
):
    def old(*arguments):
        settings = environment(PYTHONPATH=str(old_source), HUSHMINE_HOME=str(tmp_path / "west"))
        command = [sys.executable, "-m", "hushmine", *map(str, arguments)]
        return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=200)

    with Group(tmp_path, relay.url, names=("north", "south")) as group:
        north, south = group
        assert old("join", north.member.invite("west")).returncode == 0
        west = Site(Member.open(PASSPHRASE, tmp_path / "west"), "west", 2)
        for site in group:
            site.trust()
            site.share(**WILLING)
        before_west_spoke = north.member.submit("patients", CLUSTERS)
        assert old("trust", "--yes").returncode == 0
        assert old("share", "patients", west.patients, "--id", "id").returncode == 0
        assert b'"version":1' in (west.home / "state.json").read_bytes()

        with pytest.raises(RefusedError, match="west must upgrade hushmine to the release that"):
            north.run()
        assert "west must upgrade" in north.member.request(before_west_spoke).status
        assert "older release" in at(north, "datasets").out
        assert "west must upgrade" in at(north, "doctor").out
        group.serve_here(south)
        asked = old("cluster", "--dataset", "patients", "-k", 3)
        assert asked.returncode == 3 and "west must upgrade" in asked.stderr
        left_open = old("cluster", "--dataset", "patients", "-k", 3, "--submit").stdout.strip()
        assert "start" not in [one.event for site in group for one in site.member.ledger()]

        group.sites.append(west)
        assert "older release" in west.member.request(left_open).status
        west.share(**WILLING)
        group.serve_here(west)
        assert pooled(north.run()) == pooled(group.rehearsal("patients"))
        assert "Upgrade hushmine" in old("members").stderr


def test_a_member_that_meets_a_later_release_says_that_it_must_upgrade_itself(group):
    north, south, _ = group
    request = north.tracked(north.member.submit("patients", CLUSTERS)).request
    later = msgspec.structs.replace(request, protocol=letters.PROTOCOL + 1, job=b"unknown")
    with south.member.store.change() as snapshot:
        inbox.read(
            snapshot, letters.seal(later, north.member.store.identity, snapshot.roster, snapshot.me)
        )
    said = until(lambda: south.member.request(later.id).status)
    assert "south must upgrade hushmine to the release that north runs" in said


def test_jobs_run_through_a_relay_of_the_first_release(old_source, tmp_path, at):
    command = [
        sys.executable,
        "-m",
        "hushmine",
        "relay",
        "--port",
        "0",
        "--data",
        tmp_path / "relay",
    ]
    settings = environment(PYTHONPATH=str(old_source))
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as relay:
        try:
            with Group(tmp_path, relay.stdout.readline().split()[-1], share=WILLING) as group:
                north, *others = group
                group.serve_here(*others)
                assert pooled(north.run()) == pooled(group.rehearsal("patients"))
                assert "relay runs an older release" in at(north, "invitations").err
                assert at(north, "doctor").status == 0
        finally:
            relay.kill()
