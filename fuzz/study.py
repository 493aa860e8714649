"""Fuzz study files and jobs off the wire: python -m fuzz.study -max_total_time=60

Any bytes are refused with an InputError, or give a job that has a sheet and survives the wire.
"""

import contextlib
import sys
from pathlib import Path

import msgspec

from hushmine.cli.cluster import cluster
from hushmine.cli.study import study_defaults
from hushmine.errors import InputError
from hushmine.jobs import disclosure
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.kinds import decode_job
from hushmine.settings import build, declared

SETTINGS = {one.name for one in declared(ClusterJob) if one.option}
STUDY = b"""purpose = "Ref. 27/4"
epsilon = 2
where = ["age >= 18", "site in a,b"]
range = { chol = [100, 600.5] }
levels = { cp = [1, 2, 3] }
band = ["age=40,65"]
[cluster]
scale = true
"""


def job_of_study(content):
    defaults = study_defaults(content, cluster, Path("/nonexistent"))
    given = {name: value for name, value in defaults.items() if name in SETTINGS}
    return build(ClusterJob, columns=["a"], k=2, **given)


JOB = msgspec.json.encode(job_of_study(STUDY))


def check(data):
    """The first two bytes say where in a sound file the rest is put, and how much it replaces."""
    place, replaced = (data + bytes(2))[:2]
    for read, sound in ((job_of_study, STUDY), (decode_job, JOB)):
        at = place * len(sound) // 256
        for content in (data, sound[:at] + data[2:] + sound[at + replaced % 16 :]):
            job = None
            with contextlib.suppress(InputError):
                job = read(content)
            if job:
                assert decode_job(msgspec.json.encode(job)) == job
                assert disclosure.sheet(job, 3, {}, {})


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
