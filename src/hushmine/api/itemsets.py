"""Frequent itemsets and association rules, from Python."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np

from hushmine.api.sites import LOGGED, backend_of, reading_options
from hushmine.api.values import import_pandas, plain
from hushmine.errors import InputError
from hushmine.jobs.documents import pooled_bytes, to_json
from hushmine.jobs.itemsets.ratio import Number, Ratio
from hushmine.jobs.itemsets.result import Itemsets, headline
from hushmine.jobs.itemsets.settings import ItemsetJob, Keep, Sort, keep_of
from hushmine.jobs.result import Result
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.protection import Protection
from hushmine.selection.baskets import select_items
from hushmine.settings import build, declared, require_between
from hushmine.sources import read_baskets

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd
    import polars as pl

    from hushmine.jobs.itemsets.listing import Listing

_SHOWN = 10
_LIST_BYTES = 2**24


def frequent_itemsets(
    data: Any,
    min_support: Number,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    closed: bool = False,
    maximal: bool = False,
    sort: Sort = "support",
    items: "Iterable[str] | str | os.PathLike[str] | None" = None,
    exact: bool = False,
    epsilon: float | None = None,
    **options: Any,
) -> "FrequentItemsets":
    """The sets of items that are in at least `min_support` (0.01 or "1%") of the pooled baskets.

    `data` is `Sites`, a group's data set, or one source to mine alone: a list of baskets, a pandas
    or polars frame, a SciPy sparse matrix or a path. `items` is a public list of the items, or the
    path of one. Other keywords are those of every job (`min_cell`, `protocol`, `purpose`, `where`
    and the rest of the selection), and reading options.
    """
    common = {one.name for one in declared(JobSettings)} & options.keys()
    asked = {name: options.pop(name) for name in common} | {
        "min_support": Ratio.parse(min_support, "min_support"),
        "min_length": min_length,
        "max_length": max_length,
        "keep": keep_of(closed=closed, maximal=maximal),
        "sort": sort,
        "items": None if items is None else _listed(items),
        "exact": exact,
        "epsilon": epsilon,
    }
    selection = build(ItemsetJob, **asked).selection  # A mistake shows before a long read.
    backend = backend_of(data, "baskets", selection, **options)
    job = backend.job(ItemsetJob, **asked)
    return FrequentItemsets(backend.run(job, LOGGED))


def read_item_list(path: Path) -> list[str]:
    """One name on each line."""
    from hushmine.sources.formats.textfile import TextFile

    if not path.is_file():
        raise InputError(f"There is no list of items at {path}.")
    text = b"".join(block.data for block in TextFile.at(path, None).blocks(_LIST_BYTES)).decode()
    if names := [_unquoted(line.strip()) for line in text.split("\n") if line.strip()]:
        return names
    raise InputError(f"{path} lists no item. Write one on each line.")


def from_result(result: Result[ItemsetJob, Itemsets]) -> "FrequentItemsets | AssociationRules":
    return AssociationRules(result) if result.job.wants_rules else FrequentItemsets(result)


class _Mined:
    """A result, held in arrays until a table is asked for."""

    _MLXTEND_COLUMNS: ClassVar[dict[str, str]]
    """Our name for each column, and mlxtend's."""

    def __init__(self, result: Result[ItemsetJob, Itemsets]) -> None:
        self.result = result

    @property
    def rows(self) -> int:
        """The number of pooled baskets."""
        return self.result.found.rows

    @property
    def protection(self) -> Protection:
        """Whether the counts are noisy or exact, and the epsilon that was spent."""
        return self.result.run.protection

    @property
    def members(self) -> int:
        return self.result.run.members

    def __len__(self) -> int:
        return len(self.result.found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Mined) and self._identity() == other._identity()

    def to_pandas(self, *, extended: bool = False) -> "pd.DataFrame":
        """mlxtend's columns, with frozensets of items. `extended` adds those that it lacks."""
        pandas = import_pandas()
        listing = self._listing()
        sets = {name: listing.frozensets(nodes) for name, nodes in listing.sets().items()}
        return pandas.DataFrame(self._columns(listing, sets, extended), copy=False)

    def to_polars(self, *, extended: bool = False) -> "pl.DataFrame":
        """The columns of `to_pandas`, with lists of items."""
        import polars as pl

        listing = self._listing()
        sets = {name: listing.lists(nodes) for name, nodes in listing.sets().items()}
        return pl.DataFrame(self._columns(listing, sets, extended))

    def save(self, path: "str | os.PathLike[str]") -> None:
        """Write the same JSON as the command line does, for `hushmine.load` and `apply`."""
        Path(path).write_bytes(to_json(self.result))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {headline(self.result.job, self.result.found)}>"

    def _repr_html_(self) -> str:
        from hushmine.api.itemsets_display import as_html

        head = self._listing(as_text=True).table(slice(_SHOWN))
        return as_html(headline(self.result.job, self.result.found), head, len(self))

    def _identity(self) -> tuple[object, ...]:
        found = self.result.found
        return self.result.job, found.spellings, pooled_bytes(self.result)

    def _listing(self, *, as_text: bool = False) -> "Listing":
        from hushmine.jobs.itemsets.listing import Listing

        return Listing(self.result.job, self.result.found, as_text=as_text)

    def _columns(self, listing: "Listing", sets: dict[str, Any], extended: bool) -> dict[str, Any]:
        ours = sets | listing.figures(inference=extended)
        # The share of baskets with no missing value, and a basket cannot have one.
        ours["representativity"] = np.ones(len(self))
        theirs = {name: ours.pop(own) for own, name in self._MLXTEND_COLUMNS.items()}
        ours.pop("representativity", None)
        return theirs | ours if extended else theirs

    def _asking(self, **changes: Any) -> Result[ItemsetJob, Itemsets]:
        """Another view of the same counts. The members' signatures cover only the original job."""
        job = self.result.job.but(**changes)
        found = self.result.found.chosen_again(job)
        for note in found.advice:
            LOGGED.note(note)
        return replace(self.result, job=job, found=found, attestation=None)


class FrequentItemsets(_Mined):
    _MLXTEND_COLUMNS: ClassVar = {"support": "support", "items": "itemsets"}

    def closed(self) -> Self:
        """Those with no superset that is as common."""
        return self._keeping("closed")

    def maximal(self) -> Self:
        """Those with no frequent superset."""
        return self._keeping("maximal")

    def rules(
        self,
        min_confidence: Number,
        *,
        min_lift: Number | None = None,
        antecedents: "str | Iterable[str]" = (),
        consequents: "str | Iterable[str]" = (),
        max_consequents: int | None = None,
        non_redundant: bool = False,
        sort: Sort = "lift",
    ) -> "AssociationRules":
        """The rules within these itemsets. They take no further exchange with other members.

        A rule must have all of `antecedents` on its left, and all of `consequents` on its right.
        """
        return AssociationRules(
            self._asking(
                min_confidence=Ratio.parse(min_confidence, "min_confidence"),
                min_lift=None if min_lift is None else Ratio.parse(min_lift, "min_lift"),
                if_items=_names(antecedents),
                then_items=_names(consequents),
                max_consequents=plain(max_consequents),
                non_redundant=bool(non_redundant),
                sort=sort,
            )
        )

    def _keeping(self, keep: Keep) -> Self:
        job = self.result.job
        if job.keep == "all" and job.max_length == self.result.found.lattice.longest:
            raise InputError(
                f"Whether an itemset is {keep} depends on those longer than max_length, which "
                f"were not mined. Call frequent_itemsets with {keep}=True."
            )
        return type(self)(self._asking(keep="maximal" if job.keep == "maximal" else keep))


class AssociationRules(_Mined):
    _MLXTEND_COLUMNS: ClassVar = {
        name: name.replace("_support", " support")
        for name in (
            *("antecedents", "consequents", "antecedent_support", "consequent_support"),
            *("support", "confidence", "lift", "representativity", "leverage", "conviction"),
            *("zhangs_metric", "jaccard", "certainty", "kulczynski"),
        )
    }

    def recommend(self, baskets: Any, *, top: int | None = None, **reading: Any) -> list[list[str]]:
        """For each basket, the items that it lacks and a rule suggests, most confident first."""
        import polars as pl

        from hushmine.jobs.itemsets.recommend import recommendations

        job, found = self.result.job, self.result.found
        if top is not None:
            require_between("top", top, 1, 2**31)
        options = msgspec.structs.replace(
            reading_options(reading), case_sensitive=job.case_sensitive
        )
        read = select_items(read_baskets(baskets, options)[0], job.selection)
        offers: list[list[str]] = [[] for _ in range(read.count)]
        for frame in recommendations(job, found, read, top):
            for basket, item in frame.select(pl.col("basket") - 1, "item").iter_rows():
                offers[basket].append(item)
        return offers


def _listed(items: Any) -> tuple[str, ...]:
    if names := _names(
        read_item_list(Path(items)) if isinstance(items, str | os.PathLike) else items
    ):
        return names
    raise InputError("items lists no item. Leave it out to have the names found.")


def _unquoted(line: str) -> str:
    """A spreadsheet quotes a name that holds a comma."""
    is_quoted = len(line) > 2 and line[0] == line[-1] == '"'
    return line[1:-1].replace('""', '"') if is_quoted else line


def _names(items: Any) -> tuple[str, ...]:
    return tuple(map(str, [items] if isinstance(items, str | int | np.generic) else items))
