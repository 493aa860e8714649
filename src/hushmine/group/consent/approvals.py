"""Holding a job to this member's approval, from its start to its last opening."""

from hushmine.group.consent import budget, exposures, policy, standing
from hushmine.group.consent.shares import Share
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import Snapshot, Store
from hushmine.privacy.accounting import Accountant, Spend, rounded_up

_CHANGED = "data has changed since it approved the job"


def check_approved(snapshot: Snapshot, tracked: TrackedRequest) -> Share:
    """Raise unless all that this member's approval was bound to still holds."""
    share = policy.check(snapshot, tracked.request)
    if tracked.fingerprint != share.fingerprints.get(policy.reads(policy.job_of(tracked.request))):
        raise policy.own_refusal(_CHANGED)
    if tracked.by_rule and standing.beyond_rule(share, tracked.request):
        raise policy.own_refusal("standing approval has changed since it approved the job")
    return share


def record_start(snapshot: Snapshot, tracked: TrackedRequest, fingerprint: bytes) -> None:
    """To be called before a job opens anything."""
    share, job = check_approved(snapshot, tracked), policy.job_of(tracked.request)
    if fingerprint != tracked.fingerprint:
        raise policy.own_refusal(_CHANGED)
    if budget.charge_of(snapshot.state, tracked.request.id) is not None:
        raise policy.own_refusal("total already holds a job with this id")
    account = budget.open_account(snapshot.state, share)
    if not job.is_noisy:
        account.had_exact_job = True
        exposures.record(snapshot, share, job)
    else:
        account.charges.setdefault(tracked.request.id, Spend())
    for other in snapshot.state.shares.values():
        if other.rule and other.marks.intersection(account.marks):
            standing.fix_choices(other.rule, job)


def accountant_for(store: Store, tracked: TrackedRequest) -> Accountant:
    """It enters each cost in the total, on disk and under the lock, before any of it is sent."""
    request = tracked.request

    def reserve(spend: Spend) -> None:
        with store.change() as snapshot:
            share = check_approved(snapshot, tracked)
            budget.reserve(snapshot.state, share, request.id, spend, by_rule=tracked.by_rule)

    return Accountant(policy.job_of(request).cap, reserve)


def record_spend(snapshot: Snapshot, request_id: str, accountant: Accountant) -> None:
    """To be called once the job can send no more."""
    spend = accountant.spend
    budget.release(snapshot.state, request_id, spend)
    if spend.cost:
        epsilon = rounded_up(spend.epsilon)
        text = f"The job spent epsilon {epsilon:.3g}."
        snapshot.log("budget", text, request_id, epsilon=epsilon, cost=spend.cost)
