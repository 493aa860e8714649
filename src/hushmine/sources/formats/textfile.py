"""A text file as blocks of whole lines in UTF-8, however it was saved."""

import codecs
import gzip
import io
import mmap
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.chunks import Stamp

_GZIP_MAGIC = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PROBE_BYTES = 2**20
# After this much, an open quote is taken for a stray one, as in: 5" nail.
_QUOTED_BYTES = 2**20
_BLOCK_BYTES = 512
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_NUL_IN_WORD = re.compile(rb"\0(?<=[\w.]\0)\0*+[\w.]")
_CR, _LF = b"\r\n"


@dataclass(frozen=True)
class TextFile:
    name: str
    stamp: Stamp
    encoding: str | None
    """None if the file starts in ASCII, which reads the same in UTF-8 and in Windows-1252."""
    transcoded: bool
    """Whether it has to be decoded before its line ends can be found."""

    @classmethod
    def at(cls, path: Path, encoding: str | None) -> "TextFile":
        stamp = Stamp.of(path)
        with _opened(str(path), path) as stream:
            start = stream.read(_PROBE_BYTES)
            if encoding or not start.isascii():
                encoding = _codec(encoding or _detect(str(path), start, stream))
        returns_only = b"\r" in start and b"\n" not in start.rstrip()
        file = cls(str(path), stamp, encoding, encoding not in (None, "utf-8"))
        return replace(file, encoding=file._settled, transcoded=True) if returns_only else file

    @cached_property
    def _settled(self) -> str:
        with _opened(self.name, self.stamp.path) as stream:
            return self.encoding or _codec(_detect(self.name, b"", stream))

    def blocks(self, size: int, place: int = 0) -> Iterator["Block"]:
        """Blocks of about `size` bytes. None ends inside a quoted field."""
        with _opened(self.name, self.stamp.path) as raw:
            self.stamp.check()
            stream = io.TextIOWrapper(raw, self.encoding) if self.transcoded else raw
            stream.seek(place)
            while data := self._whole_records(stream, size):
                self.stamp.check()
                if _is_binary(data):
                    raise _not_text(self.name)
                data = data.replace(b"\0", b"") if b"\0" in data else data
                if not data.isascii():
                    text = data.decode("utf-8" if self.transcoded else self._settled)
                    data = text.removeprefix("\ufeff").encode()
                yield Block(self, place, size, _without_lone_returns(data))
                place = stream.tell()
            self.stamp.check()

    def is_plain(self, top: bytes, unwanted: list[bytes]) -> bool:
        """Whether the bytes on disk are UTF-8 that starts with `top` and then lacks these."""
        with _opened(self.name, self.stamp.path) as stream:
            if self.transcoded or not isinstance(stream, io.BufferedReader):
                return False
            self.stamp.check()
            with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
                end = len(top) + 3 * (data[:3] == codecs.BOM_UTF8)
                return data[:end].endswith(top) and all(data.find(t, end) < 0 for t in unwanted)

    def _whole_records(self, stream: IO[Any], size: int) -> bytes:
        def encoded(text: str | bytes) -> bytes:
            return text.encode() if isinstance(text, str) else text

        def line() -> bytes:
            text = stream.readline(limits.MAX_LINE_BYTES)
            if len(text) == limits.MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line of over {limits.MAX_LINE_BYTES >> 20} MB. "
                    "Save it with one row on each line."
                )
            return encoded(text)

        if isinstance(stream, io.BufferedReader):
            # Finding the line's end first saves copying the whole block to append it.
            start = stream.tell()
            stream.seek(start + size)
            rest = len(line())
            stream.seek(start)
            pieces = [stream.read(size + rest)]
        else:
            pieces = [encoded(stream.read(size)), line()]
        quotes = sum(occurrences(piece, '"') for piece in pieces)
        extra = 0
        while quotes % 2 and extra < _QUOTED_BYTES and (more := line()):
            pieces.append(more)
            quotes += more.count(b'"')
            extra += len(more)
        return b"".join(pieces)


@dataclass(frozen=True)
class Block:
    """Whole lines. Sent to another process, it leaves its bytes behind and reads them there."""

    file: TextFile
    place: int
    size: int
    held: bytes | None

    @property
    def data(self) -> bytes:
        if self.held is None:
            return next(self.file.blocks(self.size, self.place)).data
        return self.held

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.file, self.place, self.size, None)

    def start(self, size: int) -> "Block":
        """The first lines alone."""
        lines = self.file._whole_records(io.BytesIO(self.data), size)
        return replace(self, held=lines)


def occurrences(data: bytes, character: str) -> int:
    if character.encode() not in data:
        return 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


@contextmanager
def _opened(name: str, path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(_GZIP_MAGIC)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged or unfinished gzip file. Copy it again.") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not in one encoding throughout, or not in the one given. "
            "Name the right one with --encoding, or save the file as UTF-8."
        ) from None
    except FileNotFoundError:
        Stamp(path, 0, 0).check()
        raise


def _detect(name: str, sample: bytes, rest: IO[bytes]) -> str:
    while sample.isascii():
        if not (sample := rest.read(_PROBE_BYTES)):
            return "utf-8"
    from charset_normalizer import from_bytes

    if not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample += rest.readline(_PROBE_BYTES)
    # Tables are not prose: judged by how messy it looks, valid UTF-8 can lose to Windows-1252.
    best = from_bytes(
        sample,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise _not_text(name)
    return best.encoding


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    return codecs.lookup(encoding).name


def _is_binary(data: bytes) -> bool:
    """Exports pad fields with NUL, but not inside a word, and not for as long as a disk block."""
    start = data[:_BLOCK_BYTES]
    if 50 * len(_CONTROL.findall(start)) > len(start):
        return True
    if b"\0" not in data:
        return False
    return b"\0" * _BLOCK_BYTES in data or _NUL_IN_WORD.search(data) is not None


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, or text in an unusual encoding. Save it as CSV, Excel, Parquet, "
        "JSON Lines or ARFF, or name its encoding with --encoding."
    )


def _without_lone_returns(data: bytes) -> bytes:
    """Lines may end in LF or CR LF, which every parser here takes."""
    if b"\r" not in data:
        return data
    codes = np.frombuffer(data, np.uint8)
    if (codes.take(np.flatnonzero(codes == _CR) + 1, mode="clip") == _LF).all():
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
