"""Each job has a folder, which can be made only once. So no id ever runs twice at one member."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hushmine.group.storage import home


def job_folder(folder: Path, job_id: str) -> Path:
    return folder / "jobs" / job_id


def create(folder: Path, job_id: str) -> BaseFileLock | None:
    """A lock that is held until it is released or its process dies; None if the id is used."""
    place = job_folder(folder, job_id)
    home.make_folder(place.parent)
    try:
        place.mkdir(mode=0o700)
    except FileExistsError:
        return None
    lock = _lock(place)
    lock.acquire(blocking=False)
    return lock


def is_abandoned(folder: Path, job_id: str) -> bool:
    if not job_folder(folder, job_id).exists():
        return True
    try:
        with _lock(job_folder(folder, job_id)).acquire(blocking=False):
            return True
    except Timeout:
        return False


def _lock(place: Path) -> BaseFileLock:
    return FileLock(place / "lock", mode=home.OWNER_ONLY, thread_local=False)
