"""Results, their files, and the ledger."""

import io
import zipfile
from typing import Any

from starlette.responses import FileResponse, Response

from hushmine.console.visit import Visit
from hushmine.data import Table
from hushmine.errors import HushmineError, InputError
from hushmine.group.client import local_failure
from hushmine.group.member import Member
from hushmine.group.running import attestation
from hushmine.group.storage import archive
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import read_result
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.report.page import for_own_eyes, render

_LEDGER_PAGE = 100


def show_results(visit: Visit) -> Response:
    return visit.page("results", records=[one.record for one in visit.member.results()])


def show_result(visit: Visit) -> Response:
    stored = visit.member.result(visit.form.text("id"))
    result, rows, notes = _verified(visit.member, stored), None, list(stored.record.notes)
    if isinstance(result.job, ClusterJob):
        try:
            rows = _own_rows(visit.member, stored.record.dataset, result.job)
        except (HushmineError, OSError) as error:
            notes.append(f"Your own rows are not on the map. {local_failure(error)}")
    return visit.page("stored", stored=stored, notes=notes, report=for_own_eyes(result, rows))


def download(visit: Visit) -> Response:
    """A file's name holds the job's id, and no name that a person chose."""
    stored, name = visit.member.result(visit.form.text("id")), visit.form.text("file")
    headers = {"Content-Disposition": f'attachment; filename="{stored.record.id}-{name}"'}
    if name == "labels.csv" and stored.labels:
        return FileResponse(stored.labels, headers=headers, media_type="text/csv")
    if name == archive.DOCUMENT:
        return FileResponse(stored.document, headers=headers, media_type="application/json")
    if name == "report.html":
        return Response(render(_verified(visit.member, stored)), 200, headers, "text/html")
    if name == "tables.zip":
        return Response(_tables(_verified(visit.member, stored)), 200, headers, "application/zip")
    raise InputError("This result has no such file.")


def show_ledger(visit: Visit) -> Response:
    entries = visit.member.ledger()
    last = min(visit.form.numbers(to="The entry").get("to", len(entries)), len(entries))
    shown = entries[max(last - _LEDGER_PAGE, 0) : last][::-1]
    return visit.page("ledger", entries=shown, total=len(entries), step=_LEDGER_PAGE)


def _verified(member: Member, stored: archive.StoredResult) -> Result[Any, Any]:
    result = read_result(stored.document)
    attestation.verify(result, member.home)
    return result


def _own_rows(member: Member, dataset: str, job: ClusterJob) -> Table:
    table = member.load(dataset, "table").data
    assert isinstance(table, Table)
    return table.select(job.columns)


def _tables(result: Result[Any, Any]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as folder:
        for stem, table in kind_of(result.job).tables(result.job, result.found).items():
            text = io.BytesIO()
            write_csv(table, text)
            folder.writestr(f"{stem}.csv", text.getbuffer())
    return packed.getvalue()
