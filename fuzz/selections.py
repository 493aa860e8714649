"""Fuzz the grammar of selections: python -m fuzz.selections -max_total_time=60

Any text is refused with an InputError, or gives a term that reads back the same from its words
and from the wire.
"""

import sys

import msgspec

from hushmine.errors import InputError
from hushmine.selection import grammar

FORMS = [
    (grammar.parse_condition, grammar.show_condition),
    (grammar.parse_levels, grammar.show_levels),
    (grammar.parse_range, grammar.show_range),
    (grammar.parse_band, grammar.show_band),
]


def check_term(text):
    for parse, show in FORMS:
        try:
            term = parse(text)
        except InputError:
            continue
        assert parse(show(term)) == term, (text, show(term))
        assert msgspec.json.decode(msgspec.json.encode(term), type=type(term)) == term


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, lambda data: check_term(data.decode(errors="surrogateescape")))
    atheris.Fuzz()
