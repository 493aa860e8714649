"""Past a limit, a command refuses clearly, and within a cap on memory."""

import subprocess
import sys

import pytest

from hushmine import limits

# ru_maxrss would also count the test process that this one was forked from.
PROGRAM = """
import sys
from hushmine.cli.main import run
from hushmine.jobs.meter import Meter
with Meter() as meter:
    status = run(sys.argv[1:])
print(meter.peak_memory_mb)
sys.exit(status)
"""
ROWS = "a,b\n1,2\n3,5\n"
WIDE = [",".join(f"c{at}" for at in range(limits.MAX_COLUMNS + 1)), "1," * limits.MAX_COLUMNS + "1"]
SUPPORT = ["--min-support", "0.5", "--layout", "basket"]

CASES = {
    "members": (ROWS, ["cluster", *["FILE"] * (limits.MAX_MEMBERS + 1), "-k", 1], "100"),
    "columns": ("\n".join(WIDE), ["cluster", "FILE", "-k", 1], "4,096"),
    "k": (ROWS, ["cluster", "FILE", "-k", 10**8], "2,000"),
    "range of k": (ROWS, ["cluster", "FILE", "-k", "1..2000"], "range"),
    "trials": (ROWS, ["cluster", "FILE", "-k", 2, "--trials", 10**9], "100"),
    "item length": ("x" * 2000 + ",y\n", ["itemsets", "FILE", *SUPPORT], "1,024"),
    "itemsets": (",".join(f"i{at}" for at in range(60)), ["itemsets", "FILE", *SUPPORT], "too low"),
    "candidates": (
        ",".join(f"i{at}" for at in range(40_000)),
        ["itemsets", "FILE", *SUPPORT],
        "too low",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_limit_is_named(case, tmp_path):
    content, arguments, named = CASES[case]
    path = tmp_path / "data.csv"
    path.write_text(content)
    words = [str(path if word == "FILE" else word) for word in arguments]
    done = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert named in done.stderr.splitlines()[-1]
    assert float(done.stdout) < 1000
