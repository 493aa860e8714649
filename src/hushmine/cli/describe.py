"""`hushmine describe`."""

import click

from hushmine.api.backend import reading_for
from hushmine.api.describe import clustering_of, described_columns, grouping_columns
from hushmine.cli.job import JobRequest, job_options
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import table_options
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.sources import ReadOptions


@click.command(cls=SectionedCommand)
@click.option(
    "--clusters",
    metavar="RESULT",
    help="Also describe the rows of each cluster of this saved result.",
)
@job_options(DescribeJob)
@table_options
def describe(request: JobRequest, reading: ReadOptions, clusters: str | None) -> None:
    """Describe the pooled rows: counts, means, quartiles and histograms.

    One SOURCE is described alone. Three or more are a rehearsal, one member each. Without
    --columns, every number and category is described.
    """
    clustering = clustering_of(clusters) if clusters else None
    group_by, asked = request.settings.get("group_by"), reading.columns
    if clustering and not request.dataset:
        reading = reading_for(reading, clustering.selection)
    with request.open("table", reading, grouping_columns(group_by, clustering)) as opened:
        columns = described_columns(opened.backend, asked, group_by, clustering)
        result = opened.run(opened.job(DescribeJob, columns=columns, clusters=clustering))
    if result:
        request.deliver(result)
