"""Command-line options from declared settings."""

from collections.abc import Collection, Iterable

import click

from hushmine.cli.options import Decorator, option
from hushmine.settings import Declared


def setting_options(settings: Iterable[Declared], without: Collection[str] = ()) -> list[Decorator]:
    """Values stay as typed, and None if not given; `settings.build` makes a job of them."""
    return [_option(one) for one in settings if one.option and one.name not in without]


def _option(one: Declared) -> Decorator:
    setting, is_flag = one.setting, one.type is bool
    choices = [choice.replace("_", "-") for choice in one.choices]
    text = setting.help or f"{setting.label}."
    if not (one.is_required or is_flag or one.default in (None, ()) or "Default" in text):
        text += f"  [default: {one.in_words(one.default)}]"
    return option(
        setting.section,
        str(one.option),
        one.name,
        type=click.Choice(choices, case_sensitive=False) if choices else None,
        is_flag=is_flag,
        multiple=one.is_repeated,
        required=one.is_required,
        metavar=setting.metavar,
        help=text,
    )
