"""How much of a job's traffic may be on the way to one peer: about a second's worth.

With more, on a slow link, signs of life and letters would wait for minutes behind it.
"""

from collections import deque

SMALLEST_PIECE, LARGEST_PIECE = 2**13, 2**18
_LEAST_ALLOWANCE = 2 * SMALLEST_PIECE
_QUICK_SECONDS, _SLOW_SECONDS = 1.0, 2.0


class Pacer:
    """In each round trip the allowance grows fourfold if pieces arrive quickly, or is halved if
    they arrive slowly."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._allowance = max(most // 256, _LEAST_ALLOWANCE)
        self._on_the_way: deque[tuple[int, float]] = deque()
        self._bytes_on_the_way = 0

    @property
    def has_room(self) -> bool:
        return self._bytes_on_the_way < self._allowance

    @property
    def piece_bytes(self) -> int:
        return min(max(self._allowance // 4, SMALLEST_PIECE), LARGEST_PIECE)

    def sent(self, size: int, now: float) -> None:
        self._on_the_way.append((size, now))
        self._bytes_on_the_way += size

    def arrived_all_but(self, pieces: int, now: float) -> None:
        while len(self._on_the_way) > pieces:
            size, sent_at = self._on_the_way.popleft()
            self._bytes_on_the_way -= size
            if now - sent_at < _QUICK_SECONDS:
                self._allowance += 3 * size
            elif now - sent_at > _SLOW_SECONDS:
                self._allowance -= size // 2
        self._allowance = max(min(self._allowance, self._most), _LEAST_ALLOWANCE)
