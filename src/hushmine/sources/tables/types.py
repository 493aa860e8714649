"""What a column holds, judged by its name and some of its values."""

import re

import polars as pl

from hushmine.sources.cells import as_names, as_text
from hushmine.sources.columns import is_id, is_unnamed, words
from hushmine.sources.numbers import parse
from hushmine.sources.options import ColumnType
from hushmine.sources.tables.samples import PADDED, Sample

FEW_LEVELS = 12
_MOST_LEVELS = 100
_LEVEL_CHARACTERS = 60
_PERSONAL = re.compile(
    r"(?:(?:first|last|middle|given|family|full|sur|fore|vor|nach|user|patient|customer|client|"
    r"contact) ?)?name|initials|(?:.* )?(?:e ?mail|address|street|notes?|comments?|remarks?)"
)
_DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3})[-/. ]\d{2,4}|\d+:\d\d)"
    r"(?:$|[T :])|^-?\d+ days?, |^-?infinity$"
)
_WITH_UNIT = r"^[<>~]? ?-?[0-9][0-9.,]* ?[a-zA-Z°µ/]{0,6}$"
_SERIAL = r"^\S*[0-9]{3}\S*$"


def is_personal(name: str) -> bool:
    """Whether a column of this name holds people's names, addresses or notes."""
    return _PERSONAL.fullmatch(words(name)) is not None


def type_of(name: str, sample: Sample) -> ColumnType:
    """The type of a column that no option names."""
    if is_id(name) or is_unnamed(name):
        return "id"
    if is_personal(name) and not (sample.size and is_numeric(sample)):
        return "text"
    return _type_of_values(sample)


def type_when_chosen(sample: Sample) -> ColumnType:
    """The type of a column that --columns names. What is no number in a measurement is an error."""
    found = _type_of_values(sample)
    if found in ("id", "text"):
        return "number" if looks_measured(sample) else "category"
    return "number" if found in ("date", "empty") else found


def _type_of_values(sample: Sample) -> ColumnType:
    text, typed, is_plain = sample
    if not sample.size:
        return "empty"
    if is_plain:
        return "number"
    if len(typed) and typed.dtype in (pl.Categorical, pl.Enum):
        is_distinct = typed.n_unique() == len(typed) > _MOST_LEVELS
        return "id" if is_distinct else "category"
    if is_numeric(sample):
        if _has_uneven_codes(text):
            return "category"
        return "percent" if 2 * text.str.ends_with("%").sum() > len(text) else "number"
    if typed.dtype.is_temporal() or 2 * text.str.contains(_DATE).sum() > sample.size:
        return "date"
    if len(typed) and typed.dtype.is_nested():
        return "text"
    names = as_names(pl.concat([text, as_text(typed)])).str.to_lowercase()
    if names.is_in(["true", "false"]).all():
        return "boolean"
    return _type_of_names(names, is_measured=looks_measured(sample))


def _type_of_names(names: pl.Series, *, is_measured: bool) -> ColumnType:
    distinct = names.n_unique()
    if distinct <= FEW_LEVELS and distinct < len(names) and not _are_serials(names, 2):
        return "text" if _are_sentences(names) else "category"
    if is_measured:
        return "text"
    if _are_serials(names, FEW_LEVELS) or (_are_serials(names, 2) and distinct <= FEW_LEVELS):
        return "id"
    if distinct == len(names):
        return "text" if names.str.contains(" ", literal=True).any() else "id"
    is_few = distinct <= min(_MOST_LEVELS, len(names) // 2)
    return "category" if is_few and not _are_sentences(names) else "text"


def _are_sentences(names: pl.Series) -> bool:
    return 2 * (names.str.len_chars() > _LEVEL_CHARACTERS).sum() > len(names)


def _are_serials(names: pl.Series, more_than: int) -> bool:
    """Such as P-0001: one pattern, with a number of three digits or more that tells them apart."""
    patterns = names.str.replace_all("[0-9]+", "0")
    is_alike = patterns.n_unique() == 1 and names.str.contains(_SERIAL).all()
    return is_alike and names.n_unique() > more_than and not names[0][0].isdigit()


def is_numeric(sample: Sample) -> bool:
    """A column that is half numbers is numeric, and the rest of it is then an error."""
    return 2 * _count_numbers(sample) >= sample.size


def _count_numbers(sample: Sample) -> int:
    text, typed, _ = sample
    with_point = parse(text, ".")
    count = int(with_point.is_finite().sum()) + len(typed) * typed.dtype.is_numeric()
    if with_point.has_nulls():
        count += parse(text.filter(with_point.is_null()), ",").count()
    return count


def looks_measured(sample: Sample) -> bool:
    """Whether a column of text is rather a measurement, with units or remarks in it."""
    with_unit = sample.text.str.contains(_WITH_UNIT).sum()
    return 2 * with_unit > sample.size or 5 * _count_numbers(sample) > sample.size


def _has_uneven_codes(text: pl.Series) -> bool:
    """Such as 007 beside 7, which as numbers would be one."""
    padded = text.str.contains(PADDED).sum()
    if not padded or padded_width(text):
        return False
    return 5 * padded >= len(text) and text.n_unique() <= _MOST_LEVELS


def padded_width(text: pl.Series) -> int | None:
    """The width to which whole numbers are filled with zeros, as 007 and 120 are."""
    if not text.str.contains(PADDED).any():
        return None
    width = len(text[0])
    return width if text.str.contains(f"^[0-9]{{{width}}}$").all() else None
