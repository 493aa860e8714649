"""The manual's commands and the demo, run as a newcomer would."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from hushmine.demo import synthetic
from tests.group.sites import NAMES, Process, environment, until

MANUAL = Path(__file__).parents[2] / "docs" / "groups.md"


def test_the_manual_takes_three_sites_from_nothing_to_a_result(tmp_path, cli, monkeypatch):
    for site, name in enumerate(NAMES):
        (tmp_path / name).mkdir()
        synthetic.write_patients(tmp_path / name / "patients.csv", site)
        synthetic.write_baskets(tmp_path / name / "baskets.csv", site)
    words = {"0.0.0.0": "127.0.0.1", "8765": "0", "relay-data": str(tmp_path / "relay")}
    shown = {}
    with ExitStack() as stack:
        for who, line in re.findall(r"^(\w+)\$ hushmine (.*)$", MANUAL.read_text(), re.MULTILINE):
            arguments = [words.get(word, word) for word in shlex.split(line)]
            settings = environment(HUSHMINE_HOME=str(tmp_path / who / "home"))
            if arguments[0] in ("relay", "serve"):
                process = Process(tmp_path / f"{who}.log", arguments, settings)
                stack.callback(process.kill)
                process.says("Ctrl-C" if who == "relay" else "is online")
                words.setdefault("ws://relay.example.org:8765", process.output.split()[4])
                continue
            monkeypatch.chdir(tmp_path / who)
            monkeypatch.setattr("click.termui.visible_prompt_func", lambda _: "y")
            for name in ("HUSHMINE_HOME", "HUSHMINE_PASSPHRASE"):
                monkeypatch.setenv(name, settings[name])
            if line == "results":
                until(lambda: ": done" in (tmp_path / "west.log").read_text(), 200)
            outcome = cli(*arguments)
            assert outcome.status == 0, (line, outcome)
            shown[arguments[0]] = outcome.out
            if arguments[0] == "invite" or "--submit" in arguments:
                words["CODE"] = words["ID"] = outcome.out.strip()
    assert "ready for jobs" in shown["datasets"] and "With whom" in shown["requests"]
    assert "All 3 signatures are valid" in shown["verify"] and "butter" in shown["rules"]
    assert len((tmp_path / "west/clusters/labels.csv").read_text().splitlines()) == 1501


@pytest.fixture
def demo(tmp_path):
    settings = environment(
        TMPDIR=str(tmp_path), TEMP=str(tmp_path), HUSHMINE_HOME=str(tmp_path / "x")
    )
    command = [sys.executable, "-m", "hushmine", "demo"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(command, env=settings, **pipes) as process:
        shown = ""
        while "A description" not in shown:
            shown += (line := process.stdout.readline())
            assert line, shown
        yield process, shown, process.children()
        if process.poll() is None:
            process.kill()


def test_the_demo_runs_each_kind_of_job_between_processes_and_leaves_nothing(demo, tmp_path):
    process, shown, children = demo
    shown += process.stdout.read()
    assert process.wait() == 0, shown
    assert "synthetic" in shown and shown.count("What left each member") == 5 and "salsa" in shown
    assert shown.count("Noisy: epsilon") == 3 and len(re.findall(r"^\d +exact ", shown, re.M)) == 4
    assert len(children) == 4 and not any(child.is_running() for child in children)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_demo_cleans_up_after_ctrl_c(demo, tmp_path):
    process, _, children = demo
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.stdout.read() and process.wait() == 130
    assert not any(child.is_running() for child in children) and not list(tmp_path.iterdir())
