"""Asking the group for a job: a form, a look at what it would open, and the request."""

from typing import Any

from starlette.responses import Response

from hushmine.console.form import Form
from hushmine.console.visit import Visit
from hushmine.data import Baskets
from hushmine.errors import HushmineError, InputError
from hushmine.group import DatasetInfo
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.settings import JobSettings


def show_form(visit: Visit, error: HushmineError | None = None) -> Response:
    return visit.page("job", error, dataset=_dataset(visit), is_filled=visit.form.flag("csrf"))


def review(visit: Visit) -> Response:
    """Asking is this member's approval, so it first reads what the others will."""
    dataset = _dataset(visit)
    try:
        job = _job(visit, dataset)
    except HushmineError as error:
        return show_form(visit, error)
    sections = visit.member.draft(dataset.name, job).sheet
    return visit.page("review", dataset=dataset, sections=sections)


def submit(visit: Visit) -> Response:
    dataset = _dataset(visit)
    try:
        request_id = visit.member.submit(dataset.name, _job(visit, dataset))
    except HushmineError as error:
        return show_form(visit, error)
    return visit.go(f"request?id={request_id}")


def _dataset(visit: Visit) -> DatasetInfo:
    for dataset in visit.member.datasets():
        if dataset.own and dataset.name == visit.form.text("dataset"):
            return dataset
    raise InputError("You share no data set of this name. Share it first, under Data sets.")


def _job(visit: Visit, dataset: DatasetInfo) -> JobSettings:
    form = visit.form
    settings: dict[str, Any] = {
        "min_cell": dataset.min_cell,
        **form.numbers(min_cell="The smallest cell"),
        **form.texts("protocol"),
    }
    if dataset.kind == "table":
        return ClusterJob(**settings, **_clustering(form))
    job = ItemsetJob(**settings, **_mining(form))
    baskets = visit.member.load(dataset.name, "baskets").data
    return job.but(case_sensitive=isinstance(baskets, Baskets) and baskets.case_sensitive)


def _clustering(form: Form) -> dict[str, Any]:
    asked = form.numbers(k="The number of clusters", k_to="The end of the range")
    if "k" not in asked:
        raise InputError("Say how many clusters to look for.")
    is_geo = form.text("distance") == "geo"
    columns = [form.exact("latitude"), form.exact("longitude")] if is_geo else form.all("column")
    if not columns:
        raise InputError("Choose at least one column.")
    return {
        "columns": tuple(columns),
        "k": asked.get("k_to", asked["k"]),
        "k_from": asked["k"] if "k_to" in asked else None,
        "scale": form.flag("scale") and not is_geo,
        **form.texts("algorithm", "distance", "split"),
        **form.numbers(seed="The seed", trials="The number of tries"),
    }


def _mining(form: Form) -> dict[str, Any]:
    asked = {
        "min_support": _percentage(form, "min_support", "The minimum support"),
        **form.numbers(min_length="The fewest items", max_length="The most items"),
        **form.texts("keep"),
    }
    if form.text("find") == "itemsets":
        return asked
    lift = form.text("min_lift")
    return asked | {
        "min_confidence": _percentage(form, "min_confidence", "The minimum confidence"),
        "min_lift": Ratio.parse(lift, "The minimum lift") if lift else None,
        "if_items": form.lines("if_items"),
        "then_items": form.lines("then_items"),
        "non_redundant": form.flag("non_redundant"),
        "sort": "lift",
        **form.numbers(max_consequents="The most Then items"),
    }


def _percentage(form: Form, name: str, label: str) -> Ratio:
    return Ratio.parse(f"{form.text(name)}%", label)
