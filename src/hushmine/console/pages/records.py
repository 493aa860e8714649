"""Results, their files, and the ledger."""

import io
import zipfile
from typing import Any

from starlette.responses import FileResponse, Response

from hushmine.console.context import MemberContext
from hushmine.console.follow_ups import follow_ups
from hushmine.console.page import Page
from hushmine.console.wording import reworded
from hushmine.data import Table
from hushmine.errors import HushmineError, InputError, local_failure
from hushmine.group import Member
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.report.page import for_own_eyes, render
from hushmine.selection import select

_LEDGER_PAGE = 100


def show_results(context: MemberContext) -> Page:
    return Page("results", results=[(one.record, one.job) for one in context.member.results()])


def show_result(context: MemberContext) -> Page:
    member = context.member
    stored = member.result(context.form.text("id"))
    result, own, notes = member.verified(stored.record.id), None, list(stored.record.notes)
    try:
        # The rows are read only to be drawn with their labels.
        own = _own_rows(member, stored.record.id, result) if stored.labels else None
    except (HushmineError, OSError) as error:
        notes.append(f"Your own rows are not shown. {local_failure(error)}")
    can_ask = not member.departure and context.shared(stored.record.dataset)
    return Page(
        "stored",
        stored=stored,
        notes=notes,
        report=for_own_eyes(result, own, reworded, stored.own_tables),
        follow_ups=follow_ups(result) if can_ask else {},
    )


def download(context: MemberContext) -> Response:
    """A file's name holds the job's id, and no name that a person chose."""
    member, name = context.member, context.form.text("file")
    stored = member.result(context.form.text("id"))
    headers = {"Content-Disposition": f'attachment; filename="{stored.record.id}-{name}"'}
    for path in (stored.document, *stored.own_tables.values()):
        if name == path.name:
            return FileResponse(path, headers=headers)
    if name == "report.html":
        return Response(render(member.verified(stored.record.id)), 200, headers, "text/html")
    if name == "tables.zip":
        return Response(_tables(member.verified(stored.record.id)), 200, headers, "application/zip")
    raise InputError("This result has no such file.")


def show_ledger(context: MemberContext) -> Page:
    entries = context.member.ledger()
    last = min(context.form.whole_number("to", "The entry") or len(entries), len(entries))
    shown = entries[max(last - _LEDGER_PAGE, 0) : last][::-1]
    return Page("ledger", entries=shown, total=len(entries), step=_LEDGER_PAGE)


def _own_rows(member: Member, job_id: str, result: Result[Any, Any]) -> Table:
    kind, table = kind_of(result.job), member.data_of(job_id)
    assert isinstance(table, Table)
    return select(table, result.job.selection, kind.columns(result.job), lambda _: None)


def _tables(result: Result[Any, Any]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as folder:
        for stem, table in kind_of(result.job).tables(result.job, result.found).items():
            text = io.BytesIO()
            write_csv(table, text)
            folder.writestr(f"{stem}.csv", text.getbuffer())
    return packed.getvalue()
