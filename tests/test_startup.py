"""What a fresh process does before it gets to work."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

TABLES = ["north.csv", "south.csv", "west.csv"]
BASKETS = [name.replace(".", "-baskets.") for name in TABLES]
HEAVY = "{'sklearn', 'pandas', 'scipy.linalg', 'distributed', 'starlette', 'websockets'}"
PROGRAM = f"""
import sys
from hushmine.cli.main import run
status = run(sys.argv[1:])
sys.exit(status or ", ".join({HEAVY} & set(sys.modules)) or 0)
"""


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", *TABLES, "-k", "3", "--scale", "--out", "out"],
        ["rules", *BASKETS, "--min-support", "1%", "--min-confidence", "0.5", "--out", "out"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_second_run_compiles_nothing_and_loads_nothing_heavy(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    runpy.run_path(str(Path(__file__).parent.parent / "examples/sample_files.py"))
    command = [sys.executable, "-c", PROGRAM, *arguments]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert first.stderr.count("Compiling kernels") == 1
    assert "Compiling kernels" not in second.stderr
    assert second.returncode == 0, second.stderr


def test_a_name_that_the_output_cannot_spell_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    path = tmp_path / "rows.csv"
    path.write_text("年齢,bmi\n1,2\n3,4\n", encoding="utf-8")
    command = [sys.executable, "-m", "hushmine", "cluster", path, "-k", "1"]
    assert rb"\u5e74" in subprocess.run(command, capture_output=True, check=True).stdout


def test_ctrl_c_inside_an_import_still_gives_status_130(tmp_path):
    (tmp_path / "interrupted.py").write_text(
        "from hushmine.cli import main\n"
        "main.hushmine.invoke = lambda _: exec('raise KeyboardInterrupt')\n"
        "main.main()\n"
    )
    command = [sys.executable, "-m", "interrupted", "demo"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 130
