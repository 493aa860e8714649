"""The closed table of the kinds of job."""

from importlib import import_module
from typing import Any

import msgspec

from hushmine.errors import InputError
from hushmine.jobs.kind import JobKind
from hushmine.jobs.settings import JobSettings

# The module with each kind's `KIND`. It is imported on first use, which keeps start-up short.
KINDS = {
    "describe": "hushmine.jobs.describe.kind",
    "cluster": "hushmine.jobs.clusters.kind",
    "itemsets": "hushmine.jobs.itemsets.kind",
}


class _Tag(msgspec.Struct):
    kind: str


def kind_named(name: str) -> JobKind[Any, Any]:
    if name not in KINDS:
        cause = f"this release of hushmine has no kind of job called {name[:40]!r}"
        raise InputError(f"Refused, because {cause}.", public=cause)
    kind: JobKind[Any, Any] = import_module(KINDS[name]).KIND
    return kind


def kind_of(job: JobSettings) -> JobKind[Any, Any]:
    return kind_named(str(job.__struct_config__.tag))


def decode_job(encoded: bytes | msgspec.Raw) -> JobSettings:
    """A job from JSON. An unknown kind or setting raises an InputError."""
    try:
        kind = kind_named(msgspec.json.decode(encoded, type=_Tag).kind)
        job: JobSettings = msgspec.json.decode(encoded, type=kind.settings)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"its job is malformed ({error})") from None
    return job
