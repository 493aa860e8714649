"""What a description asks for."""

from typing import Annotated

import msgspec

from hushmine import limits
from hushmine.errors import InputError
from hushmine.jobs.describe.clustering import Clustering
from hushmine.jobs.settings import JobSettings
from hushmine.selection.settings import distinct_columns
from hushmine.selection.terms import require_name
from hushmine.settings import Setting, require_between


class DescribeJob(JobSettings, frozen=True, kw_only=True, tag="describe"):
    columns: Annotated[
        tuple[str, ...], Setting("Columns", option=None, names_columns=True, may_vary="noisy")
    ]
    group_by: Annotated[
        str | None,
        Setting(
            "Group by",
            "Also describe the rows of each level of this category.",
            metavar="COL",
            names_columns=True,
            may_vary="noisy",
        ),
    ] = None
    clusters: Annotated[
        Clustering | None,
        Setting("By clusters", option=None, show=Clustering.in_words, may_vary="noisy"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The number of columns", len(self.columns), 1, limits.MAX_COLUMNS)
        for name in self.table_columns:
            require_name(name)
        if len(distinct_columns(self.columns)) < len(self.columns):
            raise InputError("A column is named twice. Name each one once.")
        if self.group_by is not None and self.clusters:
            raise InputError("Ask for --group-by or for --clusters, not both.")
        # What grouping implies is put into the selection, where the sheet shows it.
        selection = self.clusters.passed_on_to(self.selection) if self.clusters else self.selection
        if self.group_by is not None and not selection.is_category(self.group_by):
            selection = selection.but(categorical=(*selection.categorical, self.group_by))
        msgspec.structs.force_setattr(self, "selection", selection)

    @property
    def table_columns(self) -> tuple[str, ...]:
        """Those that are described, and the one that is grouped by."""
        grouping = () if self.group_by is None else (self.group_by,)
        return distinct_columns((*self.columns, *grouping))

    @property
    def numbers(self) -> list[str]:
        return [name for name in self.columns if not self.selection.is_category(name)]

    @property
    def categories(self) -> list[str]:
        return [name for name in self.columns if self.selection.is_category(name)]

    @property
    def grouping(self) -> str | None:
        """A word for what the groups are."""
        return "cluster" if self.clusters else self.group_by

    @property
    def left_out_causes(self) -> tuple[str, ...]:
        """A row that has no cluster counts as one that fails a condition."""
        causes = self.selection.left_out_causes(self.is_noisy)
        return ("where", *causes) if self.clusters and "where" not in causes else causes
