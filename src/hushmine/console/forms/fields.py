"""A form's field for each declared setting, and the way from its text to a value and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, get_args

from hushmine.console.forms.form import Form
from hushmine.errors import InputError
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.settings import Declared

Widget = Literal["text", "whole", "decimal", "percent", "lines", "select", "check", "checks"]

_YES_OR_NO = {"true": "Yes", "false": "No"}
_TYPED: dict[Any, Widget] = {int: "whole", float: "decimal", str: "text"}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    widget: Widget
    hint: str = ""
    section: str = "Options"
    choices: Mapping[str, str] | None = None
    when: str = ""
    """Such as "distance=euclidean|cosine": shown and sent only with those choices."""
    is_required: bool = False
    setting: Declared | None = None
    """None for a field that only steers others."""

    def read(self, form: Form) -> Any:
        """The typed value. None leaves the setting's default."""
        given = self._given(form)
        if given is None and self.is_required:
            raise InputError(f"“{self.label}” needs a value.")
        if given is None or self.setting is None:
            return given
        try:
            return self.setting.converted(given)
        except InputError as error:
            raise InputError(f"“{self.label}”: {error}") from None

    def texts(self, value: Any) -> list[str]:
        """What the form sends for this value."""
        if value is None:
            return []
        if self.widget == "check":
            return ["true"] if value else []
        if self.widget == "checks":
            return list(value)
        if self.widget == "lines":
            return ["\n".join(map(self._text, value))]
        if self.widget == "select":
            return [str(value).lower() if isinstance(value, bool) else value]
        return [self._text(value).removesuffix("%" if self.widget == "percent" else "")]

    def _text(self, value: Any) -> str:
        show = self.setting and self.setting.setting.show
        return show(value) if show else str(value)

    def _given(self, form: Form) -> Any:
        if self.widget == "check":
            return form.flag(self.name)
        if self.widget == "checks":
            return form.all(self.name) or None
        if self.widget == "lines":
            return form.lines(self.name) or None
        if self.widget == "select":
            return form.exact(self.name) or None
        if self.widget == "whole":
            return form.whole_number(self.name, self.label)
        if self.widget == "text" or not form.text(self.name):
            return form.text(self.name) or None
        number = self._number(form.text(self.name))
        return f"{number:f}%" if self.widget == "percent" else float(number)

    def _number(self, text: str) -> Decimal:
        try:
            number = Decimal(text)
        except InvalidOperation:
            number = Decimal("NaN")
        if not number.is_finite() or abs(number.adjusted()) > 30:
            raise InputError(f"“{self.label}” must be a number such as 0.5, not {text!r}.")
        if self.widget == "percent" and not (
            0 <= number <= 100 and (number or not self.is_required)
        ):
            raise InputError(f"“{self.label}” must be above 0 and at most 100.")
        return number


def field_for(one: Declared, columns: Sequence[str] = ()) -> Field | None:
    """None for a setting that nobody could type, such as starting centers."""
    setting = one.setting
    widget, choices = _widget(one, columns)
    if widget is None:
        return None
    if widget == "select" and one.default is None:
        choices = {"": "(none)", **(choices or {})}
    # A name on its own line, or beside its own box, may hold a comma.
    whole_names = replace(one, setting=replace(setting, comma_separated=False))
    return Field(
        one.name,
        f"{setting.label}, in %" if widget == "percent" else setting.label,
        widget,
        f"{setting.help} One on each line.".strip() if widget == "lines" else setting.help,
        setting.section,
        choices,
        is_required=one.is_required,
        setting=whole_names,
    )


def filled(fields: Iterable[Field], values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(one.name, text) for one in fields for text in one.texts(values.get(one.name))]


def _widget(one: Declared, columns: Sequence[str]) -> tuple[Widget | None, dict[str, str] | None]:
    setting = one.setting
    if setting.names_columns and columns:
        return "checks" if one.is_repeated else "select", {name: name for name in columns}
    if one.choices:
        words = {choice: (setting.choices or {}).get(choice, choice) for choice in one.choices}
        return "select", words
    if one.type is bool:
        return ("select", _YES_OR_NO) if one.default is None else ("check", None)
    if one.is_repeated:
        return "lines" if setting.parse or get_args(one.type)[0] is str else None, None
    if one.type is Ratio:
        return "percent" if setting.show == Ratio.percent else "decimal", None
    return _TYPED.get(one.type, "text" if setting.parse else None), None
