"""Run a job's program on one joint, or on local sources."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import msgspec

from hushmine import limits
from hushmine.checksum import pooled_fingerprint
from hushmine.data import Data, Table
from hushmine.errors import InputError
from hushmine.feedback import SILENT, Feedback, without_repeats
from hushmine.jobs.kind import Outcome
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.meter import Meter
from hushmine.jobs.result import Mode, Result, Run
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.accounting import Accountant
from hushmine.privacy.mechanism import Mechanism, rows_moved
from hushmine.privacy.protection import EXACT, Protection
from hushmine.secure.joint import Joint, LoneJoint, SecureJoint
from hushmine.secure.rehearsal import rehearse
from hushmine.secure.streams import Stream

# Local sources are no secret from their owner, so their item names need no secret key.
_LOCAL_NAME_KEY = bytes(32)


class _Part(NamedTuple):
    joint: Joint
    outcome: Outcome[Any]


def default_min_cell(members: int) -> int:
    return 1 if members == 1 else limits.DEFAULT_MIN_CELL


def run_local(
    job: JobSettings, sources: Sequence[Data], feedback: Feedback = SILENT
) -> Result[Any, Any]:
    """One source is mined alone; more are a rehearsal, with one member for each."""

    take_part = partial(_take_part, is_fresh=job.epsilon is not None)

    def work() -> list[_Part]:
        programs = [
            partial(take_part, job, source, _LOCAL_NAME_KEY, Accountant(job.cap), noise)
            for source, noise in zip(sources, _local_noise(job, sources), strict=True)
        ]
        if len(programs) == 1:
            return [programs[0](LoneJoint(feedback))]
        # Members have notes of their own, but progress and the transcript are the same for all.
        note = without_repeats(feedback.note)
        feedbacks = [replace(feedback, note=note), *[Feedback(note)] * (len(programs) - 1)]
        return rehearse(programs, job.sum_protocol, feedbacks=feedbacks)

    return _measured(job, "alone" if len(sources) == 1 else "rehearsal", work)


def run_in_group(
    job: JobSettings, source: Data, joint: SecureJoint, name_key: bytes, accountant: Accountant
) -> Result[Any, Any]:
    """This member's part, always under fresh noise."""
    return _measured(
        job, "group", lambda: [_take_part(job, source, name_key, accountant, Stream(), joint)]
    )


def _local_noise(job: JobSettings, sources: Sequence[Data]) -> list[Stream]:
    """Fresh where an epsilon was asked for. Otherwise it repeats, for the same job and rows."""
    if job.epsilon is not None or not job.is_noisy:
        return [Stream() for _ in sources]
    # What cannot change the answer must not change the noise.
    asked = job.but(protocol="pairwise", segments=1, purpose=None)
    seed = b"hushmine/2/rehearsal" + pooled_fingerprint(sources) + msgspec.json.encode(asked)
    return [
        Stream(hashlib.sha256(seat.to_bytes(2) + seed).digest()) for seat in range(len(sources))
    ]


def _take_part(
    job: JobSettings,
    source: Data,
    name_key: bytes,
    accountant: Accountant,
    noise: Stream,
    joint: Joint,
    is_fresh: bool = True,
) -> _Part:
    kind = kind_of(job)
    if isinstance(source, Table) != (kind.reads == "table"):
        need = "a table" if kind.reads == "table" else kind.reads
        raise InputError(f"This job needs {need}, and {source.name} was not read as such.")
    mechanism = None
    if job.is_noisy:
        per_person = job.selection.per_person if job.selection.person else None
        mechanism = Mechanism(accountant, joint.size, noise.read, rows_moved(per_person), is_fresh)
        if job.epsilon is not None:
            accountant.settle(job.epsilon)
    joint.begin_job(kind.openings(job), mechanism)
    return _Part(joint, kind.run(joint, job, source, name_key))


def _measured(job: JobSettings, mode: Mode, work: Callable[[], list[_Part]]) -> Result[Any, Any]:
    with Meter() as meter:
        parts = work()
    joint = parts[0].joint
    sent = [one.joint.channels.bytes_sent for one in parts if isinstance(one.joint, SecureJoint)]
    run = Run(
        mode=mode,
        members=joint.size,
        protection=Protection.noisy(joint.accountant.spend, job.cap) if joint.is_noisy else EXACT,
        rounds=joint.rounds,
        opened=dict(joint.opened),
        seconds=meter.seconds,
        peak_memory_mb=meter.peak_memory_mb,
        bytes_sent=max(sent, default=0),
    )
    return Result(job, parts[0].outcome.found, run, own=tuple(one.outcome.own for one in parts))
