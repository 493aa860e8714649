"""What a job on baskets asks for: itemsets or, given a confidence, rules."""

from typing import Any, Literal, Self, get_args

import msgspec

from hushmine import limits
from hushmine.errors import InputError
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.settings import JobSettings
from hushmine.settings import require_between, require_one_of
from hushmine.text import counted

Keep = Literal["all", "closed", "maximal"]
Sort = Literal["support", "length", "confidence", "lift", "leverage", "conviction", "p_value"]

RULE_SORTS: tuple[Sort, ...] = get_args(Sort)
ITEMSET_SORTS: tuple[Sort, ...] = ("support", "length")


class ItemsetJob(JobSettings, frozen=True, kw_only=True, tag="itemsets"):
    min_support: Ratio
    case_sensitive: bool = False
    min_length: int = 1
    max_length: int | None = None
    """A rule's length counts the items on both its sides."""
    keep: Keep = "all"
    sort: Sort = "support"

    min_confidence: Ratio | None = None
    """None for plain itemsets. The fields below it apply to rules only."""
    min_lift: Ratio | None = None
    if_items: tuple[str, ...] = ()
    """A rule's antecedents must include all of these."""
    then_items: tuple[str, ...] = ()
    max_consequents: int | None = None
    non_redundant: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_share("The minimum support", self.min_support)
        if self.min_support.numerator == 0:
            raise InputError("The minimum support must be above 0. Try 0.01, which is 1%.")
        longest = limits.MAX_FREQUENT_ITEMS
        require_between("The minimum length", self.min_length, 1, longest)
        if self.max_length is not None:
            require_between("The maximum length", self.max_length, self.min_length, longest)
        require_one_of("keep", self.keep, get_args(Keep))
        require_one_of("sort", self.sort, RULE_SORTS if self.wants_rules else ITEMSET_SORTS)
        if self.min_confidence is not None:
            _require_share("The minimum confidence", self.min_confidence)
        elif self.filters_rules:
            raise InputError("The options for rules need a minimum confidence.")
        if self.max_consequents is not None:
            require_between("The number of consequents", self.max_consequents, 1, longest)
        for names in (self.if_items, self.then_items):
            _require_item_names(names)

    @property
    def wants_rules(self) -> bool:
        return self.min_confidence is not None

    @property
    def filters_rules(self) -> bool:
        limited = self.min_lift is not None or self.max_consequents is not None
        return limited or self.non_redundant or bool(self.if_items or self.then_items)

    @property
    def longest_mined(self) -> int:
        """Whether an itemset is closed or maximal shows only among those one item longer."""
        if self.max_length is None:
            return limits.MAX_FREQUENT_ITEMS
        return self.max_length + (self.keep != "all")

    def but(self, **changes: Any) -> Self:
        """The job with some values changed, checked afresh."""
        return type(self)(**msgspec.structs.asdict(self) | changes)

    def in_words(self) -> list[str]:
        """Every setting of its own, as sentences."""
        kind = "itemsets" if self.keep == "all" else f"{self.keep} itemsets"
        frequent = f"the {kind} that are in at least {self.min_support.percent()} of all baskets"
        if self.min_confidence is None:
            lines = [f"Find {frequent}."]
        else:
            confidence = self.min_confidence.percent()
            lines = [f"Find the rules of confidence {confidence} or more among {frequent}."]
        if conditions := self._conditions():
            lines.append(f"Keep only those with {'; '.join(conditions)}.")
        if self.keep != "all" and self.max_length is not None:
            lines.append(f"To tell which are {self.keep}, those one item longer are found too.")
        if self.non_redundant:
            lines.append(
                "Leave out a rule if one with only some of its antecedents is as confident."
            )
        if self.sort != "support":
            lines.append(f"Sort by {self.sort}.")
        lines.append(f"Letter case {'matters' if self.case_sensitive else 'is ignored'} in names.")
        return lines

    def _conditions(self) -> list[str]:
        conditions = []
        if self.min_length > 1:
            conditions.append(f"at least {self.min_length} items")
        if self.max_length is not None:
            conditions.append(f"at most {counted(self.max_length, 'item')}")
        if self.max_consequents is not None:
            conditions.append(f"at most {counted(self.max_consequents, 'consequent')}")
        if self.min_lift is not None:
            conditions.append(f"a lift of {self.min_lift} or more")
        for side, names in (("antecedents", self.if_items), ("consequents", self.then_items)):
            if names:
                conditions.append(f"{' and '.join(map(repr, names))} among the {side}")
        return conditions


def keep_of(*, closed: bool, maximal: bool) -> Keep:
    if closed and maximal:
        raise InputError("Ask for closed or for maximal itemsets, not both.")
    return "closed" if closed else "maximal" if maximal else "all"


def _require_share(name: str, share: Ratio) -> None:
    if share.fraction > 1:
        hint = f" For {share} percent, write {share}%." if share.fraction <= 100 else ""
        raise InputError(f"{name} must be at most 1, which is 100%, not {share}.{hint}")


def _require_item_names(names: tuple[str, ...]) -> None:
    if len(names) > limits.MAX_NAMED_ITEMS:
        raise InputError(f"Name at most {limits.MAX_NAMED_ITEMS} items for one side of a rule.")
    for name in names:
        try:
            size = len(name.strip().encode())
        except UnicodeEncodeError:
            raise InputError(f"The item {name!r} is not valid text.") from None
        if size == 0 or len(name.encode()) > limits.MAX_ITEM_BYTES:
            raise InputError(f"An item's name takes 1 to {limits.MAX_ITEM_BYTES:,} bytes.")
