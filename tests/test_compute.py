"""Kernels are kept on disk, and never outlive the source that they were compiled from."""

import subprocess
import sys

FILES = {
    "__init__.py": "",
    "limits.py": "STEP = 1\n",
    "helpers.py": """
from hushmine.compute import inlined
from upgraded import limits

@inlined
def stepped(value):
    return value + limits.STEP
""",
    "scales.py": "FACTOR = 10\n",
    "kernels.py": """
from hushmine.compute import kernel
from upgraded.helpers import stepped
from upgraded.scales import FACTOR

@kernel
def answer(value):
    return stepped(value) * FACTOR
""",
}
PROGRAM = "from upgraded.kernels import answer; print(answer(5), len(answer.stats.cache_hits))"


def test_an_upgrade_of_another_file_never_runs_a_stale_kernel(tmp_path):
    package = tmp_path / "upgraded"
    package.mkdir()
    for name, source in FILES.items():
        (package / name).write_text(source)

    def answer_and_cache_hits():
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    def upgrade(name, old, new):
        (package / name).write_text(FILES[name].replace(old, new))

    assert answer_and_cache_hits() == ["60", "0"]
    assert answer_and_cache_hits() == ["60", "1"]
    upgrade("helpers.py", "value + ", "value - ")
    assert answer_and_cache_hits() == ["40", "0"]
    upgrade("limits.py", "1", "2")
    assert answer_and_cache_hits() == ["30", "0"]
    upgrade("scales.py", "10", "20")
    assert answer_and_cache_hits() == ["60", "0"]
