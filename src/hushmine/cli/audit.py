"""`hushmine audit`: who would have to collude to break a sum."""

from collections.abc import Iterator, Sequence

import click
import msgspec

from hushmine import limits
from hushmine.cli.terminal import note, say
from hushmine.secure import audit as collusion
from hushmine.secure.audit_trace import Fact
from hushmine.secure.protocols import DEFAULT_SEGMENTS, PROTOCOLS, ProtocolName, SumProtocol
from hushmine.text import counted


@click.command()
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    default=SumProtocol.name,
    show_default=True,
    help="The secure sum to examine.",
)
@click.option(
    "--members",
    type=int,
    required=True,
    metavar="N",
    help=f"The size of the group, from {limits.MIN_MEMBERS} to {limits.MAX_MEMBERS}.",
)
@click.option(
    "--segments",
    type=int,
    metavar="N",
    help=f"Segments for each value under extended-rk.  [default: {DEFAULT_SEGMENTS}]",
)
@click.option(
    "--as-published",
    is_flag=True,
    help="Examine rk or extended-rk without the pairwise masks that every job adds.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def audit(
    protocol: ProtocolName, members: int, segments: int | None, as_published: bool, as_json: bool
) -> None:
    """Compute the smallest coalition that can solve for another member's input.

    Runs one sum on symbols, with the protocol code that jobs use. It reads no data.
    """
    chosen = SumProtocol(protocol, DEFAULT_SEGMENTS if segments is None else segments)
    found = collusion.audit(chosen, members, as_published=as_published)
    if segments is not None and protocol != "extended-rk":
        note(f"--segments changes nothing for {protocol}: only extended-rk has that choice.")
    if as_published and found.masked:
        note("--as-published changes nothing for pairwise: its masks are the protocol itself.")
    if as_json:
        click.echo(msgspec.json.encode(_document(found)))
    else:
        for line in _account(found):
            say(line)


def _document(found: collusion.Audit) -> dict[str, object]:
    """Members count from 1, as in the readable form: 2 is P2."""
    attack = found.attack
    return {
        "protocol": found.protocol.name,
        "members": found.members,
        "segments": _segments(found),
        "masked": found.masked,
        "smallest_coalition": len(attack.coalition),
        "example": {
            "coalition": [seat + 1 for seat in attack.coalition],
            "victim": attack.victim + 1,
            "multiple": attack.multiple,
            "terms": [
                {
                    "coefficient": times,
                    "kind": fact.kind,
                    "members": [seat + 1 for seat in fact.seats],
                    "number": fact.number + 1,
                }
                for fact, times in attack.terms.items()
            ],
        },
        "messages": found.messages,
    }


def _segments(found: collusion.Audit) -> int | None:
    by_protocol = {"rk": found.members - 1, "extended-rk": found.protocol.segments}
    return by_protocol.get(found.protocol.name)


def _account(found: collusion.Audit) -> Iterator[str]:
    attack, segments = found.attack, _segments(found)
    size, victim = len(attack.coalition), _names([attack.victim])
    form = "with pairwise masks, as jobs run it" if found.masked else "as published, without masks"
    variant = f", {counted(segments, 'segment')}, {form}" if segments else ""
    yield f"Protocol:            {found.protocol.name}{variant}"
    yield f"Members:             {found.members}"
    yield f"Messages in one sum: {found.messages:,}"
    yield f"Smallest coalition:  {size}"
    yield ""
    together = "together" if size > 1 else "alone"
    yield f"{_names(attack.coalition)} {together} can solve for the input of {victim}:"
    yield ""
    yield f"  {_times(attack.multiple)}the input of {victim} ="
    for fact, times in attack.terms.items():
        yield f"    {'+' if times > 0 else '-'} {_times(abs(times))}{_describe(fact)}"
    yield ""
    if attack.multiple > 1:
        lost = attack.bits_lost
        yield (
            f"Sums are taken modulo 2^w, so dividing by {attack.multiple} gives "
            + (f"all but the top {counted(lost, 'bit')} of the input." if lost else "the input.")
        )
    if size == found.members - 1:
        yield "It takes all the other members. No protocol does better: the total tells them."
    if not found.masked:
        yield "No job runs this form. Leave out --as-published to audit the one that jobs run."


def _describe(fact: Fact) -> str:
    number = fact.number + 1
    match fact.kind:
        case "input":
            return f"the input of {_names(fact.seats)}"
        case "total":
            return "the total"
        case "message":
            return f"message {number} from {_names(fact.seats[:1])} to {_names(fact.seats[1:])}"
        case "random":
            return f"random number {number} of {_names(fact.seats)}"
        case "mask":
            return f"mask {number} of {_names(fact.seats)}"


def _times(factor: int) -> str:
    return f"{factor} x " if factor != 1 else ""


def _names(seats: Sequence[int]) -> str:
    *rest, last = (f"P{seat + 1}" for seat in seats)
    return f"{', '.join(rest)} and {last}" if rest else last
