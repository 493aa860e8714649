"""The results that a member keeps, each in its job's folder, with its own labels and notes."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from hushmine.errors import InputError
from hushmine.group.storage import home, job_folders
from hushmine.jobs.kinds import decode_job
from hushmine.jobs.settings import JobSettings

DOCUMENT = "result.json"
_RECORD = "record.json"
_DRAFT = "draft-"


class Record(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    dataset: str
    requester: str
    title: str
    finished: datetime
    notes: list[str]
    """What the job told this member alone."""


class _FullRecord(Record, frozen=True, kw_only=True):
    """Format version 1 had none of these."""

    job: bytes | None = None
    fingerprint: bytes | None = None
    signatures: list[bytes] = []


@dataclass(frozen=True)
class StoredResult:
    record: Record
    document: Path
    """result.json. `Member.verified` checks and reads it."""
    own_tables: dict[str, Path]
    """The CSV files for this member alone, by their stems."""
    job: JobSettings | None
    """None for a result of release 0.1, as is the next."""
    fingerprint: bytes | None
    """Of the data that the job used here."""

    @property
    def labels(self) -> Path | None:
        """A CSV file with a line for each of this member's input rows."""
        return self.own_tables.get("labels")


def save_draft(
    folder: Path, record: Record, document: bytes, job: bytes, fingerprint: bytes
) -> None:
    """All but the signatures."""
    place = job_folders.job_folder(folder, record.id)
    with home.replacing(place / f"{_DRAFT}{DOCUMENT}") as file:
        file.write(document)
    full = _FullRecord(**msgspec.structs.asdict(record), job=job, fingerprint=fingerprint)
    home.save(place / f"{_DRAFT}{_RECORD}", "record", full)


def complete(folder: Path, job_id: str, signed_by_all: Sequence[bytes]) -> bytes:
    """The signed document. The record is written last: a result counts once it is there."""
    place = job_folders.job_folder(folder, job_id)
    if (place / _RECORD).exists():
        return (place / DOCUMENT).read_bytes()
    document = _with_signatures((place / f"{_DRAFT}{DOCUMENT}").read_bytes(), signed_by_all)
    with home.replacing(place / DOCUMENT) as file:
        file.write(document)
    record = home.load(place / f"{_DRAFT}{_RECORD}", "record", _FullRecord)
    record = msgspec.structs.replace(record, signatures=list(signed_by_all))
    home.save(place / _RECORD, "record", record)
    discard_draft(folder, job_id)
    return document


def discard_draft(folder: Path, job_id: str) -> None:
    place = job_folders.job_folder(folder, job_id)
    tables = [] if (place / _RECORD).exists() else place.glob("*.csv")
    for path in [*place.glob(f"{_DRAFT}*"), *tables]:
        path.unlink()


def signatures(folder: Path, job_id: str) -> list[bytes]:
    """Empty if there is no such result."""
    path = job_folders.job_folder(folder, job_id) / _RECORD
    return home.load(path, "record", _FullRecord).signatures if path.exists() else []


def results(folder: Path) -> list[StoredResult]:
    """Newest first."""
    stored = map(_stored, folder.glob(f"jobs/*/{_RECORD}"))
    return sorted(stored, key=lambda one: one.record.finished, reverse=True)


def find(folder: Path, job_id: str) -> StoredResult:
    paths = {path.parent.name: path for path in folder.glob(f"jobs/*/{_RECORD}")}
    return _stored(paths[full_id(job_id, paths, "result")])


def full_id(start: str, known: Iterable[str], noun: str) -> str:
    """An id may be cut short, while that leaves no doubt."""
    matches = [one for one in known if start and one.startswith(start.lower())]
    if len(matches) != 1:
        amount = (
            f"Several {noun}s have ids that start"
            if matches
            else f"No {noun} has an id that starts"
        )
        raise InputError(f"{amount} with {start!r}. See `hushmine {noun}s`.")
    return matches[0]


def _with_signatures(draft: bytes, signed_by_all: Sequence[bytes]) -> bytes:
    fields = msgspec.json.decode(draft, type=dict[str, msgspec.Raw])
    attestation = msgspec.json.decode(fields["attestation"])
    for signer, signature in zip(attestation["signers"], signed_by_all, strict=True):
        signer["signature"] = base64.b64encode(signature).decode()
    return msgspec.json.encode(fields | {"attestation": attestation})


def _stored(path: Path) -> StoredResult:
    full = home.load(path, "record", _FullRecord)
    return StoredResult(
        record=Record(**{name: getattr(full, name) for name in Record.__struct_fields__}),
        document=path.with_name(DOCUMENT),
        own_tables={table.stem: table for table in sorted(path.parent.glob("*.csv"))},
        job=_job(full),
        fingerprint=full.fingerprint,
    )


def _job(record: _FullRecord) -> JobSettings | None:
    try:
        return decode_job(record.job) if record.job else None
    except ValueError:  # Another release's job must not hide the whole list.
        return None
