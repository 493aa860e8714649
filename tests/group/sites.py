"""Real groups for tests, the soak and the benchmarks: a relay and members as processes."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from hushmine.group import Member
from hushmine.group.consent.policy import reads
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.documents import pooled_bytes
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.run import run_local
from hushmine.sources import ReadOptions

PASSPHRASE = "correct horse"
NAMES = ("north", "south", "west")
COLUMNS = ("haemoglobin", "creatinine", "bilirubin")
ITEMS = ("metformin", "lisinopril", "atorvastatin", "omeprazole", "amlodipine", "salbutamol")
CLUSTERS = ClusterJob(columns=COLUMNS, k=3, exact=True)
RULES = ItemsetJob(
    min_support=Ratio.parse("10%", "support"),
    min_confidence=Ratio.parse("40%", "confidence"),
    exact=True,
)
JOBS = {"patients": CLUSTERS, "prescriptions": RULES}
"""Exact, so that their answers can be compared."""
NOISY_JOBS = {
    "many patients": CLUSTERS.but(exact=False, epsilon=2.0),
    "many prescriptions": RULES.but(exact=False, epsilon=2.0),
}
"""For `Site.share_many`."""
DESCRIPTION = DescribeJob(columns=COLUMNS, exact=True)
EVERY_KIND = [
    *JOBS.items(),
    ("patients", DESCRIPTION),
    *NOISY_JOBS.items(),
    ("many patients", DESCRIPTION.but(exact=False, epsilon=2.0)),
]
WILLING = {"auto_approve": True, "allow_exact": True}
# The wrapper ends a process when its parent dies, so a killed test run leaves none behind.
BOUND_TO_PARENT = [sys.executable, "-m", "hushmine.demo.process", str(os.getpid())]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "what was awaited did not happen"
        time.sleep(0.02)
    return outcome


def pooled(result):
    return pooled_bytes(result)


def assert_right(result, exact):
    """Equal to the exact result or, if noisy, within many times the noise of it."""
    found, truth = result.found, exact.found
    assert result.run.protection.kind == ("noisy" if result.job.is_noisy else "exact")
    if not result.job.is_noisy:
        assert pooled(result) == pooled(exact)
        return
    assert abs(found.rows - truth.rows) < 500
    if isinstance(result.job, ClusterJob):
        gaps = np.linalg.norm(np.array(found.centers)[:, None] - truth.centers, axis=2)
        assert gaps.min(axis=0).max() < 2
    elif isinstance(result.job, DescribeJob):
        for name in COLUMNS:
            assert abs(found.groups[0].columns[name].mean - truth.groups[0].columns[name].mean) < 1
    else:
        assert 1 / 3 < len(found) / len(truth) < 3


def environment(**settings):
    return os.environ | {"no_proxy": "*", "HUSHMINE_PASSPHRASE": PASSPHRASE} | settings


def _backed_up(folder):
    copy = shutil.copytree(folder, Path(tempfile.mkdtemp(dir=folder.parent), "backup"))

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)

    return restore


class Process:
    """A hushmine command that keeps running, with its output in a file."""

    def __init__(self, log, arguments, env):
        self.log = log
        with log.open("w") as file:
            command = [*BOUND_TO_PARENT, *map(str, arguments)]
            self.popen = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text):
        until(lambda: text in self.output or self.popen.poll() is not None, 240)
        assert text in self.output, self.output

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Relay:
    def __init__(self, folder, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.options, self.port = folder, folder / "relay", options, 0
        self.start()

    def start(self):
        arguments = ["relay", "--port", self.port, "--data", self.data, *self.options]
        self.process = Process(self.folder / "relay.log", arguments, environment())
        self.process.says("Ctrl-C")
        self.url = self.process.output.splitlines()[0].split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])

    def kill(self):
        self.process.kill()

    def restart(self, meanwhile=lambda: None):
        self.kill()
        outcome = meanwhile()
        self.start()
        return outcome

    def lose_data(self):
        self.restart(lambda: shutil.rmtree(self.data))

    def back_up(self):
        """Returns a function that restarts the relay on its data as it is now."""
        restore = self.restart(lambda: _backed_up(self.data))
        return lambda: self.restart(restore)


class Site:
    """One organization: its member, its two files and, when started, its `serve`."""

    def __init__(self, member, name, seed):
        self.member, self.name, self.home, self.server = member, name, member.home, None
        self._random = np.random.default_rng(seed)
        self.patients, self.prescriptions = self._write("", 120, 150)

    def _write(self, prefix, patients, baskets):
        table = self.home.with_name(f"{self.name}-{prefix}patients.csv")
        lists = self.home.with_name(f"{self.name}-{prefix}prescriptions.csv")
        rows = self._random.normal(size=(patients, 3))
        rows += 10 * np.eye(3)[self._random.integers(3, size=patients)]
        lines = [
            f"{self.name}-{at},{','.join(map(str, row))}" for at, row in enumerate(rows.round(3))
        ]
        table.write_text("\n".join([f"id,{','.join(COLUMNS)}", *lines, ""]))
        held = self._random.random((baskets, len(ITEMS) - 1)) < 0.45
        items = [[ITEMS[0], *np.array(ITEMS[1:])[row]] for row in held]
        lists.write_text("".join(f"{','.join(basket)}\n" for basket in items))
        return table, lists

    def share_many(self, **settings):
        """Other people, and enough of them for noise."""
        table, lists = self._write("many-", 2000, 2000)
        self.member.share("many patients", table, ReadOptions(id="id"), **settings)
        self.member.share("many prescriptions", lists, ReadOptions(layout="basket"), **settings)

    def spent(self, dataset="many patients"):
        return next(one.spent for one in self.member.budgets() if one.name == dataset)

    def back_up(self):
        """Returns a function that puts the folder back as it is now."""
        return _backed_up(self.home)

    def trust(self):
        self.member.trust(self.member.overview().roster_fingerprint)

    def share(self, **settings):
        self.member.share("patients", self.patients, ReadOptions(id="id"), **settings)
        baskets = ReadOptions(layout="basket")
        self.member.share("prescriptions", self.prescriptions, baskets, **settings)

    def spawn(self, *arguments, **settings):
        log = self.home.with_name(f"{self.name}-{arguments[0]}.log")
        return Process(log, arguments, environment(HUSHMINE_HOME=str(self.home), **settings))

    def serve(self, **settings):
        self.server = self.spawn("serve", **settings)

    def kill(self):
        if self.server:
            self.server.kill()
            self.server = None

    def run(self, dataset="patients", job=None, **settings):
        return self.member.run(dataset, job or (JOBS | NOISY_JOBS)[dataset], **settings)

    def tracked(self, request_id):
        return self.member.store.read().state.requests.get(request_id)


class Group(ExitStack):
    """Members who have joined, confirmed the roster and, if `share` says how, shared."""

    def __init__(self, folder: Path, url, names=NAMES, share=None):
        super().__init__()
        self.folder, self.url = folder, url
        founder = Member.create(PASSPHRASE, "clinics", names[0], url, folder / names[0])
        self.sites = []
        self._add(founder, names[0])
        for name in names[1:]:
            self.admit(name)
        for site in self.sites:
            site.trust()
            if share is not None:
                site.share(**share)

    def __iter__(self):
        return iter(self.sites)

    def admit(self, name):
        code = self.sites[0].member.invite(name)
        return self._add(Member.join(PASSPHRASE, code, self.folder / name), name)

    def _add(self, member, name):
        self.sites.append(Site(member, name, len(self.sites)))
        self.callback(self.sites[-1].kill)
        return self.sites[-1]

    def serve(self, *sites, **settings):
        """As processes."""
        for site in sites:
            site.serve(**settings)
        for site in sites:
            site.server.says("is online")

    def serve_here(self, *sites):
        """On threads of this process, which starts sooner."""
        servers = [self.enter_context(site.member.server()) for site in sites]
        until(lambda: all(server.client.online for server in servers))
        return servers

    def exactly(self, dataset, job):
        return self.rehearsal(dataset, job.but(exact=True, epsilon=None))

    def rehearsal(self, dataset, job=None):
        job = job or JOBS[dataset]
        return run_local(job, [site.member.load(dataset, reads(job)).data for site in self])
