"""A member's folder. Files are owner-only, versioned, and replaced in one step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import msgspec
import platformdirs

from hushmine.errors import InputError

T = TypeVar("T")
VERSIONS = {"identity": 1, "roster": 1, "state": 2, "record": 2}
"""What is written. Earlier versions lack only fields that have defaults, so they load as well."""
OWNER_ONLY = 0o600


class _Label(msgspec.Struct):
    format: str
    version: int


class _Stored(_Label, Generic[T]):
    content: T


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    chosen = home or os.environ.get("HUSHMINE_HOME")
    default = platformdirs.user_data_path("hushmine", appauthor=False)
    return Path(chosen).expanduser().absolute() if chosen else default


def make_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def open_private(path: Path, mode: str) -> BinaryIO:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, OWNER_ONLY)

    return open(path, f"{mode}b", opener=opener)  # type: ignore[return-value]


def make_durable(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """After a crash the file is the old one or the new one. One writer at a time."""
    draft = path.with_name(f"{path.name}.new")
    try:
        with open_private(draft, "w") as file:
            yield file
            make_durable(file)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), error.filename or path) from None
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # The new name lasts only once the folder itself is on disk.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def save(path: Path, kind: str, content: object) -> None:
    with replacing(path) as file:
        file.write(
            msgspec.json.encode(_Stored(f"hushmine-{kind}", VERSIONS[kind], content)) + b"\n"
        )


def load(path: Path, kind: str, shape: type[T]) -> T:
    stored = path.read_bytes()
    try:
        label = msgspec.json.decode(stored, type=_Label)
        if label.format == f"hushmine-{kind}" and 1 <= label.version <= VERSIONS[kind]:
            content: T = msgspec.json.decode(stored, type=_Stored[shape]).content  # type: ignore[valid-type]
            return content
    except (ValueError, RecursionError):
        raise damaged(path) from None
    raise InputError(
        f"{path} is marked as {label.format} version {label.version}, and this program reads "
        f"hushmine-{kind} version {VERSIONS[kind]}. Upgrade hushmine."
    )


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged. Restore the folder from a backup.",
        public="its stored state is damaged",
    )
