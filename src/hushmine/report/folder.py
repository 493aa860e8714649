"""The files that `--out` writes. None holds a row; a caller writes any labels beside them."""

from pathlib import Path
from typing import Any

from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import to_json
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.report.page import render


def write_folder(result: Result[Any, Any], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "result.json").write_bytes(to_json(result))
    for stem, table in kind_of(result.job).tables(result.job, result.found).items():
        write_csv(table, directory / f"{stem}.csv")
    (directory / "report.html").write_text(render(result), encoding="utf-8", newline="")
