"""Templates in which users' text stays text. The report and the console share them."""

import math
from importlib import resources

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hushmine.text import counted, printable

REPORT = "hushmine.report"


def environment(*packages: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"counted": counted, "figure": figure, "whole": "{:,}".format}
    return templates


def asset(package: str, name: str) -> str:
    return resources.files(package).joinpath("assets", name).read_text(encoding="utf-8")


def figure(value: float, unit: float = 0.0) -> str:
    """Four digits, or as many more as it takes to show a tenth of `unit`."""
    size = abs(value)
    if size <= unit * 1e-9:
        return "0"
    digits = max(4, math.ceil(math.log10(size) - math.log10(unit)) + 1 if unit else 0)
    if 1000 <= size < 1e7:
        digits = max(digits, len(str(round(size))))
    return f"{value:,.{min(digits, 15)}g}"


def _visible(value: object) -> object:
    """A direction mark in one name could otherwise reverse the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
