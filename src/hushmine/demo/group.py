"""A throwaway group on this machine: a relay and three members, each in a process of its own."""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hushmine.demo import synthetic
from hushmine.errors import HushmineError, LostError
from hushmine.feedback import Feedback
from hushmine.group import Member
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.jobs.run import run_local
from hushmine.jobs.settings import JobSettings
from hushmine.sources import ReadOptions

NAMES = ("north", "south", "west")
DESCRIPTION = DescribeJob(columns=synthetic.COLUMNS, epsilon=2.0)
CLUSTERS = ClusterJob(columns=synthetic.COLUMNS, k=synthetic.PROFILES, scale=True, epsilon=3.0)
RULES = ItemsetJob(
    min_support=Ratio.parse("5%", "support"),
    min_confidence=Ratio.parse("70%", "confidence"),
    sort="lift",
    epsilon=3.0,
)

_DATASETS = {"table": "patients", "baskets": "baskets"}
_START_SECONDS = 120
_APPROVAL_SECONDS = 1.0


@dataclass(frozen=True)
class DemoGroup:
    relay: str
    passphrase: str
    """The same for all three members."""
    members: dict[str, Member]

    def run(self, job: JobSettings, feedback: Feedback) -> Result[Any, Any]:
        """As the first member."""
        return self.members[NAMES[0]].run(_DATASETS[kind_of(job).reads], job, feedback=feedback)

    def rehearse(self, job: JobSettings) -> Result[Any, Any]:
        """On all three members' data at once, which only a demo can do."""
        reads = kind_of(job).reads
        sources = [one.load(_DATASETS[reads], reads).data for one in self.members.values()]
        return run_local(job, sources)


@contextmanager
def demo_group(
    serving: Sequence[str] = NAMES, tell: Callable[[str], None] = lambda _: None
) -> Iterator[DemoGroup]:
    """All three have confirmed the roster, and share synthetic data with a standing approval.

    Each member in `serving` gets a process. Afterwards nothing is left, on disk or running.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hushmine-demo-")))
        stack.enter_context(_local_environment())
        arguments = ["relay", "--port", "0", "--data", str(folder / "relay")]
        relay = stack.enter_context(_process(arguments, {}))
        url = "".join(relay.stdout.readline().split()[-1:]) if relay.stdout else ""
        if not url:
            raise LostError("The demo's relay did not start. Try `hushmine relay` to see why.")
        tell(f"A relay listens at {url}.")

        passphrase = secrets.token_hex(4)
        members = _form(folder, passphrase, url)
        tell(f"{NAMES[0]} founded a group and invited the others. All confirmed the roster.")
        for site, member in enumerate(members.values()):
            _share(member, site)
        tell("Each member shared synthetic patients and synthetic shopping baskets.")

        processes = []
        for name in serving:
            settings = {"HUSHMINE_HOME": str(members[name].home), "HUSHMINE_PASSPHRASE": passphrase}
            processes.append(stack.enter_context(_process(["serve"], settings)))
        # Kernels are loaded at first use. Rehearsing compiles them here, once, for all processes.
        group = DemoGroup(url, passphrase, members)
        for job in (DESCRIPTION, CLUSTERS, RULES):
            group.rehearse(job)
        _await(members[NAMES[0]], serving, processes)
        yield group


@contextmanager
def as_a_person(group: DemoGroup) -> Iterator[None]:
    """The first member decides in person, and has a request waiting. The others approve all."""
    first, asker, *_ = NAMES
    _share(group.members[first], 0, auto_approve=False)
    group.members[asker].submit("patients", CLUSTERS)
    done = threading.Event()

    def approve_all() -> None:
        while not done.wait(_APPROVAL_SECONDS):
            for name in NAMES[1:]:
                with suppress(HushmineError):  # Such as a request that was just withdrawn.
                    for request in group.members[name].requests():
                        if request.needs_decision:
                            group.members[name].approve(request.id)

    approver = threading.Thread(target=approve_all, name="hushmine-demo", daemon=True)
    approver.start()
    try:
        yield
    finally:
        done.set()
        approver.join()


def _form(folder: Path, passphrase: str, url: str) -> dict[str, Member]:
    first, *others = NAMES
    members = {first: Member.create(passphrase, "demo", first, url, folder / first)}
    for name in others:
        members[name] = Member.join(passphrase, members[first].invite(name), folder / name)
    for member in members.values():
        member.trust(member.overview().roster_fingerprint)
    return members


def _share(member: Member, site: int, *, auto_approve: bool = True) -> None:
    patients = member.home / "synthetic-patients.csv"
    baskets = member.home / "synthetic-baskets.csv"
    synthetic.write_patients(patients, site)
    synthetic.write_baskets(baskets, site)
    member.share(
        "patients", patients, ReadOptions(id="id"), kind="table", auto_approve=auto_approve
    )
    member.share(
        "baskets", baskets, ReadOptions(layout="basket"), kind="baskets", auto_approve=auto_approve
    )


def _await(member: Member, serving: Sequence[str], processes: list[subprocess.Popen[str]]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while {one.name for one in member.overview().members if one.online} != set(serving):
        if time.monotonic() > deadline or any(one.poll() is not None for one in processes):
            raise LostError("A member of the demo did not start.")
        time.sleep(0.1)


@contextmanager
def _local_environment() -> Iterator[None]:
    """No proxy, and no relay of the user's own, has any part in the demo."""
    settings = {"no_proxy": "*", "HUSHMINE_RELAY": ""}
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _process(arguments: list[str], settings: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [sys.executable, "-m", "hushmine.demo.process", str(os.getpid()), *arguments],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()
            process.wait()
