"""The group's data sets, and ending the offer of one."""

from typing import Any

from starlette.responses import Response

from hushmine.console.context import MemberContext
from hushmine.console.forms.form import digest
from hushmine.console.page import Page
from hushmine.errors import InputError, RefusedError
from hushmine.group import DatasetInfo, OwnShare
from hushmine.jobs.kind import JobKind
from hushmine.jobs.kinds import KINDS, kind_named


def show(context: MemberContext) -> Page:
    return Page("datasets", datasets=context.datasets, kinds_for=kinds_for)


def kinds_for(dataset: DatasetInfo) -> list[JobKind[Any, Any]]:
    """The jobs that this member can ask for. A table may also be read as baskets, if so shared."""
    if dataset.own is None:
        return []
    as_baskets = dataset.kind == "table" and dataset.own.other_kind
    kinds = [kind for kind in map(kind_named, KINDS) if kind.reads == dataset.kind or as_baskets]
    return sorted(kinds, key=lambda kind: kind.reads != dataset.kind)


def own_part(context: MemberContext, name: str) -> tuple[DatasetInfo, OwnShare]:
    dataset = context.shared(name)
    if dataset is None or dataset.own is None:
        raise InputError(f"You share no data set named {name!r}. See `hushmine datasets`.")
    return dataset, dataset.own


def as_shown(own: OwnShare) -> str:
    """A name can pass to other data."""
    return digest(own.preview.source, own.preview.rows, own.preview.columns, own.options)


def ask_to_unshare(context: MemberContext) -> Page:
    dataset, own = own_part(context, context.form.text("dataset"))
    return Page("unshare", dataset=dataset, seen=as_shown(own))


def unshare(context: MemberContext) -> Response:
    name = context.form.text("dataset")
    if (dataset := context.shared(name)) and dataset.own:
        if as_shown(dataset.own) != context.form.text("seen"):
            raise RefusedError(f"{name} has been shared anew since that page, so it stays shared.")
        context.member.unshare(name)
    context.tell("good", f"{name} is no longer shared.")
    return context.go("datasets")
