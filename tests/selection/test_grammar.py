"""What people type becomes typed terms, or an error that names the mistake."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.selections import check_term
from hushmine.errors import InputError
from hushmine.selection import Selection, grammar
from hushmine.selection.terms import Band, Condition, Levels, Range
from hushmine.settings import build


@pytest.mark.parametrize(
    ("text", "column", "operator", "values"),
    [
        ("age >= 18", "age", ">=", ["18"]),
        ("age>=18", "age", ">=", ["18"]),
        ("oldpeak<-1.5e0", "oldpeak", "<", ["-1.5e0"]),
        ("sex == F", "sex", "=", ["F"]),
        ("age ≥ 18", "age", ">=", ["18"]),
        ("site != 'St John''s'", "site", "!=", ["St John's"]),
        ("site = St John's", "site", "=", ["St John's"]),
        ("income = >50K", "income", "=", [">50K"]),
        ("ward = ear and throat", "ward", "=", ["ear and throat"]),
        ("site in a, b", "site", "in", ["a", "b"]),
        ("site IN ('a, b', c)", "site", "in", ["a, b", "c"]),
        ("site not in a", "site", "not in", ["a"]),
        ("age in <40,>=65", "age", "in", ["<40", ">=65"]),
        ("age in young,>=65", "age", "in", ["young", ">=65"]),
        ("stay in days > 3", "stay in days", ">", ["3"]),
        ("stay in days in 1,2", "stay in days", "in", ["1", "2"]),
        ("home in own,lives in care", "home", "in", ["own", "lives in care"]),
        ("stay in days is missing", "stay in days", "is missing", []),
        ("Annual Income (k$) <= 50", "Annual Income (k$)", "<=", ["50"]),
        ('"bmi>30" = 1', "bmi>30", "=", ["1"]),
        (" chol  IS  Present ", "chol", "is present", []),
        ("x = __import__('os')", "x", "=", ["__import__('os')"]),
    ],
)
def test_conditions(text, column, operator, values):
    assert grammar.parse_condition(text) == Condition(column, operator, tuple(values))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"where": "age => 18"}, "'=>' is not an operator"),
        ({"where": "age <> 18"}, "'<>' is not an operator"),
        ({"where": "age over 18"}, "no operator"),
        ({"where": "chol is null"}, "chol is missing"),
        ({"where": ">= 18"}, "names no column"),
        ({"where": "age >="}, "no value"),
        ({"where": "age >= adult"}, "'adult' is not one"),
        ({"where": "age >= nan"}, "'nan' is not one"),
        ({"where": "age > 1,5"}, "'1,5' is not one"),
        ({"where": "18 < age < 65"}, "is not one"),
        ({"where": "sex = F and age > 3"}, "two conditions"),
        ({"where": "sex = 'F' OR site in a"}, "two conditions"),
        ({"where": "chol is present and age > 3"}, "two conditions"),
        ({"where": "site in a,b and age > 3"}, "two conditions"),
        ({"where": "site in a,,b"}, "blank entry"),
        ({"where": 5}, "as text"),
        ({"where": "x = " + "y" * 70_000}, "characters"),
        ({"ranges": "age=18-65"}, r"'\.\.'"),
        ({"ranges": "age=65..18"}, "must rise"),
        ({"ranges": "age=0..1e200"}, "no larger"),
        ({"ranges": "18..65"}, "needs a column"),
        ({"ranges": ["age=1..2", "Age=1..3"]}, "twice"),
        ({"bands": "age=65,40"}, "must rise"),
        ({"bands": "age=40,old"}, "'old' is not a number"),
        ({"levels": "sex=F,f"}, "twice"),
        ({"levels": "cp=1,1.0"}, "twice"),
        ({"levels": "a=1", "bands": "a=1"}, "one of them"),
        ({"log": "a", "categorical": "A"}, "cannot go under --log"),
        ({"per_person": 2}, "needs --person"),
        ({"missing": "impute"}, "keep, drop"),
    ],
)
def test_a_mistake_is_named(settings, named):
    with pytest.raises(InputError, match=named):
        build(Selection, **settings)


def test_python_values_are_the_same_terms_as_text():
    typed = build(Selection, levels='s=a,"b,c"', ranges="x=-1..2.5", bands="age=40,65")
    mapped = build(
        Selection, levels={"s": ["a", "b,c"]}, ranges={"x": (-1, 2.5)}, bands={"age": [40, 65]}
    )
    terms = {"levels": Levels("s", ("a", "b,c")), "ranges": Range("x", -1, 2.5)}
    terms["bands"] = Band("age", (40, 65))
    assert typed == mapped == Selection(**{name: (term,) for name, term in terms.items()})
    assert typed.levels_of("AGE") == ("<40", "40-65", ">=65")
    assert msgspec.json.decode(msgspec.json.encode(typed), type=Selection) == typed


@pytest.mark.parametrize(
    "document",
    [
        {"where": [{"column": "a", "operator": "like", "values": ["x"]}]},
        {"where": [{"column": "a", "operator": "<", "values": []}]},
        {"bands": [{"column": "a", "cuts": [2, 1]}]},
        {"query": "select 1"},
        {"person": "id", "per_person": 0},
    ],
)
def test_a_request_is_checked_as_typed_text_is(document):
    with pytest.raises(ValueError):
        msgspec.json.decode(msgspec.json.encode(document), type=Selection)


PIECES = ["a", "b c", " ", " in ", " not in ", " is missing", " and ", "=", "<", ">=", "!", ","]
PIECES += ["'", '"', "`", "(", ")", "1", "-2.5", "..", "e9", "\n", "\ud800", "İ"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_refused_or_reads_back_the_same(text):
    check_term(text)
