"""What every benchmark shares: timing, checks on the answers, and the printed table."""

import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Bench:
    data: Path | None
    """The folder of real files (with baskets/ and tables/), if one was given."""
    scratch: Path
    """A temporary folder for generated files."""
    repeats: int = 5
    missed: list[str] = field(default_factory=list)

    def real(self, name):
        """The path of a real file, or None (and a line saying so) if it is not there."""
        if self.data and (self.data / name).exists():
            return self.data / name
        self.note(f"skipped {name}: give its folder with --data")
        return None

    def time(self, work, repeats=None):
        """The median seconds of `work()` after one warm-up call, and its last answer."""
        answer, timings = work(), []
        for _ in range(repeats or self.repeats):
            del answer
            started = time.perf_counter()
            answer = work()
            timings.append(time.perf_counter() - started)
        return statistics.median(timings), answer

    def section(self, title):
        print(f"\n{title}", flush=True)

    def note(self, text):
        print(f"  {text}", flush=True)

    def compare(self, work, ours, peer_name, peers, detail=""):
        """Print one pair of timings, and return how many times faster hushmine was."""
        ratio = peers / ours
        timings = f"{ours:8.4f} s  {peer_name:>12} {peers:8.4f} s"
        self.note(f"{work:<40} {timings} {ratio:8.2f}x  {detail}")
        return ratio

    def agree(self, work, same):
        """Stop if the answers differ: a wrong answer has no timing."""
        if not same:
            raise SystemExit(f"The answers differ on {work}.")

    def target(self, name, value, *, at_least=None, at_most=None):
        met = value >= at_least if at_least is not None else value <= at_most
        goal = f"at least {at_least:,g}" if at_least is not None else f"at most {at_most:,g}"
        self.note(f"{'met   ' if met else 'MISSED'} {name}: {value:,.3f} ({goal})")
        if not met:
            self.missed.append(name)
