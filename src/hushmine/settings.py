"""Settings that are declared once, as annotated fields of a struct.

The command line, study files, Python calls, the console's form, the disclosure sheet and standing
approvals all read these declarations.
"""

import hashlib
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

from hushmine.errors import InputError

S = TypeVar("S", bound=msgspec.Struct)

_LONGEST_SHOWN = 4000
_TYPE_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Setting:
    label: str
    help: str = ""
    option: str | None = ""
    """On the command line. By default the field's name; None if a command fills it in."""
    section: str = "Options"
    metavar: str | None = None
    parse: Callable[[Any], Any] | None = None
    """Makes the value, or one element of a tuple, from text or a plain Python value. An entry of
    a mapping comes as a pair."""
    show: Callable[[Any], str] | None = None
    """Words for the value, or for one element of a tuple."""
    choices: Mapping[str, str] | None = None
    """Words for a form, for each value of a Literal."""
    names_columns: bool = False
    """Whether a form can offer the data's columns to choose from."""
    comma_separated: bool = False
    """Whether `a,b` gives two elements of a tuple."""
    may_vary: Literal["always", "noisy", "never"] = "never"
    """Under a standing approval. "noisy": in noisy jobs, while exact ones must keep one value.
    "never": any value but the default goes to a person."""


@dataclass(frozen=True)
class Declared:
    """One field of a struct, or of a group of settings inside it."""

    name: str
    type: Any
    """Less any `| None`."""
    default: Any
    """`msgspec.NODEFAULT` if the setting is required."""
    setting: Setting
    group: str | None = None

    @property
    def option(self) -> str | None:
        named = self.setting.option
        return f"--{self.name.replace('_', '-')}" if named == "" else named

    @property
    def is_required(self) -> bool:
        return self.default is msgspec.NODEFAULT

    @property
    def is_repeated(self) -> bool:
        return get_origin(self.type) is tuple and get_args(self.type)[-1] is ...

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def value_in(self, settings: msgspec.Struct) -> Any:
        return getattr(getattr(settings, self.group) if self.group else settings, self.name)

    def in_words(self, value: Any) -> str:
        if value is None or value == ():
            return "none"
        show = self.setting.show or _plain_words
        if not self.is_repeated:
            return _shortened(show(value))
        texts = [show(element) for element in value]
        return _shortened(("; " if any("," in text for text in texts) else ", ").join(texts))

    def converted(self, given: Any) -> Any:
        """The typed value for what a person typed or a program passed."""
        if not self.is_repeated:
            return self._element(given, self.type)
        if isinstance(given, Mapping):
            given = given.items()
        elif isinstance(given, str) or not isinstance(given, Iterable):
            given = [given]
        if self.setting.comma_separated:
            given = [piece for element in given for piece in _split_at_commas(element)]
        return tuple(self._element(element, get_args(self.type)[0]) for element in given)

    def _element(self, given: Any, wanted: Any) -> Any:
        if isinstance(given, msgspec.Struct):
            return given
        if self.setting.parse:
            return self.setting.parse(given)
        if self.choices:
            spelled = {choice.replace("_", "-"): choice for choice in self.choices}
            choice = spelled.get(str(given).strip().lower().replace("_", "-"), given)
            require_one_of(self.name, choice, self.choices)
            return choice
        plain = given.tolist() if hasattr(given, "tolist") else given  # NumPy's numbers
        try:
            return msgspec.convert(plain, wanted, strict=False)
        except (msgspec.ValidationError, UnicodeError):
            words = _TYPE_WORDS.get(wanted, "of another type")
            raise InputError(f"{self.name} must be {words}, not {given!r}.") from None


_DECLARED: dict[type, tuple[Declared, ...]] = {}


def declared(struct: type[msgspec.Struct]) -> tuple[Declared, ...]:
    """Every setting. A field with no declaration is shown by its name, and may never vary."""
    if struct not in _DECLARED:
        _DECLARED[struct] = _read_declarations(struct)
    return _DECLARED[struct]


def _read_declarations(struct: type[msgspec.Struct]) -> tuple[Declared, ...]:
    hints, found = get_type_hints(struct, include_extras=True), list[Declared]()
    for field in msgspec.structs.fields(struct):
        hint, setting = hints[field.name], None
        if get_origin(hint) is Annotated:
            setting = next((one for one in hint.__metadata__ if isinstance(one, Setting)), None)
            hint = hint.__origin__
        if setting is None and isinstance(hint, type) and issubclass(hint, msgspec.Struct):
            inner = declared(hint)
            found += [Declared(o.name, o.type, o.default, o.setting, field.name) for o in inner]
            continue
        setting = setting or Setting(field.name, option=None)
        found.append(Declared(field.name, _without_none(hint), field.default, setting))
    return tuple(found)


@cache
def _group_type(struct: type, name: str) -> Any:
    """Kept, because resolving a struct's annotations is slow beside a small job."""
    return get_type_hints(struct)[name]


def build(struct: type[S], /, **given: Any) -> S:
    """The struct from its settings by name, those of groups too. None leaves the default."""
    known = {one.name: one for one in declared(struct)}
    groups: dict[str, Any] = {one.group: {} for one in known.values() if one.group}
    values = {name: given.pop(name) for name in groups if name in given}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"There is no setting {name!r}. There are {', '.join(known)}.")
        if value is not None:
            one = known[name]
            (groups[one.group] if one.group else values)[name] = one.converted(value)
    for name, inner in groups.items():
        earlier = msgspec.structs.asdict(values[name]) if name in values else {}
        values[name] = _group_type(struct, name)(**earlier | inner)
    if lacking := [one for one in known.values() if one.is_required and one.name not in values]:
        raise InputError(f"Give a value for: {', '.join(one.setting.label for one in lacking)}.")
    return struct(**values)


def require_between(name: str, value: object, lowest: int, highest: int) -> None:
    if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(
            f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
        )


def require_one_of(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _without_none(hint: Any) -> Any:
    if get_origin(hint) not in (Union, types.UnionType):
        return hint
    others = [one for one in get_args(hint) if one is not type(None)]
    return others[0] if len(others) == 1 else hint


def _split_at_commas(element: Any) -> list[Any]:
    if not isinstance(element, str):
        return [element]
    return [piece.strip() for piece in element.split(",") if piece.strip()]


def _plain_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _shortened(text: str) -> str:
    """The hash keeps two long values from ever looking alike."""
    if len(text) <= _LONGEST_SHOWN:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"{text[:_LONGEST_SHOWN]} ... ({len(text):,} characters in all, with the hash {digest})"
