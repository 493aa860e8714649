"""Names match in the same way on every Python."""

import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine import unicode14
from hushmine.text import canonical

on_unicode_14 = pytest.mark.skipif(
    unicodedata.unidata_version != "14.0.0", reason="this Python's own tables are the oracle"
)


@on_unicode_14
def test_the_tables_are_those_of_unicode_14():
    for char in map(chr, range(sys.maxunicode + 1)):
        unassigned = unicodedata.category(char) == "Cn"
        assert unicode14.has_unassigned(char) == unassigned
        assert unicode14.has_unprintable(char) == (not unassigned and not char.isprintable())


@on_unicode_14
@given(st.text(st.characters(max_codepoint=0x2200) | st.sampled_from("\u0301\u0323\U0001fa77 ")))
def test_names_are_composed_and_folded_as_unicode_14_says(name):
    composed = unicodedata.normalize("NFC", name).strip()
    assert canonical(name, case_sensitive=True) == composed
    assert canonical(name) == unicodedata.normalize("NFC", composed.casefold())


def test_later_characters_are_left_alone():
    # Unicode 16 folds the first two, and Unicode 15 sorts the last accent before the acute.
    for name in ("\U00010d50", "\ua7cb", "x\u0301\U00010efd"):
        assert canonical(f" \u00c9{name}") == f"\u00e9{name}"
