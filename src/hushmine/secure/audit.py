"""Who would have to collude? The smallest coalition that can solve for another member's input.

Each message is a linear equation in the inputs, random numbers and masks. The equations are solved
over the rationals, while jobs compute modulo 2^w: see `Attack.multiple` for what that changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations

from hushmine import limits
from hushmine.secure.audit_span import Row, Span, has_unknowns
from hushmine.secure.audit_trace import Fact, Form, Trace, trace
from hushmine.secure.protocols import SumProtocol
from hushmine.settings import require_between

Coalition = tuple[int, ...]


@dataclass(frozen=True)
class Attack:
    """`multiple` times the victim's input is the sum of `terms`, all known to the coalition."""

    coalition: Coalition
    victim: int
    multiple: int
    """Modulo 2^w an odd multiple can be divided out. Each factor of 2 loses one top bit."""
    terms: dict[Fact, int]

    @property
    def bits_lost(self) -> int:
        return (self.multiple & -self.multiple).bit_length() - 1


@dataclass(frozen=True)
class Audit:
    protocol: SumProtocol
    members: int
    masked: bool
    messages: int
    attack: Attack


def audit(protocol: SumProtocol, members: int, *, as_published: bool = False) -> Audit:
    """`as_published` takes the pairwise masks off a bus protocol. `pairwise` is its masks."""
    require_between("members", members, limits.MIN_MEMBERS, limits.MAX_MEMBERS)
    require_between("segments", protocol.segments, 1, limits.MAX_SEGMENTS)
    masked = protocol.name == "pairwise" or not as_published
    run = trace(protocol.total if masked else protocol.pass_around, members)
    return Audit(protocol, members, masked, len(run.messages), smallest_attack(run))


def smallest_attack(run: Trace) -> Attack:
    """An attack by a smallest coalition, on the first seat that one of that size can reach."""
    equations = _Equations(run)
    exposed = cache(partial(_exposed, equations))
    seats = range(run.size)
    # A coalition loses nothing by growing. So if none that leaves two members out succeeds, no
    # smaller one does, and the search takes n^2 trials in place of 2^n.
    breakable = any(map(exposed, combinations(seats, run.size - 2)))
    return next(
        _explain(equations, coalition, victim)
        for size in (range(1, run.size - 1) if breakable else [run.size - 1])
        for victim in seats
        for coalition in combinations([seat for seat in seats if seat != victim], size)
        if victim in exposed(coalition)
    )


class _Equations:
    """A trace as rows, with a column for each secret. Seat `s` has its input in column `s`."""

    def __init__(self, run: Trace) -> None:
        self.run = run
        self._columns = {secret: column for column, secret in enumerate(run.secrets)}
        self.secrets_of: list[list[int]] = [[] for _ in range(run.size)]
        for secret, column in self._columns.items():
            self.secrets_of[secret.seats[0]].append(column)
        self.sent_by: list[list[tuple[int, Row]]] = [[] for _ in range(run.size)]
        for message, form in run.messages.items():
            sender, receiver = message.seats
            self.sent_by[sender].append((receiver, self.row(form)))

    def row(self, form: Form) -> Row:
        return {self._columns[secret]: times for secret, times in form.terms.items()}


def _exposed(equations: _Equations, coalition: Coalition) -> list[int]:
    """The other seats whose input the coalition can solve for.

    What it sends follows from what it draws and receives, so only the others' messages count, and
    only the secrets that the others keep among themselves are unknowns.
    """
    others = set(range(equations.run.size)).difference(coalition)
    unknowns = {
        column
        for seat in others
        for column in equations.secrets_of[seat]
        if others.issuperset(equations.run.secrets[column].seats)
    }
    span = Span()
    for seat in others:
        for receiver, row in equations.sent_by[seat]:
            if receiver not in others:
                span.add({column: row[column] for column in row.keys() & unknowns})
    return [seat for seat in others if not span.reduce({seat: 1})]


def _explain(equations: _Equations, coalition: Coalition, victim: int) -> Attack:
    """Solve again with every row labelled, taking no more facts than it needs."""
    facts: list[Fact] = []
    span = Span()
    target = {victim: 1, -1: 1}
    for fact, form in _known(equations.run, coalition):
        span.add(equations.row(form) | {-2 - len(facts): 1})
        facts.append(fact)
        target = span.reduce(target)
        if not has_unknowns(target):
            break
    multiple = target.pop(-1)
    terms = {facts[-2 - label]: -target[label] for label in sorted(target, reverse=True)}
    return Attack(coalition, victim, multiple, terms)


def _known(run: Trace, coalition: Coalition) -> Iterator[tuple[Fact, Form]]:
    """All that the coalition knows, with the facts that make the plainest account first."""
    inside = set(coalition)
    held = [(fact, Form({fact: 1})) for fact in run.secrets if inside.intersection(fact.seats)]
    yield Fact("total"), run.total
    yield from held[: len(coalition)]
    for message, form in run.messages.items():
        if len(inside.intersection(message.seats)) == 1:
            yield message, form
    yield from held[len(coalition) :]
