"""The report of a kind that has no presenter of its own: the start of each of its tables."""

from typing import Any

from hushmine import limits
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.report.reader import Reader


def figures(job: JobSettings, found: Any, _reader: Reader) -> dict[str, Any]:
    kind = kind_of(job)
    return {
        "title": kind.title(job),
        "subtitle": kind.about.removesuffix("."),
        "tables": kind.tables(job, found),
        "most": limits.MAX_PRINTED_ROWS,
    }
