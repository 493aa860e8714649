"""The form for any kind of job, made from the kind's declared settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hushmine.console.forms import fields, selection
from hushmine.console.forms.fields import Field, field_for
from hushmine.console.forms.form import Form
from hushmine.console.forms.layouts import LAYOUTS, Layout, Values
from hushmine.errors import InputError
from hushmine.jobs.kind import JobKind
from hushmine.jobs.settings import JobSettings
from hushmine.selection import Selection
from hushmine.settings import Declared, declared


class JobForm:
    def __init__(
        self, kind: JobKind[Any, Any], columns: Sequence[str], ids: Sequence[str] = ()
    ) -> None:
        self.kind, self._columns = kind, columns
        self._layout = LAYOUTS.get(kind.name, Layout())
        # A kind's own settings come before those that all kinds share.
        common = {one.name for one in declared(JobSettings)}
        self._declared = sorted(declared(kind.settings), key=lambda one: one.name in common)
        offered = (
            _person_field(one, (*ids, *columns))
            if one.name == "person"
            else field_for(one, columns)
            for one in self._declared
            if self._is_offered(one)
        )
        self.fields = [
            *self._layout.steering(columns),
            *(replace(one, **self._layout.changes.get(one.name, {})) for one in offered if one),
        ]

    @property
    def sections(self) -> dict[str, list[Field]]:
        sections: dict[str, list[Field]] = {}
        for field in self.fields:
            sections.setdefault(field.section, []).append(field)
        return sections

    def blank(self, numbers: Sequence[str], min_cell: int) -> Form:
        defaults = {one.name: one.default for one in self._declared if not one.is_required}
        values = (
            defaults | {"min_cell": min_cell} | self._layout.first_values(self._columns, numbers)
        )
        return Form(fields.filled(self.fields, values))

    def filled(self, job: JobSettings, selected: Selection) -> Form:
        values = self._layout.from_settings({one.name: one.value_in(job) for one in self._declared})
        return Form([*fields.filled(self.fields, values), *selection.filled(selected)])

    def read(self, form: Form, earlier: JobSettings | None) -> JobSettings:
        """What the form has no field for is as in the `earlier` job."""
        values = self._layout.to_settings({one.name: one.read(form) for one in self.fields})
        kept: Values = {one.name: one.value_in(earlier) for one in self.kept(earlier) if earlier}
        parsed = {name: value for name, value in (kept | values).items() if value is not None}
        try:
            return self._built(parsed | selection.read(form))
        except InputError as error:
            raise InputError(self._with_label(str(error))) from None

    def kept(self, job: JobSettings | None) -> list[Declared]:
        """The job's settings that the form cannot change, where they are not at their default."""
        shown = {*selection.SETTINGS, *(one.name for one in self.fields)}
        others = (one for one in self._declared if one.name not in shown)
        return [one for one in others if job and one.value_in(job) != one.default]

    def changed_sections(self, form: Form, blank: Form) -> set[str]:
        sent = (one for one in self.fields if form.flag(one.name))
        return {one.section for one in sent if form.all(one.name) != blank.all(one.name)}

    def _is_offered(self, one: Declared) -> bool:
        if one.group and one.name in selection.SETTINGS:
            return False
        setting = one.setting
        is_for_people = one.option or one.is_required or setting.names_columns or setting.choices
        return bool(is_for_people) or one.name in self._layout.changes

    def _built(self, values: Values) -> JobSettings:
        """Not by `settings.build`, which would split a name at its commas."""
        own: Values = {}
        selected: Values = {}
        for one in self._declared:
            if one.name in values:
                (selected if one.group else own)[one.name] = values[one.name]
            elif one.is_required:
                raise InputError(f"Choose the {one.setting.label.lower()}.")
        job: JobSettings = self.kind.settings(**own, selection=Selection(**selected))
        return job

    def _with_label(self, message: str) -> str:
        name, _, rest = message.partition(" must ")
        label = next((one.label for one in self.fields if one.name == name), None)
        return f"“{label}” must {rest}" if label else message


def _person_field(one: Declared, columns: Sequence[str]) -> Field | None:
    """It alone may name a column of ids."""
    return field_for(replace(one, setting=replace(one.setting, names_columns=True)), columns)
