"""report.html: one file that needs no network, and holds pooled figures only."""

import base64
import hashlib
from typing import Any

from markupsafe import Markup

from hushmine.data import Floats
from hushmine.jobs import disclosure
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.result import Result
from hushmine.net.signatures import fingerprint
from hushmine.report.templating import REPORT, asset, environment

STYLES = ("base.css", "report.css")
SCRIPTS = ("listing.js", "rule_charts.js", "explorer.js")

_TEMPLATES = environment(REPORT)


def render(result: Result[Any, Any]) -> str:
    """A group's report is the same at every member.

    So it has no time or memory, and names items as they were pooled: a member's own spellings
    would show which items it holds.
    """
    content = _content(result, None, own_spellings=result.run.mode != "group")
    style = "".join(asset(REPORT, name) for name in STYLES)
    script = "".join(asset(REPORT, name) for name in SCRIPTS) if "data" in content else ""
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return _TEMPLATES.get_template("report.html").render(
        content,
        policy=policy,
        style=Markup(style),  # noqa: S704 - the package's own files
        script=Markup(script),  # noqa: S704
    )


def for_own_eyes(result: Result[Any, Any], own_rows: Floats | None) -> Markup:
    """The body of the report for a member's console, with its rows and spellings."""
    content = _content(result, own_rows, own_spellings=True)
    return Markup(_TEMPLATES.get_template("result.html").render(content))  # noqa: S704


def _content(
    result: Result[Any, Any], own_rows: Floats | None, *, own_spellings: bool
) -> dict[str, Any]:
    job, found, attestation = result.job, result.found, result.attestation
    if isinstance(job, ClusterJob):
        from hushmine.report import clusters

        kind, figures = "clusters", clusters.figures(job, found, own_rows)
    else:
        from hushmine.report import itemsets

        names = found.spellings if own_spellings else found.keys
        kind, figures = "itemsets", itemsets.figures(job, found, names)
    signers = attestation.signers if attestation else []
    return figures | {
        "kind": kind,
        "job": job,
        "found": found,
        "run": result.run,
        "attestation": attestation,
        "signers": [(one.name, fingerprint(one.public_key)) for one in signers],
        "settings": disclosure.describe(job),
        "openings": disclosure.openings(job),
    }


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
