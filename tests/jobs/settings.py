"""For every declared setting of a kind, a pair of jobs that differ in it."""

import contextlib

import msgspec

from hushmine.errors import InputError
from hushmine.jobs.describe.clustering import Clustering
from hushmine.selection import Selection
from hushmine.settings import build, declared

REQUIRED = {"columns": ["a", "b"], "k": 2, "min_support": "10%", "column": "a"}
COMPANY = [
    {},
    {"min_confidence": 0.5},
    {"person": "id"},
    {"init": [[1, 2], [3, 4]]},
    {"init": [[1, 2], [3, 4]], "scale": True},
]
GUESSES = [
    True,
    3,
    1,
    0.25,
    "c",
    "a>1",
    "a=1,2",
    "a=1..2",
    [[1, 2], [3, 5]],
    [2.0, 3.0],
    ["b", "c"],
]
CLUSTERING = Clustering(
    columns=("a",), selection=Selection(), distance="euclidean", centers=[[1.0]]
)


def _made_up(kind):
    """Any value of a nested type, such as the figures of an earlier result."""
    info = msgspec.inspect.type_info(kind) if not isinstance(kind, msgspec.inspect.Type) else kind
    match info:
        case msgspec.inspect.Metadata():
            return _made_up(info.type)
        case msgspec.inspect.StructType():
            return info.cls(**{one.name: _made_up(one.type) for one in info.fields if one.required})
        case msgspec.inspect.VarTupleType() | msgspec.inspect.ListType():
            return (_made_up(info.item_type),) * 2
        case msgspec.inspect.UnionType():
            return _made_up(info.types[0])
        case msgspec.inspect.LiteralType():
            return info.values[0]
        case msgspec.inspect.StrType():
            return "a"
    return 1


def jobs_with_one_change(settings):
    names = {one.name for one in declared(settings)}
    required = {name: value for name, value in REQUIRED.items() if name in names}
    for one in declared(settings):
        yield one.name, *_pair(settings, required, one)


def _pair(settings, required, one):
    guesses = [*one.choices, *GUESSES] if one.type is not Clustering else [CLUSTERING]
    with contextlib.suppress(InputError, TypeError):
        guesses.append(_made_up(one.type))
    for company in COMPANY:
        for guess in guesses:
            with contextlib.suppress(InputError, TypeError):
                base = build(settings, **required | company)
                changed = build(settings, **required | company | {one.name: guess})
                if one.value_in(base) != one.value_in(changed):
                    return base, changed
    raise AssertionError(f"Add a valid value for {one.name} to the guesses.")
