"""Cuts, restarts, and members that die, freeze, dawdle or run out of disk."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate

import msgspec
import numpy as np
import psutil
import pytest

from hushmine import limits
from hushmine.errors import InputError, LostError, RefusedError
from hushmine.feedback import Feedback
from hushmine.group.client import RelayClient
from hushmine.group.consent import loading
from hushmine.group.running import runner
from hushmine.group.running.meeting import Meeting
from tests.group.middlemen import Wire
from tests.group.sites import CLUSTERS, WILLING, Group, Relay, pooled, until
from tests.group.soak import FAULTS, soak


def at_openings(actions):
    """Feedback that does `actions[n]` in the middle of a job, at its nth opening."""
    seen = []

    def transcript(opening):
        seen.append(opening)
        actions.pop(len(seen), lambda: None)()

    return Feedback(transcript=transcript)


def last_case(site):
    return list(site.member.store.read().state.requests.values())[-1]


def test_cuts_and_relay_restarts_resume_the_job(tmp_path):
    relay = Relay(tmp_path)
    try:
        with (
            Wire(relay.port) as wire,
            Group(tmp_path, wire.url, share=WILLING) as group,
        ):
            expected = pooled(group.rehearsal("patients"))
            group.serve_here(*group.sites[1:])
            actions = {1: wire.cut, 2: relay.restart, 4: wire.cut, 5: wire.cut}
            assert pooled(group.sites[0].run(feedback=at_openings(actions))) == expected
            assert not actions
            for site in group:
                until(site.member.results)

            with pytest.raises(LostError, match="relay could not be reached"):
                group.sites[0].run(feedback=at_openings({2: relay.kill}), timeout=3)
    finally:
        relay.kill()


def test_all_can_send_far_more_than_the_buffers_hold_across_cuts(group, relay, monkeypatch):
    size = 5_000_000  # 40 MB to each peer, before any is read.

    def take_part(site):
        with RelayClient(site.member.store) as client:
            snapshot = client.snapshot
            meeting = Meeting(snapshot, "ab" * 8, snapshot.roster.members[0].key, timeout=30)
            with meeting.held(client):
                channels = meeting.channels(b"", b"")
                for peer in channels.peers:
                    channels.send(peer, (np.arange(size) * (channels.seat + 1)).data.cast("B"))
                for peer in channels.peers:
                    wire.cut()
                    received = np.frombuffer(channels.receive(peer, 8 * size), np.int64)
                    assert (received == np.arange(size) * (peer + 1)).all()

    with Wire(relay.port) as wire, ThreadPoolExecutor(3) as threads:
        monkeypatch.setenv("HUSHMINE_RELAY", wire.url)
        list(threads.map(take_part, group))
    assert wire.bytes_up > 6 * 8 * size


def test_nobody_keeps_a_result_that_one_member_does_not_share(willing, monkeypatch):
    north, south, west = willing
    servers, run = willing.serve_here(south, west), runner.run_in_group

    def astray_at_west(job, data, joint, *rest):
        result = run(job, data, joint, *rest)
        drift = 1e-9 * (joint.channels.seat == 2)
        return replace(
            result, found=msgspec.structs.replace(result.found, sse=result.found.sse + drift)
        )

    monkeypatch.setattr(runner, "run_in_group", astray_at_west)
    with pytest.raises(LostError, match="signed is not the one reached"):
        north.run()
    until(lambda: all(server.jobs()[0].error for server in servers))
    assert not any(site.member.results() for site in willing)


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_a_lost_member_ends_the_job_for_all_by_name_and_the_next_job_works(willing, fate):
    north, south, west = willing
    expected = pooled(willing.rehearsal("patients"))
    (at_south,) = willing.serve_here(south)
    willing.serve(west)
    process = psutil.Process(west.server.pid)
    strike = west.kill if fate == "killed" else process.suspend
    with pytest.raises(LostError, match="contact with west was lost for 3 s"):
        north.run(feedback=at_openings({2: strike}), timeout=3)
    assert "contact with west was lost" in until(lambda: at_south.jobs()[0].error)
    assert not north.member.results() and not south.member.results()
    assert next(one for one in north.member.ledger() if one.event == "opened").details["opened"]

    if fate == "killed":
        willing.serve(west)
    else:
        process.resume()
    until(lambda: last_case(west).stage == "ended")
    assert pooled(north.run()) == expected
    assert "opened" in [one.event for one in west.member.ledger()]


def test_a_killed_requester_ends_the_job_for_the_others(willing, monkeypatch):
    north, south, west = willing
    servers, reading, load = willing.serve_here(south, west), threading.Event(), loading.load

    def kill_north_first(*arguments):
        reading.set()
        requester.popen.wait()
        return load(*arguments)

    monkeypatch.setattr(loading, "load", kill_north_first)
    requester = north.spawn("cluster", "--dataset", "patients", "-k", 3, "--exact", "--timeout", 3)
    willing.callback(requester.kill)
    assert reading.wait(60), requester.output
    requester.kill()
    for server in servers:
        assert "contact with north was lost" in until(lambda: server.jobs()[0].error)  # noqa: B023
    assert not north.member.requests()


def test_a_member_that_reads_or_computes_for_long_is_not_taken_for_dead(willing, monkeypatch):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run()
    load = loading.load

    def slow_at_west(store, *arguments):
        time.sleep(3 * (store is west.member.store))
        return load(store, *arguments)

    def compute():
        end = time.monotonic() + 3
        while time.monotonic() < end:
            pass

    monkeypatch.setattr(loading, "load", slow_at_west)
    assert north.run(feedback=at_openings({2: compute}), timeout=2).found.rows == 360


def test_a_running_job_can_be_stopped_by_any_member(willing):
    north, south, west = willing
    willing.serve_here(south, west)

    def stop():
        west.member.deny(last_case(west).request.id, "second thoughts")

    with pytest.raises(RefusedError, match="west stopped the job: second thoughts"):
        north.run(feedback=at_openings({2: stop}))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_tells_the_others_at_once(willing):
    north, south, west = willing
    willing.rehearsal("patients")
    waiting = north.spawn("cluster", "--dataset", "patients", "-k", 3, "--exact", "--timeout", 600)
    willing.callback(waiting.kill)
    waiting.says("south is not online")
    waiting.popen.send_signal(signal.SIGINT)
    assert waiting.popen.wait(60) == 130 and "Traceback" not in waiting.output
    assert "it was interrupted" in south.member.requests(closed=True)[0].status

    willing.serve_here(south)
    willing.serve(west)

    def interrupt():
        west.server.popen.send_signal(signal.SIGINT)
        assert west.server.popen.wait(60) == 0

    with pytest.raises(LostError, match="west stopped the job: its server was stopped"):
        north.run(feedback=at_openings({2: interrupt}), timeout=600)
    assert "Traceback" not in west.server.output


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file sizes")
def test_a_disk_that_fills_ends_the_job_with_a_cause_and_loses_nothing(willing):
    north, south, west = willing
    expected = pooled(willing.rehearsal("patients"))
    willing.serve_here(south)
    willing.serve(west)
    process, endless = psutil.Process(west.server.pid), psutil.RLIM_INFINITY

    def fill():
        process.rlimit(psutil.RLIMIT_FSIZE, (0, endless))

    with pytest.raises(InputError, match="west stopped the job: it cannot read or write"):
        north.run(feedback=at_openings({2: fill}))
    with pytest.raises(LostError, match="west"):
        north.run(timeout=2)
    assert not north.member.results() and not list(west.home.rglob("*.new"))

    process.rlimit(psutil.RLIMIT_FSIZE, (endless, endless))
    assert pooled(north.run()) == expected
    assert len(until(west.member.results)) == 1 and west.member.ledger()


def test_jobs_past_the_limit_wait_their_turn(willing, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUNNING_JOBS", 6)
    north, south, _ = willing
    asked = [site.member.submit("patients", CLUSTERS) for site in (north, south) for _ in range(5)]
    servers = willing.serve_here(*willing)
    assert pooled(north.run()) == pooled(willing.rehearsal("patients"))
    for site, server in zip(willing, servers, strict=True):
        until(lambda: not any(site.tracked(one).is_open for one in asked))  # noqa: B023
        assert {site.tracked(one).stage for one in asked} == {"done"}, server.jobs()
        steps = {"start": 1, "result": -1}
        running = accumulate(steps.get(one.event, 0) for one in site.member.ledger())
        assert 1 < max(running) <= 4


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_short_soak(tmp_path):
    faults = list(FAULTS)
    outcomes = soak(tmp_path, faults, seed=1, timeout=5)
    assert outcomes.total() == len(faults) and outcomes["cut", "right"] == 1
