"""Run many group jobs under random faults: python -m tests.group.soak [--jobs N] [--seed N]

Each job must end in time, with the right result or an error that names a true cause. Whatever
result any member keeps must be right and signed, and no ledger entry may be lost. With
`--members 20 --calm`, it tries a large group instead.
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
from hushmine.group.running.attestation import verify
from hushmine.jobs.documents import read_result
from tests.group.middlemen import Wire
from tests.group.sites import JOBS, NAMES, Group, Relay, pooled, until

FAULTS = {"none": 2, "cut": 4, "cuts": 2, "restart": 2, "kill": 1.5, "ctrl-c": 0.5}
# Past its timeouts and this much more, a job has hung.
_GRACE_SECONDS = 30


class Soak:
    def __init__(self, group, relay, wire, timeout):
        self.group, self.relay, self.wire, self.timeout = group, relay, wire, timeout
        self.expected = {dataset: pooled(group.rehearsal(dataset)) for dataset in JOBS}
        self.ledgers = {site.name: [] for site in group}
        self.outcomes = Counter()
        self.calm_seconds = 0.3
        group.serve(*group)

    def job(self, chance, fault):
        # The first member is never struck, so that its memory can be followed.
        victim = chance.choice(self.group.sites[1:])
        asker = chance.choice([site for site in self.group if site is not victim])
        dataset = chance.choice(list(JOBS))
        striker = threading.Timer(
            chance.uniform(0, self.calm_seconds), self.strike, [fault, victim]
        )
        started = time.monotonic()
        striker.start()
        try:
            result = asker.run(dataset, timeout=self.timeout)
            assert pooled(result) == self.expected[dataset]
            outcome = "right"
        except LostError as error:
            named = victim.name in str(error) if fault in ("kill", "ctrl-c") else False
            assert named or (fault == "restart" and "relay" in str(error)), (fault, error)
            outcome = "named error"
        seconds = time.monotonic() - started
        assert seconds < 2 * self.timeout + _GRACE_SECONDS
        if fault == "none":
            self.calm_seconds = (self.calm_seconds + seconds) / 2
        self.outcomes[fault, outcome] += 1
        striker.join()
        self.recover()

    def strike(self, fault, victim):
        if fault in ("cut", "cuts"):
            for _ in range(1 if fault == "cut" else 4):
                self.wire.cut()
                time.sleep(0.12)
        elif fault == "restart":
            self.relay.restart()
        elif fault == "ctrl-c":
            victim.server.popen.send_signal(signal.SIGINT)
            assert victim.server.popen.wait(_GRACE_SECONDS) == 0, victim.server.output
        if fault in ("kill", "ctrl-c"):
            assert "Traceback" not in victim.server.output, victim.server.output
            victim.kill()

    def recover(self):
        self.group.serve(*(site for site in self.group if not site.server))
        first = self.group.sites[0].member
        until(lambda: all(one.online for one in first.overview().members))
        for site in self.group:
            until(
                lambda site=site: (
                    not any(c.is_open for c in site.member.store.read().state.requests.values())
                )
            )
            entries, known = site.member.ledger(), self.ledgers[site.name]
            assert entries[: len(known)] == known
            self.ledgers[site.name] = entries

    def check_what_was_kept(self):
        kept = 0
        for site in self.group:
            assert "Traceback" not in site.server.output and "internal" not in site.server.output
            for stored in site.member.results():
                result = read_result(stored.document)
                assert pooled(result) == self.expected[stored.record.dataset]
                assert verify(result, site.home).on_own_roster
                kept += 1
        return kept

    def memory(self):
        processes = {"serve": self.group.sites[0].server, "relay": self.relay.process}
        return {
            name: psutil.Process(one.pid).memory_info().rss / 1e6 for name, one in processes.items()
        }


def soak(folder, faults, seed, names=NAMES, timeout=4, report=lambda _: None):
    """Returns how often each fault had each outcome."""
    chance, relay = random.Random(seed), Relay(folder)
    try:
        with (
            Wire(relay.port) as wire,
            Group(folder, wire.url, names, {"auto_approve": True}) as group,
        ):
            run = Soak(group, relay, wire, timeout)
            for number, fault in enumerate(faults, 1):
                run.job(chance, fault)
                if number % 25 == 0 or number == len(faults):
                    sizes = ", ".join(f"{name} {mb:.0f} MB" for name, mb in run.memory().items())
                    report(f"{number} jobs: {sizes}; a calm job takes {run.calm_seconds:.2f} s")
            report(f"{run.check_what_was_kept()} kept results are right and signed")
            return run.outcomes
    finally:
        relay.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--members", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=4)
    parser.add_argument("--calm", action="store_true", help="no faults, so one relay lasts")
    asked = parser.parse_args()
    faults = random.Random(asked.seed).choices(list(FAULTS), list(FAULTS.values()), k=asked.jobs)
    names = [*NAMES, *(f"site {at + 1}" for at in range(3, asked.members))]
    with tempfile.TemporaryDirectory() as folder:
        plan = ["none"] * asked.jobs if asked.calm else faults
        outcomes = soak(Path(folder), plan, asked.seed, names, asked.timeout, print)
    for (fault, outcome), count in sorted(outcomes.items()):
        print(f"{fault:>8}: {count:3} {outcome}")


if __name__ == "__main__":
    sys.exit(main())
