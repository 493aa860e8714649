"""The union of the members' names through secure sums, hiding who gave a name and how many did.

Names are cut into pieces of equal size. A member adds each piece, times a random factor, to three
cells of a table that the piece's hash chooses (an invertible Bloom lookup table). In the pooled
table a piece has the sum of its factors, which is uniform however many members gave it. A cell with
one piece gives it up by division; taking that out of its other cells frees further ones.

A member that gave a name can subtract its factor, and see whether any other gave it too. In a noisy
job, what each member gives is differentially private by itself.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hushmine import limits
from hushmine.data import Array
from hushmine.errors import ProtocolError
from hushmine.secure.streams import Stream

# A piece is the name's hash, the piece's place, the name's length, and some of its bytes.
_HASH, _TEXT, _CHECK = 8, 28, 8
_BODY = _HASH + 2 + 2 + _TEXT
_WORDS = (_BODY + _CHECK) // 4
_FIRST_WIDTH, _GROWTH, _LAST_WIDTH = 2**7, 8, 2**19


def union(names: Sequence[str], total: Callable[[Array], Array], private: Stream) -> list[str]:
    """`total` is a secure sum modulo 2^64. Its lengths follow from the union alone."""
    pieces = [piece for name in names for piece in _pieces(name)]
    width = _FIRST_WIDTH
    while width <= _LAST_WIDTH:
        table = np.zeros((3 * width, 1 + _WORDS), np.uint64)
        factors = np.frombuffer(private.read(8 * len(pieces)), "<u8")
        _enter(table, pieces, factors)
        found = _peel(total(table))
        if found is not None:
            return _joined(found)
        width *= _GROWTH
    raise _damaged()


def _digest(data: bytes, size: int) -> bytes:
    return hashlib.blake2b(data, digest_size=size, person=b"hushmine/2/union").digest()


def _pieces(name: str) -> Iterator[bytes]:
    text = name.encode(errors="replace")
    if len(text) > limits.MAX_ITEM_BYTES:
        return  # An error would tell the others that this member holds such a name.
    for place, start in enumerate(range(0, max(len(text), 1), _TEXT)):
        header = _digest(text, _HASH) + place.to_bytes(2) + len(text).to_bytes(2)
        body = header + text[start : start + _TEXT].ljust(_TEXT, b"\0")
        yield body + _digest(body, _CHECK)


def _enter(table: Array, pieces: Sequence[bytes], factors: Array) -> None:
    width = len(table) // 3
    words = np.frombuffer(b"".join(pieces), "<u4").reshape(-1, _WORDS)
    entries = np.column_stack([factors, words * factors[:, None]])
    hashes = b"".join(_digest(piece + width.to_bytes(4), 12) for piece in pieces)
    cells = np.frombuffer(hashes, "<u4").reshape(-1, 3) % width + np.arange(3) * width
    np.add.at(table, cells, entries[:, None, :])


def _peel(table: Array) -> list[bytes] | None:
    """All pieces, or None if the table is too crowded."""
    found: dict[bytes, int] = {}
    while table.any():
        fresh = {piece: factor for piece, factor in _lone_pieces(table) if piece not in found}
        if not fresh:
            return None
        _enter(table, list(fresh), -np.array(list(fresh.values()), np.uint64))
        found |= fresh
    return list(found)


def _lone_pieces(table: Array) -> Iterator[tuple[bytes, int]]:
    cells = table[table[:, 0] != 0]
    factors = cells[:, :1]
    # A factor is odd * 2^n. Words have 32 bits, so they survive any n up to 32.
    power = factors & -factors
    inverse = odd = factors // power
    for _ in range(5):  # Newton's steps double the bits that are right, from 3.
        inverse = inverse * (2 - odd * inverse)
    scaled = cells[:, 1:] * inverse
    words = scaled // power
    fits = ((scaled % power == 0) & (words < 2**32)).all(axis=1)
    for row, factor in zip(words[fits].astype("<u4"), factors[fits, 0].tolist(), strict=True):
        piece = row.tobytes()
        if piece[_BODY:] == _digest(piece[:_BODY], _CHECK):
            yield piece, factor


def _joined(pieces: Sequence[bytes]) -> list[str]:
    by_name = defaultdict[bytes, list[bytes]](list)
    for piece in sorted(pieces):
        by_name[piece[:_HASH]].append(piece)
    names = []
    for digest, parts in by_name.items():
        length = int.from_bytes(parts[0][_HASH + 2 : _HASH + 4])
        text = b"".join(part[_BODY - _TEXT : _BODY] for part in parts)[:length]
        if _digest(text, _HASH) != digest or length > limits.MAX_ITEM_BYTES:
            raise _damaged()
        names.append(text.decode(errors="replace"))
    return sorted(names)


def _damaged() -> ProtocolError:
    cause = "the pooled names are too many to read, or do not match their hashes"
    return ProtocolError(f"Stopped, because {cause}.", public=cause)
