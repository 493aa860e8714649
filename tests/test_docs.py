"""The manual's commands and the examples run as written, on the sample files."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from hushmine import limits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOCAL_COMMANDS = (
    "describe",
    "cluster",
    "compare",
    "itemsets",
    "rules",
    "apply",
    "inspect",
    "audit",
)


def blocks(page):
    """Fenced `sh` and `python` blocks are run here. Group commands have tests of their own."""
    for language, code in re.findall(
        r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    ):
        if language == "python":
            yield code
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, command, *rest = [*shlex.split(line, comments=True), "", ""]
            if program == "hushmine" and command in LOCAL_COMMANDS and "--dataset" not in rest:
                yield [command, *rest[:-2]]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name
)
def test_a_pages_commands_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/sample_files.py"))
    names = {}
    for block in blocks(page):
        if isinstance(block, str):
            exec(block, names)
        else:
            outcome = cli(*block)
            assert outcome.status == 0, (block, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for path, test in re.findall(r"`(tests/[\w/]+\.py)(?:::(\w+))?`", text):
        assert f"def {test or 'test_'}" in (ROOT / path).read_text("utf-8"), (path, test)


@pytest.mark.parametrize(
    ("example", "expected"),
    [("patient_segments", "4 segments suggested"), ("tower_sites", "99% of the first")],
)
def test_an_example_finds_what_was_planted(example, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert expected in capsys.readouterr().out


def test_the_limits_page_states_every_limit():
    rows = re.findall(r"\| ([\d,e]+) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text("utf-8"))
    stated = {name: float(value.replace(",", "")) for value, name in rows}
    assert stated == {
        name: value for name, value in vars(limits).items() if name.startswith("MAX_")
    }
