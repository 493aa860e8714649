"""What a job on baskets asks for: itemsets or, given a confidence, rules."""

from functools import partial
from typing import Annotated, Any, Literal, get_args

from hushmine import limits
from hushmine.errors import InputError
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.settings import JobSettings
from hushmine.settings import Setting, require_between, require_one_of
from hushmine.text import canonical, item_spelling

Keep = Literal["all", "closed", "maximal"]
Sort = Literal["support", "length", "confidence", "lift", "leverage", "conviction", "p_value"]

RULE_SORTS: tuple[Sort, ...] = get_args(Sort)
ITEMSET_SORTS: tuple[Sort, ...] = ("support", "length")


def _setting(label: str, help_text: str = "", **more: Any) -> Setting:
    return Setting(label, help_text, may_vary="always", **more)


def _share(label: str, help_text: str, metavar: str) -> Setting:
    parse = partial(Ratio.parse, name=label.lower().replace("minimum ", "--min-"))
    return _setting(label, help_text, metavar=metavar, parse=parse, show=Ratio.percent)


_for_itemsets = partial(_setting, section="Itemsets", metavar="N")
_for_rules = partial(_setting, section="Rules")

RULE_SETTINGS = (
    *("min_confidence", "min_lift", "if_items", "then_items", "max_consequents", "non_redundant"),
)


class ItemsetJob(JobSettings, frozen=True, kw_only=True, tag="itemsets"):
    min_support: Annotated[
        Ratio, _share("Minimum support", "The least share of all baskets, as 0.01 or 1%.", "S")
    ]
    case_sensitive: Annotated[bool, _setting("Letter case matters", option=None)] = False
    min_length: Annotated[int, _for_itemsets("Fewest items", "At least N items.")] = 1
    max_length: Annotated[int | None, _for_itemsets("Most items", "At most N items.")] = None
    """A rule's length counts the items on both its sides."""
    keep: Annotated[Keep, _setting("Itemsets to keep", option=None)] = "all"
    sort: Annotated[Sort, _setting("Sorted by", option=None)] = "support"
    items: Annotated[
        tuple[str, ...],
        Setting("Listed items", "Only these items, by name.", option=None, may_vary="noisy"),
    ] = ()
    """A public list, in place of finding the names."""
    blank_columns: Annotated[tuple[str, ...], _setting("Blanks are counted in", option=None)] = ()

    min_confidence: Annotated[
        Ratio | None,
        _share(
            "Minimum confidence",
            "How often the consequents must come with the antecedents, as 0.5 or 50%.",
            "C",
        ),
    ] = None
    """None for plain itemsets. The fields below it apply to rules only."""
    min_lift: Annotated[
        Ratio | None,
        _for_rules(
            "Minimum lift",
            "The least lift.",
            metavar="L",
            parse=partial(Ratio.parse, name="--min-lift"),
        ),
    ] = None
    if_items: Annotated[
        tuple[str, ...],
        _for_rules("Required antecedents", "A required antecedent.", option="--if", metavar="ITEM"),
    ] = ()
    then_items: Annotated[
        tuple[str, ...],
        _for_rules(
            "Required consequents", "A required consequent.", option="--then", metavar="ITEM"
        ),
    ] = ()
    max_consequents: Annotated[
        int | None, _for_rules("Most consequents", "At most N consequents.", metavar="N")
    ] = None
    non_redundant: Annotated[
        bool,
        _for_rules(
            "Leave out redundant rules",
            "Drop a rule if one with only some of its antecedents is as confident.",
        ),
    ] = False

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
        if max(len(self.if_items), len(self.then_items)) > limits.MAX_NAMED_ITEMS:
            raise InputError(f"Name at most {limits.MAX_NAMED_ITEMS} items for one side of a rule.")
        if len(self.items) > limits.MAX_FREQUENT_ITEMS:
            raise InputError(
                f"A list takes at most {limits.MAX_FREQUENT_ITEMS:,} items. Leave out the rarest."
            )
        if len(set(map(canonical, self.blank_columns))) < len(self.blank_columns):
            raise InputError("Name each column whose blanks are counted once.")
        require_between("The number of columns", len(self.blank_columns), 0, limits.MAX_COLUMNS)
        _require_item_names(self.if_items + self.then_items + self.items)

    @property
    def item_keys(self) -> list[str]:
        return sorted(set(map(self.key_of, self.items)))

    def listed_spellings(self, keys: list[str]) -> list[str]:
        """Each item as the job's list writes it, or else by its canonical name."""
        spellings = {self.key_of(name): item_spelling(name) for name in self.items}
        return [spellings.get(key, key) for key in keys]

    def key_of(self, name: str) -> str:
        """The name that an item has at every member, as reading gives it."""
        return canonical(item_spelling(name), case_sensitive=self.case_sensitive)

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

    def in_words(self) -> list[str]:
        kind = "itemsets" if self.keep == "all" else f"{self.keep} itemsets"
        frequent = f"the {kind} that are in at least {self.min_support.percent()} of all baskets"
        if self.min_confidence is None:
            lines = [f"Find {frequent}."]
        else:
            confidence = self.min_confidence.percent()
            lines = [f"Find the rules of confidence {confidence} or more among {frequent}."]
        if self.keep != "all" and self.max_length is not None:
            lines.append(f"To tell which are {self.keep}, those one item longer are found too.")
        return lines


def keep_of(*, closed: bool, maximal: bool) -> Keep:
    if closed and maximal:
        raise InputError("Ask for closed or for maximal itemsets, not both.")
    return "closed" if closed else "maximal" if maximal else "all"


def _require_share(name: str, share: Ratio) -> None:
    if share.fraction > 1:
        hint = f" For {share} percent, write {share}%." if share.fraction <= 100 else ""
        raise InputError(f"{name} must be at most 1, which is 100%, not {share}.{hint}")


def _require_item_names(names: tuple[str, ...]) -> None:
    for name in names:
        try:
            size = len(name.strip().encode())
        except UnicodeEncodeError:
            raise InputError(f"The item {name!r} is not valid text.") from None
        if size == 0 or len(name.encode()) > limits.MAX_ITEM_BYTES:
            raise InputError(f"An item's name takes 1 to {limits.MAX_ITEM_BYTES:,} bytes.")
