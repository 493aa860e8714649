"""The results that a member keeps, each in its job's folder, with its own labels and notes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from hushmine.errors import InputError
from hushmine.group.storage import home, job_folders

DOCUMENT, LABELS = "result.json", "labels.csv"
_RECORD = "record.json"


class Record(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    dataset: str
    requester: str
    title: str
    finished: datetime
    notes: list[str]
    """What the job told this member alone."""


@dataclass(frozen=True)
class StoredResult:
    record: Record
    document: Path
    """result.json, for `jobs.documents.from_json`."""
    labels: Path | None
    """A CSV file with a line for each of this member's input rows."""


def complete(folder: Path, record: Record) -> None:
    """The record is written last: a result counts once it is there."""
    home.save(job_folders.job_folder(folder, record.id) / _RECORD, "record", record)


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


def _stored(path: Path) -> StoredResult:
    labels = path.with_name(LABELS)
    record = home.load(path, "record", Record)
    return StoredResult(record, path.with_name(DOCUMENT), labels if labels.exists() else None)
