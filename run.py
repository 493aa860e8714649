"""Set up a private environment beside this file, then run one task in it.

python3 run.py demo          the demo
python3 run.py test [ARGS]   the tests; ARGS go to pytest
python3 run.py check         ruff, mypy and the import rules
python3 run.py bench [ARGS]  the benchmark
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
UV_HOME = ROOT / ".uv"
UV_SCRIPTS = UV_HOME / ("Scripts" if os.name == "nt" else "bin")

TASKS = {
    "demo": [["--no-dev", "hushmine", "demo"]],
    "test": [["pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]],
    "check": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    "bench": [["--group", "bench", "python", "-m", "benchmarks"]],
}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        print(__doc__, file=sys.stderr)
        return 2
    if not any(UV_SCRIPTS.glob("uv*")):
        print("Setting up; this happens once.", file=sys.stderr)
        venv.create(UV_HOME, with_pip=True)
        subprocess.run([UV_SCRIPTS / "python", "-m", "pip", "install", "-q", "uv"], check=True)
    uv_run = [str(UV_SCRIPTS / "uv"), "run", "--locked", "--python", sys.executable]
    # The tests start hundreds of processes, and each would compile every module that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for command in TASKS[sys.argv[1]]:
        if status := subprocess.call([*uv_run, *command, *sys.argv[2:]], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
