import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys, hushmine, polars
from hushmine.sources import read_table
if sys.argv[2] == "used":
    read_table(sys.argv[1])
if os.fork():
    os.wait()
else:
    signal.alarm(60)
    try:
        print(read_table(sys.argv[1])[0].count, "rows")
    except hushmine.HushmineError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
@pytest.mark.parametrize(("before", "told"), [("used", '"spawn"'), ("imported", "2 rows")])
def test_a_forked_process_works_or_says_to_spawn(tmp_path, before, told):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,4\n")
    command = [sys.executable, "-c", SCRIPT, os.fspath(tmp_path / "a.csv"), before]
    assert told in subprocess.check_output(command, text=True)
