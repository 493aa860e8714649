import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from hushmine.cli.main import run

# scikit-learn's threads spin while they wait, which crawls when tests share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Seeded, and without deadlines: the first example may compile kernels.
settings.register_profile(
    "hushmine",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("hushmine")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys):
    """Run a hushmine command in this process."""

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def real_data():
    """The folder of public data sets that HUSHMINE_DATA names. They are not in the repository."""
    if "HUSHMINE_DATA" not in os.environ:
        pytest.skip("set HUSHMINE_DATA to a folder of the public data sets")
    return Path(os.environ["HUSHMINE_DATA"])


@pytest.fixture
def count_job(monkeypatch):
    """The settings of a small kind of job that only the tests have."""
    from hushmine.jobs.kinds import KINDS
    from tests.jobs.row_count import CountJob

    monkeypatch.setitem(KINDS, "count", "tests.jobs.row_count")
    return CountJob
