"""The bytes of a file, whether it is plain, compressed, or inside a zip archive."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.chunks import Stamp, first_line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Each is known by its first bytes, whatever the file is called.
_COMPRESSIONS: dict[str, tuple[tuple[bytes, ...], Any]] = {
    "gzip": ((b"\x1f\x8b",), gzip.open),
    "bzip2": (tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)), bz2.open),
    "xz": ((b"\xfd7zXZ\0",), lzma.open),
    "Zstandard": ((b"\x28\xb5\x2f\xfd",), zstd.open),
}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_STEP_BYTES = 2**20


@dataclass(frozen=True)
class StoredFile:
    name: str
    stamp: Stamp
    compression: str | None = None
    member: str | None = None
    """Its name inside a zip archive."""

    @classmethod
    def at(cls, path: Path) -> "StoredFile":
        stamp = Stamp.of(path)
        with path.open("rb") as file:
            start = file.read(16)
        for compression, (magics, _) in _COMPRESSIONS.items():
            if start.startswith(magics):
                packed = cls(str(path), stamp, compression)
                packed._refuse_early()
                return packed
        return cls(str(path), stamp)

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.stamp.check()
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.stamp.path.open("rb"))
                if self.member is not None:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                elif self.compression:
                    stream = stack.enter_context(_COMPRESSIONS[self.compression][1](stream))
                yield stream
        except (*_DAMAGE, OSError) as error:
            self.stamp.check()
            if not self.compression or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{self.name} is a damaged or unfinished {self.compression} file. Copy it again."
            ) from None

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def whole(self) -> bytes:
        """For the formats that cannot be read piece by piece."""
        pieces = io.BytesIO()
        with self.open() as stream:
            while piece := stream.read(_STEP_BYTES):
                pieces.write(piece)
                check_whole(self.name, pieces.tell())
        return pieces.getvalue()

    def check_unpacked(self, size: int) -> None:
        if self.compression:
            _check_ratio(self.name, size, self.stamp.size)

    def _refuse_early(self) -> None:
        """Unpack ahead for as long as the file packs suspiciously well, since parsing is slower."""
        with self.stamp.path.open("rb", buffering=0) as packed:
            assert self.compression
            try:
                with _COMPRESSIONS[self.compression][1](packed) as stream:
                    while stream.read(_STEP_BYTES):
                        _check_ratio(self.name, stream.tell(), packed.tell())
                        if stream.tell() < limits.MAX_PACKING_RATIO // 40 * packed.tell():
                            return
            except (*_DAMAGE, OSError):
                return  # Reading will meet the damage, and say so.


def suffix_of(name: str) -> str:
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in _PACKED_SUFFIXES else path.suffix


def archived(file: StoredFile) -> list[StoredFile] | None:
    """The files in a zip archive, in name order. None for any other file, workbooks included."""
    if file.compression or file.start(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    try:
        with zipfile.ZipFile(file.stamp.path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            names = sorted({entry.filename for entry in entries})
            if _WORKBOOK_PARTS.intersection(names):
                return None
            _check_ratio(file.name, sum(entry.file_size for entry in entries), file.stamp.size)
            for name in names:
                archive.open(name).close()
    except (zipfile.BadZipFile, RuntimeError, ValueError, EOFError) as error:
        reason = "it has a password" if "encrypted" in str(error) else first_line(error)
        raise InputError(
            f"{file.name} cannot be read as a workbook or a zip archive ({reason}). "
            "Unpack it, or copy it again."
        ) from None
    return [StoredFile(f"{file.name}/{name}", file.stamp, "zip", name) for name in names]


def check_whole(name: str, size: int) -> None:
    if size > limits.MAX_WHOLE_FILE_BYTES:
        raise InputError(
            f"{name} holds over {limits.MAX_WHOLE_FILE_BYTES >> 20:,} MB once unpacked, and would "
            "have to be loaded whole. Save it as CSV or as a plain Parquet file."
        )


def _check_ratio(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(limits.MAX_UNPACKED_BYTES, limits.MAX_PACKING_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {limits.MAX_UNPACKED_BYTES >> 20:,} MB and over "
            f"{limits.MAX_PACKING_RATIO} times its size, which is the limit for an archive. "
            "If it is real data, unpack it first."
        )
