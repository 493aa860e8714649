"""What every job command shares: where it runs, and where its result goes."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import click
import msgspec

from hushmine import limits
from hushmine.api.venue import Venue, group_venue, local_venue
from hushmine.cli.options import option, stacked
from hushmine.cli.terminal import live_feedback, note, say
from hushmine.data import Kind
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs.documents import to_json
from hushmine.jobs.result import Result
from hushmine.jobs.run import Job
from hushmine.secure.protocols import DEFAULT_SEGMENTS, PROTOCOLS, ProtocolName
from hushmine.sources import ReadOptions

_WRITTEN = re.compile(
    r"(centers|profiles|tree|curve|itemsets|rules|recommendations|labels(-\d+-.*)?)\.csv", re.I
)

_OPTIONS = stacked(
    click.argument("sources", metavar="SOURCE...", nargs=-1),
    option("Output", "--json", "as_json", is_flag=True, help="Print the result as JSON."),
    option(
        "Output",
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Write result.json, CSV tables, report.html and any labels here.",
    ),
    option(
        "Output",
        "--transcript",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write all that was opened, one JSON object per line.",
    ),
    option(
        "Privacy",
        "--min-cell",
        type=int,
        metavar="N",
        help="The fewest rows behind a center or an itemset count.  [default: 5; alone, 1]",
    ),
    option(
        "Privacy",
        "--protocol",
        type=click.Choice(PROTOCOLS, case_sensitive=False),
        default="pairwise",
        help="The secure sum.  [default: pairwise]",
    ),
    option(
        "Privacy",
        "--segments",
        default=DEFAULT_SEGMENTS,
        metavar="N",
        help=f"For extended-rk.  [default: {DEFAULT_SEGMENTS}]",
    ),
    option("Group", "--dataset", metavar="NAME", help="Run with the group, in place of SOURCE."),
    option("Group", "--submit", is_flag=True, help="Leave the request at the relay, and return."),
    option(
        "Group",
        "--timeout",
        type=click.FloatRange(0, limits.MAX_TIMEOUT, min_open=True),
        default=limits.DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"How long to wait for a silent member.  [default: {limits.DEFAULT_TIMEOUT:g}]",
    ),
)


@dataclass(frozen=True)
class JobRequest:
    sources: tuple[str, ...]
    as_json: bool
    out: Path | None
    transcript: Path | None
    min_cell: int | None
    protocol: ProtocolName
    segments: int
    dataset: str | None
    submit: bool
    timeout: float

    @contextmanager
    def open(self, kind: Kind, reading: ReadOptions) -> Iterator["Session"]:
        """Read the data, and say how it was read and where the job will run."""
        self._check(reading)
        submit = None
        if self.dataset:
            from hushmine.cli.login import login

            member = login()
            submit = functools.partial(member.submit, self.dataset, timeout=self.timeout)
        with ExitStack() as stack:
            feedback = stack.enter_context(live_feedback())
            feedback.progress("Reading")
            if self.dataset:
                venue = group_venue(member, self.dataset, kind, self.timeout)
            else:
                venue = local_venue(self.sources, kind, reading)
            _introduce(venue, self.dataset)
            # A folder that cannot be written should fail now, not after the job.
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)
            if self.transcript:
                self.transcript.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(self.transcript.open("wb"))
                feedback = replace(feedback, transcript=functools.partial(_write_line, file))
            yield Session(self, venue, feedback, submit if self.submit else None)

    def deliver(self, result: Result[Any, Any]) -> None:
        """Write and print a result. Call it after the session, so no progress line is showing."""
        if self.out:
            from hushmine.report.folder import write_folder

            write_folder(result, self.out)
        if self.as_json:
            click.echo(to_json(result))
        else:
            from hushmine.cli.summary import show

            show(result)
        if self.out:
            note(f"Saved in {self.out}.")

    def _check(self, reading: ReadOptions) -> None:
        if bool(self.sources) == bool(self.dataset):
            raise click.UsageError(
                "Give one SOURCE to mine alone, three or more for a rehearsal, "
                "or --dataset NAME in their place to run with the group."
            )
        if self.submit and not self.dataset:
            raise click.UsageError("--submit goes with --dataset.")
        if self.submit and (self.out or self.transcript):
            raise click.UsageError(
                "--submit returns before the job runs, so it writes nothing. "
                "Later, run `hushmine results ID --out DIR`."
            )
        if self.dataset and msgspec.structs.replace(reading, columns=()) != ReadOptions():
            raise click.UsageError(
                "How a group's data set is read was fixed by `hushmine share`. "
                "Give reading options there; only --columns goes with --dataset."
            )
        for source in self.sources:
            refuse_to_overwrite(source, self.out, self.transcript)


def refuse_to_overwrite(source: str, out: Path | None, transcript: Path | None = None) -> None:
    path = Path(source).resolve()
    if transcript and path == transcript.resolve():
        raise InputError(f"The transcript would overwrite {source}. Choose another name.")
    if out and path.parent == out.resolve() and _WRITTEN.fullmatch(path.name):
        raise InputError(f"--out could overwrite {source}. Choose another folder.")


@dataclass(frozen=True)
class Session:
    request: JobRequest
    venue: Venue
    feedback: Feedback
    _submit: Callable[[Job], str] | None

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that every kind of job takes."""
        return {
            "min_cell": self.venue.min_cell(self.request.min_cell),
            "protocol": self.request.protocol,
            "segments": self.request.segments,
        }

    def run(self, job: Job) -> Result[Any, Any] | None:
        """The job's result, or None if it was only submitted."""
        if not self._submit:
            return self.venue.run(job, self.feedback)
        request_id = self._submit(job)
        note("Submitted. It runs once all have approved and are online; see `hushmine results`.")
        say(
            msgspec.json.encode({"id": request_id}).decode() if self.request.as_json else request_id
        )
        return None


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the sources and the common options, and hand them over as `request: JobRequest`."""

    @functools.wraps(command)
    def with_request(**arguments: Any) -> None:
        request = JobRequest(**{one.name: arguments.pop(one.name) for one in fields(JobRequest)})
        command(request=request, **arguments)

    return _OPTIONS(with_request)


def _introduce(venue: Venue, dataset: str | None) -> None:
    for reading in venue.readings:
        for line in reading.lines():
            note(line)
    if venue.mode == "alone":
        note("Mining one source alone.")
    elif venue.mode == "rehearsal":
        note(f"A rehearsal with {len(venue.data)} members: the real protocol, on this machine.")
    else:
        note(f"Running with the group, on the data set {dataset}.")


def _write_line(file: Any, opening: dict[str, Any]) -> None:
    file.write(msgspec.json.encode(opening, enc_hook=lambda array: array.tolist()) + b"\n")
