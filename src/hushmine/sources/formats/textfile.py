"""A text file as blocks of whole lines in UTF-8, however it was saved."""

import codecs
import io
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.cells import quoted
from hushmine.sources.chunks import Stamp
from hushmine.sources.formats.stored import StoredFile
from hushmine.text import listed

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PROBE_BYTES = 2**22
# After this much, an open quote is taken for a stray one, as in: 5" nail.
_QUOTED_BYTES = 2**20
_SHOWN_WORDS = 3
_CR, _LF = b"\r\n"


@dataclass(frozen=True)
class TextFile:
    stored: StoredFile
    encoding: str
    transcoded: bool
    """Whether it has to be decoded before its line ends can be found."""

    @classmethod
    def at(cls, file: StoredFile | Path, encoding: str | None) -> "TextFile":
        stored = StoredFile.at(file) if isinstance(file, Path) else file
        with stored.open() as stream:
            start = stream.read(_PROBE_BYTES)
            if not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                start += stream.readline(_PROBE_BYTES)  # So as not to end inside a character.
        encoding = _codec(encoding or _detect(stored.name, start))
        returns_only = b"\r" in start and b"\n" not in start.rstrip()
        return cls(stored, encoding, returns_only or encoding != "utf-8")

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def stamp(self) -> Stamp:
        return self.stored.stamp

    def doubts(self) -> list[str]:
        """Any bytes pass for Windows-1252, so only a person can tell whether they were."""
        if self.encoding != "cp1252":
            return []
        fields = re.split(rb"[\t\r\n,;|\"]", self.stored.start(_PROBE_BYTES))
        odd = dict.fromkeys(field for field in fields if not field.isascii())
        shown = [quoted(field.decode(self.encoding)) for field in list(odd)[:_SHOWN_WORDS]]
        return [
            f"it is not UTF-8, and is read as Windows-1252: {listed(shown)}. "
            "If that looks garbled, name the right encoding with --encoding, such as cp1251"
        ]

    def blocks(self, size: int, place: int = 0) -> Iterator["Block"]:
        """Blocks of about `size` bytes. None ends inside a quoted field."""
        with self._opened() as raw:
            stream = io.TextIOWrapper(raw, self.encoding) if self.transcoded else raw
            stream.seek(place)
            while data := self._whole_records(stream, size):
                self.stamp.check()
                self.stored.check_unpacked(raw.tell())
                if not data.isascii():
                    data = data.decode().removeprefix("\ufeff").encode()
                yield Block(self, place, size, _without_lone_returns(data))
                place = stream.tell()
            self.stamp.check()

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.stored.open() as stream:
                yield stream
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding} throughout. Name its encoding with "
                "--encoding, such as cp1252, or save the file as UTF-8."
            ) from None

    def is_plain(self, top: bytes, unwanted: list[bytes]) -> bool:
        """Whether the bytes on disk are UTF-8 that starts with `top` and then lacks these."""
        if self.transcoded or self.stored.compression:
            return False
        with self._opened() as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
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


def _detect(name: str, sample: bytes) -> str:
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
        raise not_text(name)
    return best.encoding


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    return codecs.lookup(encoding).name


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, or text in an unusual encoding. Save it as CSV, Excel or "
        "Parquet, or name its encoding with --encoding, such as utf-16-le."
    )


def _without_lone_returns(data: bytes) -> bytes:
    """Lines may end in LF or CR LF, which every parser here takes."""
    if b"\r" not in data:
        return data
    codes = np.frombuffer(data, np.uint8)
    if (codes.take(np.flatnonzero(codes == _CR) + 1, mode="clip") == _LF).all():
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
