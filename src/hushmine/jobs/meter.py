"""Time and peak memory of one job."""

import threading
import time
from types import TracebackType
from typing import Self

import psutil

_SAMPLE_SECONDS = 0.02


class Meter:
    """Samples resident memory, because the system's own peak cannot be reset between jobs."""

    def __enter__(self) -> Self:
        self._process = psutil.Process()
        self._peak = 0
        self._done = threading.Event()
        self._started = time.perf_counter()
        threading.Thread(target=self._watch, name="hushmine-meter", daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._done.set()
        self._sample()
        self.seconds = round(time.perf_counter() - self._started, 4)
        self.peak_memory_mb = round(self._peak / 1e6, 1)

    def _watch(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        self._peak = max(self._peak, self._process.memory_info().rss)
