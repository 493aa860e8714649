"""Templates in which users' text stays text. The report and the console share them."""

from importlib import resources

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hushmine.text import counted, figure, printable, rough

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
    templates.filters |= {
        "counted": counted,
        "figure": figure,
        "rough": rough,
        "whole": "{:,}".format,
    }
    return templates


def asset(package: str, name: str) -> str:
    return resources.files(package).joinpath("assets", name).read_text(encoding="utf-8")


def asset_names(package: str) -> set[str]:
    return {file.name for file in resources.files(package).joinpath("assets").iterdir()}


def _visible(value: object) -> object:
    """A direction mark in one name could otherwise reverse the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
