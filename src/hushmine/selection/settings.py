"""Which rows a job takes, and in what form."""

import msgspec


class Selection(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    person: str | None = None
    per_person: int = 1
