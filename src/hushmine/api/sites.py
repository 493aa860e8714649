"""The data that Python calls accept: one source, `Sites`, or a group's data set."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from hushmine.api.backend import Backend, group_backend, local_backend
from hushmine.data import Kind
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.selection import Selection
from hushmine.sources import ReadOptions

if TYPE_CHECKING:
    from hushmine.group import Member

_log = logging.getLogger("hushmine")
_EVERYTHING = Selection()

LOGGED = Feedback(note=_log.warning, progress=_log.debug)


class Sites:
    """Three or more sources, one member each, for a rehearsal on this machine.

    `sources` is a list, or a dict whose values count. A source is an array, a frame, a path, a
    database URL, a list of baskets or a SciPy sparse matrix. Keywords are the reading options, and
    apply to every source.
    """

    def __init__(self, sources: Iterable[Any], **reading: Any) -> None:
        if isinstance(sources, Mapping):
            sources = sources.values()
        if isinstance(sources, str | os.PathLike) or hasattr(sources, "columns"):
            raise InputError("Sites takes a list of sources, one for each member.")
        self.sources = list(sources)
        self.reading = reading_options(reading)

    def __repr__(self) -> str:
        return f"Sites({len(self.sources)} sources)"


@dataclass(frozen=True)
class GroupDataset:
    """A data set that a group shares. Get one from `Group.dataset`."""

    member: "Member" = field(repr=False)
    name: str
    timeout: float


def reading_options(keywords: dict[str, Any]) -> ReadOptions:
    if unknown := set(keywords) - set(ReadOptions.__struct_fields__):
        raise InputError(
            f"There is no reading option {min(unknown)!r}. "
            f"The options are {', '.join(ReadOptions.__struct_fields__)}."
        )
    try:
        return msgspec.convert(
            {name: _typed(name, value) for name, value in keywords.items()}, ReadOptions
        )
    except msgspec.ValidationError as error:
        raise InputError(f"A reading option is wrong: {error}.") from None


def _typed(name: str, value: Any) -> Any:
    """Python callers write a mapping for `rename`, a path for `aliases`, and one name bare."""
    if isinstance(value, Mapping):
        return tuple(value.items())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if getattr(ReadOptions(), name) == () and isinstance(value, Iterable):
        return (value,) if isinstance(value, str) else tuple(value)
    return value


def backend_of(
    data: Any,
    kind: Kind,
    selection: Selection = _EVERYTHING,
    also: Sequence[str] = (),
    /,
    **reading: Any,
) -> Backend:
    """Read `data` for a job. `reading` adds to the options that it already has."""
    if isinstance(data, GroupDataset):
        if reading:
            raise InputError("How a group's data set is read was fixed when it was shared.")
        return group_backend(data.member, data.name, kind, data.timeout, selection)
    sites = data if isinstance(data, Sites) else Sites([data])
    options = sites.reading
    if reading:
        options = reading_options(msgspec.structs.asdict(options) | reading)
    backend = local_backend(sites.sources, kind, options, selection, also)
    if _log.isEnabledFor(logging.INFO):
        for one in backend.readings:
            _log.info("\n".join(one.lines()))
    return backend
