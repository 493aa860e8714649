"""What a job asks for and what it opens, in words that a data-protection officer can sign."""

from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Run
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.accounting import DELTA
from hushmine.privacy.protection import EXACT_WARNING, if_all_others_collude, meaning
from hushmine.settings import declared
from hushmine.text import counted

Sheet = dict[str, list[str]]
"""Sentences under headings, in order."""

_ALWAYS_LISTED = ("min_cell", "protocol")


def sheet(job: JobSettings, members: int, who: Sheet, own: Sheet) -> Sheet:
    """The disclosure sheet. `who` and `own` are the sections that depend on where the job runs."""
    sections = who | {
        "For what": describe(job),
        "How rows are protected": protection(job, members),
        **own,
        "What every member will learn": openings(job),
        "What is left": _what_is_left(job),
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def describe(job: JobSettings) -> list[str]:
    """What is asked, and every setting that is not at its default."""
    lines = kind_of(job).in_words(job)
    # A kind's own settings say more about the job than those that all kinds share.
    common = {one.name for one in declared(JobSettings)}
    for one in sorted(declared(type(job)), key=lambda one: one.name in common):
        value = one.value_in(job)
        if value != one.default or one.name in _ALWAYS_LISTED:
            lines.append(f"{one.setting.label}: {one.in_words(value).removesuffix('.')}.")
    return lines


def openings(job: JobSettings) -> list[str]:
    """All that each member learns."""
    return [opening.sentence for opening in kind_of(job).openings(job)]


def protection(job: JobSettings, members: int) -> list[str]:
    """How the rows are protected, before the job runs."""
    if not job.is_noisy:
        return [f"This job is EXACT. {EXACT_WARNING}", "No privacy budget covers it."]
    unit = protected_unit(job)
    spends = "spends" if job.epsilon else "takes the least that serves, and at most"
    lines = [
        f"This job is noisy: all that it opens is differentially private. It {spends} epsilon "
        f"{job.cap:g}, at delta {DELTA:g}.",
        meaning(job.cap, unit),
    ]
    if job.selection.person:
        lines.append(
            f"The guarantee is for each person, of whose rows a member uses at most "
            f"{job.selection.per_person}. Someone known to two members counts as two people."
        )
    else:
        lines.append(
            f"The guarantee is for each {unit}, not each person: someone with many has less."
        )
    if members > 1:
        alone = if_all_others_collude(job.cap, members)
        lines.append(
            f"With {counted(members, 'member')}: if all the others pool their noise, yours alone "
            f"still gives epsilon {alone:.1f}."
        )
    return lines


def _what_is_left(job: JobSettings) -> list[str]:
    totals = "your noisy totals" if job.is_noisy else "your exact totals"
    return [
        "No row leaves a member. If all the other members act together, they can subtract their "
        f"own figures and learn {totals}.",
        "The result tells about the people as a whole, and so can suggest things about anyone like "
        "them, in the data or not.",
        "The others see which columns you share, that a source has changed, and how long you "
        "compute. A member that lies about its data can make the result wrong.",
    ]


def protected_unit(job: JobSettings) -> str:
    if job.selection.person:
        return "person"
    return "row" if kind_of(job).reads == "table" else "basket"


def protection_headline(job: JobSettings, run: Run) -> str:
    """For the top of a result."""
    epsilon, cap = run.protection.epsilon, run.protection.cap
    if run.protection.kind == "exact":
        risk = "" if run.mode == "alone" else " Exact totals can give rows away."
        return f"Exact: no noise was added.{risk}"
    spent = f"epsilon {cap:g}" if epsilon == cap else f"epsilon {epsilon:.3g} of a cap of {cap:g}"
    line = f"Noisy: {spent}, for each {protected_unit(job)}."
    if run.mode != "group" and job.epsilon is None:
        line += " That is what a group would spend, and no guarantee: this noise repeats."
    return line
