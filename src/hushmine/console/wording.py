"""Messages are written for the command line. Here their advice names a field, or links a page."""

import re
from functools import cache

from markupsafe import Markup, escape

from hushmine.console.forms import reading, selection, terms
from hushmine.console.forms.job import JobForm
from hushmine.jobs.kinds import KINDS, kind_named, kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.settings import declared
from hushmine.text import printable

_PAGES = {
    "./": ("Group", "trust members invite invitations uninvite remove leave"),
    "datasets": ("Data sets", "datasets share unshare budget inspect"),
    "requests": ("Requests", "requests approve deny"),
    "results": ("Results", "results verify"),
    "ledger": ("Ledger", "log"),
    "/setup": ("Welcome", "create join"),
}
_PAGE_OF = {name: address for address, (_, names) in _PAGES.items() for name in names.split()}

_SPELLED_OTHERWISE = {
    "--as": "It holds",
    "--type": "Role",
    "--geo": "Distance",
    "--closed": "Itemsets to keep",
    "--maximal": "Itemsets to keep",
    "--items": "Listed items",
    "--clusters": "Describe these clusters",
    "--follow": "Follow these clusters",
    "--init": "Starting centers",
}
# Advice that has no counterpart here, or that would be wrong here.
_REPLACED = {
    " (`hushmine serve`)": "",
    "`hushmine serve`": "console",
    " Raise --timeout, or let a single job wait with --submit.": "",
    " Try 0.01, which is 1%.": "",
}
_ADVICE = re.compile(
    r"(?P<verb>\b[Rr]un )?`hushmine (?P<command>[a-z]+)[^`]*`"
    r"|(?<![\w-])(?P<option>--[a-z][a-z-]*[a-z])(?![\w-])"
)


def reworded(text: str, *, has_links: bool = True) -> Markup:
    for old, new in _REPLACED.items():
        text = text.replace(old, new)
    pieces, end = [], 0
    for found in _ADVICE.finditer(text):
        pieces += [_plain(text[end : found.start()]), _advice(found, has_links)]
        end = found.end()
    return Markup().join([*pieces, _plain(text[end:])])


def summary(job: JobSettings) -> str:
    """What tells a job from others in a list: its purpose, then what it asks."""
    kind = kind_of(job)
    columns = ", ".join(kind.columns(job))
    lines = [
        f"{job.purpose.removesuffix('.')}." if job.purpose else "",
        *kind.in_words(job),
        *job.selection.in_words(),
        f"Epsilon {job.epsilon:g}." if job.epsilon else "",
        f"Columns: {columns}." if columns else "",
    ]
    return " ".join(filter(None, lines))


def _plain(text: str) -> Markup:
    return Markup("<br>").join(map(printable, text.split("\n")))


def _advice(found: re.Match[str], has_links: bool) -> Markup:
    if found["option"]:
        label = _labels().get(found["option"].replace("--no-", "--"))
        return escape(f"“{label}”" if label else found[0])
    verb, address = found["verb"] or "", _PAGE_OF.get(found["command"])
    if address is None:
        return Markup("{}<code>{}</code>").format(verb, printable(found[0][len(verb) + 1 : -1]))
    words = f"the {_PAGES[address][0]} page"
    page = Markup('<a href="{}">{}</a>').format(address, words) if has_links else words
    return Markup("{}{}").format(verb.replace("Run", "Use").replace("run", "use"), page)


@cache
def _labels() -> dict[str, str]:
    """What the forms call each option."""
    labels = {}
    for kind in map(kind_named, KINDS):
        shown = {one.name: one.label for one in JobForm(kind, ()).fields}
        shown |= {name: rule.words for name, rule in selection.TREATMENTS.items()}
        for one in declared(kind.settings):
            labels[one.option or ""] = shown.get(one.name, one.setting.label)
    labels |= {
        f"--{one.name.replace('_', '-')}": one.label for one in reading.FIELDS + terms.FIELDS
    }
    return labels | _SPELLED_OTHERWISE
