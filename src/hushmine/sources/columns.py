"""Column names: made unique, renamed, looked up, and recognized as ids."""

import re
from collections.abc import Sequence

from hushmine.errors import InputError
from hushmine.sources.options import ReadOptions
from hushmine.text import canonical, listed

_UNNAMED = re.compile(r"unnamed: \d+|__index_level_\d+__|\.\.\.\d+|")
_THINGS = (
    "account|basket|bill|card|cart|case|client|cust|customer|device|employee|encounter|household|"
    "invoice|item|member|order|participant|patient|person|product|receipt|record|respondent|row|"
    "sample|sensor|serial|session|site|station|store|student|subject|ticket|tower|trans|"
    "transaction|user|visit"
)
_ID = re.compile(
    rf"(?:.* )?(?:id|uuid|guid|mrn|identifier)|id .*|(?:{_THINGS}) ?(?:id|no|nr|nbr|num|number|key)"
    r"|index|idx|row|row ?names?|[tpu]id|#"
)


def words(name: str) -> str:
    """A name in lower case, with single spaces for its punctuation."""
    return re.sub(r"[\s_.\-]+", " ", canonical(name)).strip()


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(canonical(name)) is not None


def is_id(name: str) -> bool:
    # The capitals of SensorID tell it from lipid.
    return bool(_ID.fullmatch(words(name)) or re.search(r"[a-z](?:ID|Id)$", name))


def holds_no_items(name: str) -> bool:
    return is_id(name) or is_unnamed(name)


def clean_names(written: Sequence[str], options: ReadOptions, origin: str) -> list[str]:
    """Trimmed and renamed. A column without a name gets the one that pandas would give it."""
    names = [" ".join(name.split()) or f"Unnamed: {place}" for place, name in enumerate(written)]
    if options.rename:
        # Every member of a rehearsal gets the same options, so a name may well be absent.
        renames = {canonical(old): new.strip() for old, new in options.rename}
        names = [renames.get(canonical(name), name) for name in names]
    seen: dict[str, int] = {}
    for place, name in enumerate(names):
        if (earlier := seen.setdefault(canonical(name), place)) != place:
            raise InputError(
                f"{origin}: columns {earlier + 1} and {place + 1} are both called {name!r}. "
                "Give each its own name, or use --no-header if the first row is data."
            )
    return names


def find_columns(wanted: Sequence[str], names: Sequence[str], origin: str) -> list[str]:
    """The source's own spelling of each wanted column, once."""
    spelling = {canonical(name): name for name in names}
    for name in wanted:
        if canonical(name) not in spelling:
            raise InputError(
                f"{origin} has no column {name!r}. Its columns are {listed(names)}. "
                "Use --rename OLD=NEW if it has another name."
            )
    return list(dict.fromkeys(spelling[canonical(name)] for name in wanted))
