"""`--study`: a TOML file of a job's options, by their long names."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import click

from hushmine import limits
from hushmine.errors import InputError

_NAMES_A_FILE = re.compile(r"FILE|RESULT|\w+\.csv")
_JOB_COMMANDS = ("cluster", "compare", "describe", "itemsets", "rules")


def use_study(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    """Make the file's values the defaults, so that the command line wins."""
    if path is None:
        return
    with path.open("rb") as file:
        content = file.read(limits.MAX_STUDY_BYTES + 1)
    try:
        context.default_map = study_defaults(content, context.command, path.parent)
    except InputError as error:
        raise InputError(f"The study file {path} cannot be used: {error}") from None


def study_defaults(content: bytes, command: click.Command, folder: Path) -> dict[str, Any]:
    """Options at the top are for every command, and those under [cluster] for that one."""
    if len(content) > limits.MAX_STUDY_BYTES:
        raise InputError(f"it is over {limits.MAX_STUDY_BYTES:,} bytes.")
    try:
        study = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not TOML ({error}).") from None
    sections = {name: study.pop(name) for name in _JOB_COMMANDS if name in study}
    own = sections.get(command.name or "", {})
    if not isinstance(own, dict):
        raise InputError(f"{command.name} must be a section, written [{command.name}].")
    options = {
        name.lstrip("-"): option
        for option in command.params
        if isinstance(option, click.Option) and option.expose_value
        for name in option.opts
    }
    defaults = {}
    for key, value in (study | own).items():
        option = options.get(key.strip().lower().replace("_", "-"))
        if option is None:
            raise InputError(
                f"`{command.name}` has no option {key!r}. See `hushmine {command.name} --help`. "
                "An option of one command only goes in a section with its name, such as [cluster]."
            )
        defaults[str(option.name)] = _as_typed(key, value, option, folder)
    return defaults


def _as_typed(key: str, value: Any, option: click.Option, folder: Path) -> Any:
    """The value as it would be typed on the command line."""
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, without quotes.")
        return value
    if isinstance(value, dict):
        pairs = list(value.items())
        if option.name == "na_in":  # A mark may hold a comma, so each is given by itself.
            pairs = [(column, mark) for column, marks in pairs for mark in _listed(marks)]
        texts = [f"{column}={_text(key, entry, option)}" for column, entry in pairs]
    else:
        texts = [_text(key, entry, option) for entry in _listed(value)]
    if _NAMES_A_FILE.fullmatch(option.metavar or ""):
        texts = [_beside(folder, text) for text in texts]
    return texts if option.multiple else ",".join(texts)


def _beside(folder: Path, name: str) -> str:
    """A file is looked for beside the study first. A result may also be named by its id."""
    return str(folder / name) if os.path.lexists(folder / name) else name


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(key: str, value: Any, option: click.Option) -> str:
    if any(isinstance(entry, dict | list) for entry in _listed(value)):
        raise InputError(f"{key} takes a value or a list of values, as on the command line.")
    return (".." if ".." in (option.metavar or "") else ",").join(map(str, _listed(value)))
