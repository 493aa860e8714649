"""One look at all that can keep a member from running jobs."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from urllib.parse import urlsplit

from hushmine import limits
from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group import offers, releases, source_checks
from hushmine.group.client import RelayClient
from hushmine.group.relay_login import relay_url
from hushmine.group.storage.store import Snapshot, Store
from hushmine.group.transitions import CLOCK_SLACK_SECONDS
from hushmine.net import wire
from hushmine.net.diagnosis import LOOPBACK, proxy_for


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    exit_status: int = 0
    """0 if this keeps no job from running."""


def examine(store: Store) -> list[Finding]:
    source_checks.check(store, "all")
    with RelayClient(store) as client:
        try:
            client.sync()
            failure = None
        except HushmineError as error:
            failure = error
    snapshot = store.read()
    if not snapshot.is_member:
        absence = snapshot.roster.why_absent(store.identity.key)
        return [Finding("roster", f"Refused, because {absence}.", RefusedError.exit_status)]
    return [
        *_route(relay_url(snapshot.membership.relay), failure, client.challenge),
        _clock(client.challenge),
        _releases(snapshot, client.challenge),
        _roster(snapshot, client.serving),
        _ledger(store),
        *_sources(snapshot),
    ]


def _route(
    url: str, failure: HushmineError | None, challenge: wire.Challenge | None
) -> Iterator[Finding]:
    if failure:
        yield Finding("relay", str(failure), failure.exit_status)
    else:
        yield Finding("relay", f"{url} answers, and serves this member.")
    proxy = proxy_for(url)
    yield Finding("proxy", f"Connections go through {proxy}." if proxy else "None is set.")
    if url.startswith("wss:"):
        yield Finding("TLS", "The certificate is valid." if challenge else "See the relay's line.")
    elif urlsplit(url).hostname in LOOPBACK:
        yield Finding("TLS", "None, and the relay is on this machine.")
    else:
        yield Finding("TLS", "None. Jobs are sealed, but the network sees the members' names.")


def _clock(challenge: wire.Challenge | None) -> Finding:
    if challenge is None or challenge.time is None:
        return Finding("clock", "Not checked: the relay has not told its time.")
    gap = abs(time.time() - challenge.time)
    # Two members may each be off by this much, in opposite directions.
    if gap <= CLOCK_SLACK_SECONDS / 2:
        return Finding("clock", f"Within {gap + 1:.0f} s of the relay's.")
    text = f"{gap / 60:,.0f} minutes from the relay's. Set whichever is wrong."
    return Finding("clock", text, InputError.exit_status)


def _releases(snapshot: Snapshot, challenge: wire.Challenge | None) -> Finding:
    if error := releases.among_members(snapshot):
        return Finding("versions", f"No job can run: {error.public}.", error.exit_status)
    text = f"This is hushmine {version('hushmine')}. No member is known to differ."
    if challenge and challenge.revision < wire.REVISION:
        text += " The relay is older: jobs run, but `invitations` and `uninvite` do not."
    return Finding("versions", text)


def _roster(snapshot: Snapshot, serving: frozenset[int]) -> Finding:
    if not snapshot.is_confirmed:
        text = "This member has not confirmed it. Check it with `hushmine trust`."
        return Finding("roster", text, RefusedError.exit_status)
    others = snapshot.others
    remarks = {
        "Yet to confirm it": [one for one in others if not offers.has_confirmed(snapshot, one.key)],
        "Not online": [one for one in others if one.number not in serving],
    }
    sentences = [f"{', '.join(snapshot.roster.names)}; confirmed here."]
    if len(snapshot.roster.members) < limits.MIN_MEMBERS:
        sentences.append("A job needs three or more members.")
    for remark, members in remarks.items():
        if members:
            sentences.append(f"{remark}: {', '.join(one.name for one in members)}.")
    return Finding("roster", " ".join(sentences))


def _ledger(store: Store) -> Finding:
    try:
        return Finding("ledger", f"The chain is whole, over {len(store.read_ledger()):,} lines.")
    except RefusedError as error:
        return Finding("ledger", str(error), error.exit_status)


def _sources(snapshot: Snapshot) -> Iterator[Finding]:
    for key, share in sorted(snapshot.state.shares.items()):
        subject, check = f"data set {share.name}", snapshot.state.source_check(key)
        if check and check.trouble:
            kind = RefusedError if check.trouble == "changed" else InputError
            yield Finding(subject, check.message, kind.exit_status)
        elif share.rule and share.rule.suspended:
            text = f"Its standing approval is suspended, because {share.rule.suspended}."
            yield Finding(subject, f"{share.label} is as it was shared. {text}")
        else:
            yield Finding(subject, f"{share.label} is as it was shared.")
