"""report.html: one file that needs no network, and holds pooled figures only.

A kind of job has a presenter here: a module with `figures(job, found, reader)`, a template of the
same name and, if it needs one, a style sheet of the same name. Without one, it shows its tables.
"""

import base64
import hashlib
import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from hushmine.data import Table
from hushmine.jobs import disclosure
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.net.signatures import fingerprint
from hushmine.privacy.protection import meaning
from hushmine.report.reader import Reader
from hushmine.report.templating import REPORT, asset, asset_names, environment

_PRESENTERS = {"describe": "describe", "cluster": "clusters", "itemsets": "itemsets"}
_TEMPLATES = environment(REPORT)

STYLES = (
    "base.css",
    "report.css",
    *(f"{name}.css" for name in _PRESENTERS.values() if f"{name}.css" in asset_names(REPORT)),
)
SCRIPTS = ("listing.js", "rule_charts.js", "explorer.js")


def render(result: Result[Any, Any]) -> str:
    """A group's report is the same at every member.

    So it has no time or memory, and names items as they were pooled: a member's own spellings
    would show which items it holds.
    """
    content = _content(result, Reader(sees_own_spellings=result.run.mode != "group"))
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


def for_own_eyes(
    result: Result[Any, Any],
    own: Table | None,
    prose: Callable[[str], str] = str,
    own_tables: Mapping[str, Path] | None = None,
) -> Markup:
    """The body of the report for a member's console, with its rows and spellings.

    `prose` words a note's advice for the console.
    """
    content = _content(result, Reader(True, own, own_tables or {})) | {"prose": prose}
    return Markup(_TEMPLATES.get_template("result.html").render(content))  # noqa: S704


def _content(result: Result[Any, Any], reader: Reader) -> dict[str, Any]:
    job, found, attestation = result.job, result.found, result.attestation
    kind = _PRESENTERS.get(kind_of(job).name, "tables")
    # Imported late, since a presenter loads its kind's kernels.
    figures: dict[str, Any] = importlib.import_module(f"{REPORT}.{kind}").figures(
        job, found, reader
    )
    cap = result.run.protection.cap
    signers = attestation.signers if attestation else []
    return figures | {
        "kind": kind,
        "job": job,
        "found": found,
        "run": result.run,
        "attestation": attestation,
        "signers": [(one.name, fingerprint(one.public_key)) for one in signers],
        "prose": str,
        "protection": disclosure.protection_headline(job, result.run),
        "meaning": None if cap is None else meaning(cap, disclosure.protected_unit(job)),
        "settings": disclosure.describe(job),
        "openings": disclosure.openings(job),
    }


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
