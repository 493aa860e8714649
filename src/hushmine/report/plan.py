"""plan.html: a job's disclosure sheet as one page, for a board to read before anything runs."""

from markupsafe import Markup

from hushmine.jobs.disclosure import Sheet
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.report.templating import REPORT, asset, environment


def render_plan(job: JobSettings, sheet: Sheet) -> str:
    style = Markup(asset(REPORT, "base.css") + asset(REPORT, "report.css"))  # noqa: S704 - our own
    page = environment(REPORT).get_template("plan.html")
    return page.render(job=job, title=kind_of(job).title(job), sheet=sheet, style=style)
