"""Run a job's program on one joint, or on local sources."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from hushmine import limits
from hushmine.data import Array, Baskets, Data, Shard, Table
from hushmine.errors import InputError
from hushmine.feedback import SILENT, Feedback, without_repeats
from hushmine.jobs.clusters.program import cluster
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets.program import mine
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.meter import Meter
from hushmine.jobs.result import Mode, Result, Run
from hushmine.secure.joint import Joint, LoneJoint, SecureJoint
from hushmine.secure.rehearsal import rehearse

Job = ClusterJob | ItemsetJob

# Local sources are no secret from their owner, so their item names need no secret key.
_LOCAL_NAME_KEY = bytes(32)


class _Outcome(NamedTuple):
    joint: Joint
    found: Any
    labels: tuple[Shard[Array], ...]


def default_min_cell(members: int) -> int:
    return 1 if members == 1 else limits.DEFAULT_MIN_CELL


def run_local(job: Job, sources: Sequence[Data], feedback: Feedback = SILENT) -> Result[Any, Any]:
    """One source is mined alone; more are a rehearsal, with one member for each."""
    programs = [partial(_take_part, job, source, _LOCAL_NAME_KEY) for source in sources]
    if len(programs) == 1:
        return _measured(job, "alone", lambda: [programs[0](LoneJoint(feedback))])
    # Members have notes of their own, but progress and the transcript are the same for all.
    note = without_repeats(feedback.note)
    feedbacks = [replace(feedback, note=note), *[Feedback(note)] * (len(programs) - 1)]
    return _measured(
        job, "rehearsal", lambda: rehearse(programs, job.sum_protocol, feedbacks=feedbacks)
    )


def run_in_group(job: Job, source: Data, joint: SecureJoint, name_key: bytes) -> Result[Any, Any]:
    """This member's part. `name_key` keys the hash of item names; a data set's never changes."""
    return _measured(job, "group", lambda: [_take_part(job, source, name_key, joint)])


def _take_part(job: Job, source: Data, name_key: bytes, joint: Joint) -> _Outcome:
    if isinstance(job, ClusterJob) and isinstance(source, Table):
        clusters, labels = cluster(joint, job, source)
        return _Outcome(joint, clusters, (labels,))
    if isinstance(job, ItemsetJob) and isinstance(source, Baskets):
        return _Outcome(joint, mine(joint, job, source, name_key), ())
    need = "a table of numbers" if isinstance(job, ClusterJob) else "baskets"
    raise InputError(f"This job needs {need}, and {source.name} was not read as such.")


def _measured(job: Job, mode: Mode, work: Callable[[], list[_Outcome]]) -> Result[Any, Any]:
    with Meter() as meter:
        outcomes = work()
    joint = outcomes[0].joint
    sent = [one.joint.channels.bytes_sent for one in outcomes if isinstance(one.joint, SecureJoint)]
    run = Run(
        mode=mode,
        members=joint.size,
        rounds=joint.rounds,
        opened=dict(joint.opened),
        seconds=meter.seconds,
        peak_memory_mb=meter.peak_memory_mb,
        bytes_sent=max(sent, default=0),
    )
    labels = tuple(shard for outcome in outcomes for shard in outcome.labels)
    return Result(job, outcomes[0].found, run, labels=labels)
