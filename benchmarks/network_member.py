"""One member's process, which sums and tests bare vectors through the relay. Prints JSON."""

import json
import statistics
import sys
import time

import numpy as np

from hushmine.privacy.openings import Opening

SUMMED = TESTED = 1_000_000
THRESHOLD = 40_000


def counts_of(seat, size):
    return np.random.default_rng(seat).integers(0, 2 * THRESHOLD // 3, size)


def main(home, passphrase, job_id, repeats):
    from hushmine.group import Member
    from hushmine.group.client import RelayClient
    from hushmine.group.running.meeting import Meeting, exchange
    from hushmine.secure.joint import SecureJoint
    from hushmine.secure.protocols import SumProtocol

    with RelayClient(Member.open(passphrase, home).store) as client:
        client.sync()
        meeting = Meeting(
            client.snapshot, job_id, client.snapshot.roster.members[0].key, timeout=120
        )
        with meeting.held(client):
            channels = meeting.channels(b"benchmark", meeting.group_key())
            joint = SecureJoint(channels, SumProtocol())
            own = counts_of(channels.seat, SUMMED)
            total = sum(counts_of(seat, SUMMED) for seat in range(3))
            works = {
                "sum": (lambda: joint.sum(own, bound=2**31 - 1, opening=Opening("sum", "")), total),
                "wide sum": (
                    lambda: joint.sum(own, bound=2**62, opening=Opening("sum", "")),
                    total,
                ),
                "threshold": (
                    lambda: joint.at_least(
                        own, THRESHOLD, bound=2 * THRESHOLD, opening=Opening("t", "")
                    ),
                    total >= THRESHOLD,
                ),
            }
            report = {}
            for name, (work, expected) in works.items():
                timings = []
                for _ in range(1 + int(repeats)):
                    exchange(channels, b"ready")
                    sent, started = channels.bytes_sent, time.perf_counter()
                    opened = work()
                    timings.append(time.perf_counter() - started)
                report[name] = {
                    "seconds": statistics.median(timings[1:]),
                    "size": len(own),
                    "right": bool((opened == expected).all()),
                    "bytes": channels.bytes_sent - sent,
                }
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
