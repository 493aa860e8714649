"""A description's headline, and its methods paragraph for a paper."""

from hushmine.jobs.describe.result import Described
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.disclosure import protected_unit
from hushmine.jobs.result import Run
from hushmine.selection import LEFT_OUT
from hushmine.text import counted


def headline(job: DescribeJob, found: Described) -> str:
    rows = f"{'about ' if job.is_noisy else ''}{counted(found.rows, 'row')}"
    by = f", by {job.grouping}" if job.grouping else ""
    return f"{counted(len(job.columns), 'column')} of {rows}{by}"


def left_out(job: DescribeJob, found: Described) -> list[str]:
    causes = dict(LEFT_OUT)
    if job.clusters:
        causes["where"] = (
            f"{causes['where']}, or had no cluster" if job.selection.where else "had no cluster"
        )
    about = "About " if job.is_noisy else ""
    return [
        f"Fewer than {job.min_cell} rows {causes[cause]}."
        if rows is None
        else f"{about}{counted(rows, 'row')} {causes[cause]}."
        for cause, rows in found.left_out.items()
        if rows != 0
    ]


def methods(job: DescribeJob, found: Described, run: Run) -> str:
    pooled = f"The rows of {run.members} sources were described with hushmine, through secure sums"
    sentences = [
        "One source was described with hushmine."
        if run.mode == "alone"
        else f"{pooled}{', in a rehearsal on one machine' if run.mode == 'rehearsal' else ''}.",
        f"The table shows {headline(job, found)}: {', '.join(job.columns)}.",
    ]
    selected = job.selection.but(log=()).in_words()
    sentences += selected
    if job.clusters:
        centers, columns = len(job.clusters.centers), ", ".join(job.clusters.columns)
        sentences.append(f"Each row was assigned to one of {centers} clusters on {columns}.")
        if own := [line for line in job.clusters.selection.in_words() if line not in selected]:
            sentences.append(f"(For the clusters: {' '.join(own)})")
    sentences += left_out(job, found)
    if job.selection.log:
        sentences.append(f"A negative value of {', '.join(job.selection.log)} counts as missing.")
    protection = run.protection
    if protection.kind == "exact":
        sentences.append("No noise was added. Quartiles are interpolated between ranks.")
    else:
        sentences += [
            f"Gaussian noise makes the figures differentially private for each "
            f"{protected_unit(job)}, at epsilon {protection.cap:g} and delta {protection.delta:g}; "
            f"the job spent epsilon {protection.epsilon:g}.",
            "Quartiles come from noisy histograms, and means and SDs from sums in which far values "
            "were clipped. Margins are half of a 95% interval for the noise.",
        ]
        if run.mode != "group" and job.epsilon is None:
            sentences.append("The noise of this run repeats, so it carries no guarantee.")
    if job.min_cell > 1:
        sentences.append(f"No count from 1 to {job.min_cell - 1} is shown.")
    return " ".join(sentences)
