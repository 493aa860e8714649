"""What a job that follows an earlier result carries of it, so that every member can compare."""

import math

import msgspec

from hushmine.errors import InputError
from hushmine.text import counted


class Earlier(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Pooled figures of the earlier result, laid out as the job's starting centers are."""

    sizes: tuple[int, ...]
    size_margins: tuple[float, ...]
    means: tuple[tuple[float, ...], ...]
    mean_margins: tuple[tuple[float, ...], ...]

    def check(self, centers: tuple[tuple[float, ...], ...] | None) -> None:
        shape = [len(center) for center in centers or ()]
        tables = (self.means, self.mean_margins)
        numbers = [*self.size_margins, *(x for table in tables for row in table for x in row)]
        if not (
            len(self.sizes) == len(self.size_margins) == len(shape) > 0
            and all([len(row) for row in table] == shape for table in tables)
            and all(0 <= size < 2**62 for size in self.sizes)
            and all(map(math.isfinite, numbers))
        ):
            raise InputError("The earlier result does not match the starting centers.")

    def in_words(self) -> str:
        sizes = ", ".join(map(str, self.sizes))
        return f"{counted(len(self.sizes), 'cluster')} of sizes {sizes}, with their means"
