"""What every job command shares: its options, where it runs, and where its result goes."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from click.core import ParameterSource

from hushmine import limits
from hushmine.api.backend import Backend, group_backend, local_backend
from hushmine.cli.options import Decorator, option, stacked
from hushmine.cli.settings import setting_options
from hushmine.cli.study import use_study
from hushmine.cli.terminal import live_feedback, note, say
from hushmine.compute import prepare_for_command
from hushmine.data import Kind
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs.documents import to_json
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.jobs.settings import JobSettings
from hushmine.settings import build, declared
from hushmine.sources import ReadOptions

JobT = TypeVar("JobT", bound=JobSettings)

_WRITTEN = re.compile(
    r"(centers|sizes|means|profiles|tree|curve|movement|itemsets|rules|recommendations"
    r"|table1|description|histograms|(labels|moves|own)(-\d+-.*)?)\.csv",
    re.I,
)

_OPTIONS = stacked(
    click.argument("sources", metavar="SOURCE...", nargs=-1),
    option(
        "Study",
        "--study",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE.toml",
        is_eager=True,
        expose_value=False,
        callback=use_study,
        help="Any of these options, by their long names. The command line wins.",
    ),
    option("Study", "--dry-run", is_flag=True, help="Show the plan and stop; --out saves it."),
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
    settings: dict[str, Any]
    """The declared settings that were given, as typed."""
    sources: tuple[str, ...]
    dry_run: bool
    as_json: bool
    out: Path | None
    transcript: Path | None
    dataset: str | None
    submit: bool
    timeout: float

    @contextmanager
    def open(
        self, reads: Kind, reading: ReadOptions, also: Sequence[str] = ()
    ) -> Iterator["OpenRequest"]:
        """Read the data, and say how it was read and where the job will run.

        `also` names columns that the job needs besides those that `reading` chooses.
        """
        self._check(reading)
        shared = {one.name for one in declared(JobSettings)} & self.settings.keys()
        # A mistake shows before a long read, not after it.
        selection = build(JobSettings, **{name: self.settings[name] for name in shared}).selection
        prepare_for_command()
        if self.dataset:
            from hushmine.cli.login import login

            member = login()
        with ExitStack() as stack:
            feedback = stack.enter_context(live_feedback())
            feedback.progress("Reading")
            if self.dataset:
                backend = group_backend(member, self.dataset, reads, self.timeout, selection)
            else:
                backend = local_backend(self.sources, reads, reading, selection, also)
            _introduce(backend, self.dataset)
            # A folder that cannot be written should fail now, not after the job.
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)
            if self.transcript and not self.dry_run:
                self.transcript.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(self.transcript.open("wb"))
                feedback = replace(feedback, transcript=functools.partial(_write_line, file))
            yield OpenRequest(self, backend, feedback)

    def deliver(self, result: Result[Any, Any]) -> None:
        """Write and print a result. Call it after `open` ends, so no progress line is showing."""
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
        if self.submit and (self.out or self.transcript) and not self.dry_run:
            raise click.UsageError(
                "--submit returns before the job runs, so it writes nothing. "
                "Later, run `hushmine results ID --out DIR`."
            )
        # A study file may hold reading options, for the rehearsal that came before.
        if self.dataset and any(map(_was_typed, set(reading.__struct_fields__) - {"columns"})):
            raise click.UsageError(
                "How a group's data set is read was fixed by `hushmine share`. "
                "Give reading options there; only --columns goes with --dataset."
            )
        for source in self.sources:
            refuse_to_overwrite(source, self.out, self.transcript)


@dataclass(frozen=True)
class OpenRequest:
    """A request whose data has been read."""

    request: JobRequest
    backend: Backend
    feedback: Feedback

    def job(self, settings: type[JobT], **more: Any) -> JobT:
        return self.backend.job(settings, **self.request.settings | more)

    def run(self, job: JobSettings) -> Result[Any, Any] | None:
        """The job's result, with members' own tables written. None if it was not to run now."""
        request = self.request
        if request.dry_run:
            from hushmine.cli.plan import show_plan

            show_plan(job, self.backend.plan(job), request.out, as_json=request.as_json)
        elif request.submit and self.backend.submit:
            request_id = self.backend.submit(job)
            note(
                "Submitted. It runs once all have approved and are online; see `hushmine results`."
            )
            say(msgspec.json.encode({"id": request_id}).decode() if request.as_json else request_id)
        else:
            result = self.backend.run(job, self.feedback)
            if request.out:
                self.write_own_tables(result, request.out)
            return result
        return None

    def write_own_tables(self, result: Result[Any, Any], folder: Path) -> None:
        from hushmine.jobs.csv_files import write_csv

        for place, (data, own) in enumerate(zip(self.backend.data, result.own, strict=True)):
            for stem, frames in kind_of(result.job).own_tables(data, own).items():
                self.feedback.progress(f"Writing {stem}")
                write_csv(frames, folder / f"{stem}{self.own_suffix(place)}.csv")

    def own_suffix(self, place: int) -> str:
        """What tells one local source's files from another's."""
        source = re.sub(r"[^\w-]+", "_", Path(self.backend.data[place].name).stem)[:60]
        return "" if len(self.backend.data) == 1 else f"-{place + 1}-{source}"


def job_options(settings: type[JobSettings], without: Collection[str] = ()) -> Decorator:
    """Add an option for each declared setting, and hand all over as `request: JobRequest`."""
    common = {one.name for one in declared(JobSettings)}
    ordered = sorted(declared(settings), key=lambda one: one.name in common)
    names = [one.name for one in ordered if one.option and one.name not in without]

    def decorate(command: Callable[..., None]) -> Any:
        @functools.wraps(command)
        def with_request(**arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in names}
            given = {name: value for name, value in typed.items() if value not in (None, (), False)}
            for winner, loser in (("exact", "epsilon"), ("epsilon", "exact")):
                if _was_typed(winner) and not _was_typed(loser):
                    given.pop(loser, None)
            others = JobRequest.__dataclass_fields__.keys() - {"settings"}
            request = JobRequest(given, **{name: arguments.pop(name) for name in others})
            command(request=request, **arguments)

        return stacked(*setting_options(ordered, without))(_OPTIONS(with_request))

    return decorate


def refuse_to_overwrite(source: str, out: Path | None, transcript: Path | None = None) -> None:
    path = Path(source).resolve()
    if transcript and path == transcript.resolve():
        raise InputError(f"The transcript would overwrite {source}. Choose another name.")
    if out and path.parent == out.resolve() and _WRITTEN.fullmatch(path.name):
        raise InputError(f"--out could overwrite {source}. Choose another folder.")


def _was_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _introduce(backend: Backend, dataset: str | None) -> None:
    for reading in backend.readings:
        for line in reading.lines():
            note(line)
    if backend.mode == "alone":
        note("Mining one source alone.")
    elif backend.mode == "rehearsal":
        note(f"A rehearsal with {len(backend.data)} members: the real protocol, on this machine.")
    else:
        note(f"Running with the group, on the data set {dataset}.")


def _write_line(file: Any, opening: dict[str, Any]) -> None:
    file.write(msgspec.json.encode(opening, enc_hook=lambda array: array.tolist()) + b"\n")
