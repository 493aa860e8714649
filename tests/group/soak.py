"""Run many group jobs under random faults: python -m tests.group.soak [--jobs N] [--seed N]

Each job must end in time, with the right result or an error that names a true cause. A result that
one member keeps must be signed, and kept by all. No ledger entry may be lost, and no member's total
may be under what was really opened. With `--members 20 --calm`, it tries a large group instead.
"""

import argparse
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

from hushmine.errors import LostError
from hushmine.feedback import Feedback
from hushmine.group.consent import budget
from hushmine.group.storage.store import locked
from hushmine.limits import MAX_TOTAL_EPSILON
from hushmine.sources import ReadOptions
from tests.group.middlemen import Wire
from tests.group.sites import (
    EVERY_KIND,
    JOBS,
    NAMES,
    NOISY_JOBS,
    WILLING,
    Group,
    Relay,
    assert_right,
    until,
)

FAULTS = {
    "none": 35,
    "cut": 35,
    "cuts": 15,
    "relay restarts": 3,
    "relay loses data": 3,
    "relay restored": 2,
    "narrow link": 2,
    "kill": 2.5,
    "ctrl-c": 1,
    "member restored": 1,
    "queue": 0.5,
}
"""In per cent. Those that start a process anew take far longer than a job."""
_QUEUED = 7
_NARROW_RATE = 24_000
_NOISY_TERMS = {"auto_approve": True, "budget": MAX_TOTAL_EPSILON}
# Past its timeouts and this much more, a job has hung.
_GRACE_SECONDS = 60


class Soak:
    def __init__(self, group, relay, wire, timeout):
        self.group, self.relay, self.wire, self.timeout = group, relay, wire, timeout
        for site in group:
            site.share_many(**_NOISY_TERMS)
        self.truths = {job: group.exactly(dataset, job) for dataset, job in EVERY_KIND}
        self.ledgers = {site.name: b"" for site in group}
        self.really_spent = Counter()
        self.forgotten = {site.name: set() for site in group}
        self.outcomes = Counter()
        self.calm_seconds = 0.3
        self.restore_relay = relay.back_up()
        self.backups = {site.name: site.back_up() for site in group}
        group.serve(*group)

    def job(self, chance, fault):
        # The first member is never struck, so that its memory can be followed.
        victim = chance.choice(self.group.sites[1:])
        asker = chance.choice([site for site in self.group if site is not victim])
        dataset, job = chance.choice(EVERY_KIND)
        queued = self.prepare(fault, asker, victim)
        timeout = 60 if fault in ("narrow link", "queue") else self.timeout
        delay = chance.uniform(0, self.calm_seconds)
        striker = threading.Timer(delay, self.strike, [fault, victim])

        def count_cost(opening):  # Nothing is opened before every member has sent its part.
            self.really_spent[dataset] += opening.get("cost") or 0

        started = time.monotonic()
        striker.start()
        try:
            result = asker.run(
                dataset, job, timeout=timeout, feedback=Feedback(transcript=count_cost)
            )
            assert_right(result, self.truths[job])
            outcome = "right"
        except LostError as error:
            named = victim.name in str(error) if fault in ("kill", "ctrl-c") else False
            assert named or (fault.startswith("relay") and "relay" in str(error)), (fault, error)
            outcome = "named error"
        seconds = time.monotonic() - started
        assert seconds < 2 * timeout + _GRACE_SECONDS
        if fault == "none":
            self.calm_seconds = (self.calm_seconds + seconds) / 2
        self.outcomes[fault, outcome] += 1
        striker.join()
        self.recover()
        assert {asker.tracked(one).stage for one in queued} <= {"done"}

    def prepare(self, fault, asker, victim):
        """Returns the ids of the requests that it leaves waiting."""
        if fault == "narrow link":
            self.wire.rate = _NARROW_RATE
        elif fault == "queue":
            victim.kill()
            queued = [asker.member.submit("patients", JOBS["patients"]) for _ in range(_QUEUED)]
            self.group.serve(victim)
            return queued
        elif fault == "member restored":
            self.restore(victim)
        return []

    def restore(self, site):
        """It must find out by itself. Then a person gives its standing approvals again."""
        site.kill()
        before = site.member.store.read().state.checkpoint_serial
        self.backups[site.name]()
        was_behind = site.member.store.read().state.checkpoint_serial < before
        self.ledgers[site.name] = b""
        self.forgotten[site.name] = {one.record.id for one in self.group.sites[0].member.results()}
        self.group.serve(site)
        until(lambda: site.member.store.read().state.checkpoint_serial >= before - 1)
        rules = [share.rule for share in site.member.store.read().state.shares.values()]
        assert all(rule.suspended for rule in rules) or not was_behind
        until(lambda: site.member.store.read().state.checkpoint_serial == before)
        self.check_totals(site)
        site.share(**WILLING)
        for dataset, options in zip(NOISY_JOBS, ({"id": "id"}, {"layout": "basket"}), strict=True):
            site.member.share(dataset, None, ReadOptions(**options), **_NOISY_TERMS)
        with locked(site.home):
            self.backups[site.name] = site.back_up()

    def strike(self, fault, victim):
        if fault in ("cut", "cuts"):
            for _ in range(1 if fault == "cut" else 4):
                self.wire.cut()
                time.sleep(0.12)
        elif fault == "relay restarts":
            self.restore_relay = self.relay.back_up()
        elif fault == "relay loses data":
            self.relay.lose_data()
        elif fault == "relay restored":
            self.restore_relay()
        elif fault == "ctrl-c":
            victim.server.popen.send_signal(signal.SIGINT)
            assert victim.server.popen.wait(_GRACE_SECONDS) == 0, victim.server.output
        if fault in ("kill", "ctrl-c"):
            assert "Traceback" not in victim.server.output, victim.server.output
            victim.kill()

    def recover(self):
        self.wire.rate = None
        self.group.serve(*(site for site in self.group if not site.server))
        first = self.group.sites[0].member
        until(lambda: all(one.online for one in first.overview().members))
        for site in self.group:
            until(lambda site=site: _is_idle(site.member.store.read().state), 120)
            path = site.home / "ledger.jsonl"
            lines, known = path.read_bytes(), self.ledgers[site.name]
            assert lines.startswith(known)
            self.ledgers[site.name] = lines
            self.check_totals(site)

    def check_totals(self, site):
        state = site.member.store.read().state
        for dataset in NOISY_JOBS:
            recorded = budget.total(budget.account_of(state, state.share(dataset))).cost
            assert recorded >= self.really_spent[dataset] * (1 - 1e-9), (site.name, dataset)

    def check_what_was_kept(self):
        def kept_by(site):
            return {one.record.id for one in site.member.results()}

        everywhere = set().union(*map(kept_by, self.group))
        for site in self.group:
            assert "Traceback" not in site.server.output and "internal" not in site.server.output
            until(lambda s=site: kept_by(s) | self.forgotten[s.name] >= everywhere, 330)
            assert site.member.ledger()
            for stored in site.member.results():
                assert_right(site.member.verified(stored.record.id), self.truths[stored.job])
        return len(everywhere)

    def memory(self):
        processes = {"serve": self.group.sites[0].server, "relay": self.relay.process}
        return {
            name: psutil.Process(one.pid).memory_info().rss / 1e6 for name, one in processes.items()
        }


def _is_idle(state):
    return not any(one.is_open or one.may_open for one in state.requests.values())


def soak(folder, faults, seed, names=NAMES, timeout=4, report=lambda _: None, seconds=None):
    """Returns how often each fault had each outcome. No job starts after `seconds`."""
    chance, relay, started = random.Random(seed), Relay(folder), time.monotonic()
    try:
        with Wire(relay.port) as wire, Group(folder, wire.url, names, WILLING) as group:
            run = Soak(group, relay, wire, timeout)
            for number, fault in enumerate(faults, 1):
                if seconds and time.monotonic() > started + seconds:
                    break
                run.job(chance, fault)
                if number % 25 == 0 or number == len(faults):
                    sizes = ", ".join(f"{name} {mb:.0f} MB" for name, mb in run.memory().items())
                    report(f"{number} jobs: {sizes}; a calm job takes {run.calm_seconds:.2f} s")
            report(f"{run.check_what_was_kept()} results are right, signed, and kept by all")
            return run.outcomes
    finally:
        relay.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--minutes", type=float, help="start no job after this long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--members", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=4)
    parser.add_argument("--calm", action="store_true", help="no faults, so one relay lasts")
    parser.add_argument("--keep", type=Path, help="a new folder for the members, to look at later")
    asked = parser.parse_args()
    faults = random.Random(asked.seed).choices(list(FAULTS), list(FAULTS.values()), k=asked.jobs)
    names = [*NAMES, *(f"site {at + 1}" for at in range(3, asked.members))]
    plan = ["none"] * asked.jobs if asked.calm else faults
    with tempfile.TemporaryDirectory() as scratch:
        folder, seconds = asked.keep or Path(scratch), asked.minutes and 60 * asked.minutes
        outcomes = soak(folder, plan, asked.seed, names, asked.timeout, print, seconds)
    for (fault, outcome), count in sorted(outcomes.items()):
        print(f"{fault:>16}: {count:3} {outcome}")
    print(f"{outcomes.total()} jobs in all")


if __name__ == "__main__":
    sys.exit(main())
