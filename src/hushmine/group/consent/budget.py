"""The running total of epsilon for each data set. It follows the rows, not their name."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from hushmine.errors import RefusedError
from hushmine.group.consent.shares import Account, Share, Total, rows_mark
from hushmine.group.storage.state import State
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.accounting import Spend, cost_of, rounded_up
from hushmine.privacy.protection import meaning

STANDING_LIMIT = 10.0
"""The total up to which a standing approval runs noisy jobs, unless a budget is set."""
_LEAST_USEFUL_EPSILON = 0.5
_ROUNDING = 1e-6

NOT_COVERED = "The total does not cover the exact jobs, or those of release 0.1, that have run."
WHOLE_SOURCE, PART_OF_SOURCE = "source:", "within:"


@dataclass(frozen=True)
class Budget:
    name: str
    spent: float
    limit: float
    hard: bool
    """Whether jobs past the limit are refused. If not, a person decides on them."""
    covers_all_jobs: bool
    """False after an exact job, or one of release 0.1: no epsilon bounds what those showed."""
    meaning: str


@dataclass(frozen=True)
class Charge:
    """What a noisy request would do to a data set's total, in epsilon."""

    cap: float
    before: float
    """With the jobs that are approved and still to finish, each at its cap."""
    after: float
    limit: float
    hard: bool
    meaning: str


def account_of(state: State, share: Share) -> Account:
    """A copy, with all that was spent under any of the share's marks."""
    return _merged(state, share.marks)


def open_account(state: State, share: Share) -> Account:
    """The stored account, to be changed. Those that the share links become one."""
    return _joined(state, share.marks)


def start_anew(state: State, share: Share) -> None:
    """A person has declared that this name and source now hold other people."""
    rows = set(map(rows_mark, share.fingerprints.values()))
    if any(rows.intersection(one.marks) for one in state.accounts if total(one).cost):
        raise RefusedError("These very rows have been used before, so the people are not new.")
    for one in state.accounts:
        one.marks = [mark for mark in one.marks if not _overlap(share.marks, [mark])]
    state.exposures = [one for one in state.exposures if not one.marks & share.marks]


def record_use_elsewhere(account: Account, epsilon: float) -> None:
    """`epsilon` is the whole of it, so saying it twice adds nothing. It never goes down."""
    account.elsewhere = max(account.elsewhere, cost_of(epsilon))


def total(account: Account) -> Spend:
    return sum(account.charges.values(), Spend(account.elsewhere))


def hard_limit(state: State, share: Share) -> float | None:
    """The least budget that these rows are shared with, under any name."""
    marks = account_of(state, share).marks
    same_rows = [share, *(one for one in state.shares.values() if _overlap(one.marks, marks))]
    return min((one.budget for one in same_rows if one.budget is not None), default=None)


def limit_of(state: State, share: Share) -> float:
    limit = hard_limit(state, share)
    return STANDING_LIMIT if limit is None else limit


def budget_of(state: State, share: Share) -> Budget:
    account = account_of(state, share)
    spent = rounded_up(total(account).epsilon)
    was_exposed = any(one.marks.intersection(account.marks) for one in state.exposures)
    covers_all = not (account.had_exact_job or was_exposed)
    words = meaning(spent, _unit(share)) if spent else "No noisy job has used these rows."
    if not covers_all:
        words += f" {NOT_COVERED}"
    is_hard = hard_limit(state, share) is not None
    return Budget(share.name, spent, limit_of(state, share), is_hard, covers_all, words)


def charge_for(
    state: State, share: Share, job: JobSettings, request_id: str, coming: Mapping[str, float]
) -> Charge:
    """`coming` has the cap of each other noisy job that is approved and still to finish."""
    account = account_of(state, share)
    account.charges |= {one: Spend.of(cap) for one, cap in coming.items()}
    account.charges.pop(request_id, None)
    before = total(account)
    after = rounded_up((before + Spend.of(job.cap)).epsilon)
    return Charge(
        cap=job.cap,
        before=rounded_up(before.epsilon),
        after=after,
        limit=limit_of(state, share),
        hard=hard_limit(state, share) is not None,
        meaning=meaning(after, _unit(share)),
    )


def has_room(state: State, share: Share, job: JobSettings, coming: Spend) -> bool:
    """A job that chooses its epsilon may start on little, and is checked again when it chooses."""
    least = Spend.of(job.epsilon or min(job.cap, _LEAST_USEFUL_EPSILON))
    return _fits(state, share, total(account_of(state, share)) + coming + least)


def reserve(state: State, share: Share, request_id: str, spend: Spend, *, by_rule: bool) -> None:
    """Raise, or make `spend` the request's charge. The state must be saved before any is sent."""
    account = open_account(state, share)
    account.charges[request_id] = spend
    is_hard = hard_limit(state, share) is not None
    if (by_rule or is_hard) and not _fits(state, share, total(account)):
        needed = f"{rounded_up(spend.epsilon, 1):g}"
        if is_hard:
            cause = f"budget for {share.name} has no room for epsilon {needed}"
            advice = "Ask for a smaller --epsilon, or ask a person there to raise the budget"
        else:
            cause = f"standing approval for {share.name} has no room for epsilon {needed}"
            advice = f"Ask again with --epsilon {needed}, and a person there will decide"
        raise RefusedError(f"This member's {cause}. {advice}.", public=f"its {cause}. {advice}")


def release(state: State, request_id: str, sent: Spend) -> None:
    """The job has ended here, so what it reserved and never sent is free again."""
    for account in state.accounts:
        if request_id in account.charges:
            account.charges[request_id] = sent


def charge_of(state: State, request_id: str) -> Spend | None:
    charges = (one.charges.get(request_id) for one in state.accounts)
    return next((spend for spend in charges if spend is not None), None)


def totals(state: State, running: Mapping[str, float]) -> list[Total]:
    """`running` has the cap of each noisy job that may still spend, by request."""
    briefs = []
    for account in state.accounts:
        at_most = {one: Spend.of(cap) for one, cap in running.items() if one in account.charges}
        spend = total(msgspec.structs.replace(account, charges=account.charges | at_most))
        briefs.append(Total(account.marks, spend, account.had_exact_job))
    return briefs


def raise_to(state: State, remembered: Iterable[Total]) -> None:
    """Take over what this member spent and has since forgotten. No total goes down."""
    for one in remembered:
        account = _joined(state, set(one.marks))
        account.had_exact_job |= one.had_exact_job
        held = total(account)
        missed = Spend(
            max(one.spend.cost - held.cost, 0), max(one.spend.name_tests - held.name_tests, 0)
        )
        if missed != Spend():
            account.charges[f"missed-{secrets.token_hex(8)}"] = missed


def _merged(state: State, marks: set[str]) -> Account:
    merged = Account(marks=sorted(marks))
    for one in state.accounts:
        if _overlap(marks, one.marks):
            merged.marks = sorted({*merged.marks, *one.marks})
            merged.elsewhere += one.elsewhere
            merged.charges |= one.charges
            merged.had_exact_job |= one.had_exact_job
    return merged


def _joined(state: State, marks: set[str]) -> Account:
    merged = _merged(state, marks)
    state.accounts = [*(one for one in state.accounts if not _overlap(marks, one.marks)), merged]
    return merged


def _fits(state: State, share: Share, spend: Spend) -> bool:
    return spend.epsilon <= limit_of(state, share) + _ROUNDING


def _overlap(ours: set[str], theirs: list[str]) -> bool:
    """Two tables of one database are apart, but each is within what a query on it can read."""
    for mark in theirs:
        if mark.startswith(PART_OF_SOURCE):
            if WHOLE_SOURCE + mark.removeprefix(PART_OF_SOURCE) in ours:
                return True
        elif mark in ours or PART_OF_SOURCE + mark.removeprefix(WHOLE_SOURCE) in ours:
            return True
    return False


def _unit(share: Share) -> str:
    return "row" if share.kind == "table" else "basket"
