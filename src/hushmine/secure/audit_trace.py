"""One sum, run by the protocol code itself on symbols in place of numbers."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Literal, NamedTuple

from hushmine.secure.party import Party


class Fact(NamedTuple):
    """The name of a value in one sum. Seats and numbers count from 0."""

    kind: Literal["input", "total", "message", "random", "mask"]
    seats: tuple[int, ...] = ()
    """Who knows it. A message's sender comes first. Everyone knows the total."""
    number: int = 0
    """Its place among the facts of the same kind and seats."""


@dataclass(frozen=True)
class Form:
    """A sum of inputs, random numbers and masks, with whole coefficients, none of them zero."""

    terms: dict[Fact, int]

    def __add__(self, other: "Form") -> "Form":
        terms = dict(self.terms)
        for secret, coefficient in other.terms.items():
            if combined := terms.pop(secret, 0) + coefficient:
                terms[secret] = combined
        return Form(terms)

    def __sub__(self, other: "Form") -> "Form":
        return self + other * -1

    def __mul__(self, factor: int) -> "Form":
        return Form({secret: factor * times for secret, times in self.terms.items() if factor})


@dataclass(frozen=True)
class Trace:
    size: int
    secrets: list[Fact]
    """The inputs, by seat, and then every random number and mask."""
    messages: dict[Fact, Form]
    """By sender, and in the order in which each sent them."""
    total: Form


Run = Callable[[Party[Form], Form], Form]


class _SymbolicParty:
    def __init__(self, seat: int, mail: list[list[SimpleQueue[Form | None]]]) -> None:
        self.seat = seat
        self.size = len(mail)
        self.drawn: list[Fact] = []
        self.sent: dict[Fact, Form] = {}
        self._mail = mail
        self._uses: Counter[Fact] = Counter()

    def random(self) -> Form:
        return self._draw(self._next(Fact("random", (self.seat,))))

    def shared_random(self, peer: int) -> Form:
        return self._draw(self._next(Fact("mask", tuple(sorted((self.seat, peer))))))

    def send(self, peer: int, value: Form) -> None:
        self.sent[self._next(Fact("message", (self.seat, peer)))] = value
        self._mail[self.seat][peer].put(value)

    def receive(self, peer: int) -> Form:
        value = self._mail[peer][self.seat].get()
        if value is None:
            raise RuntimeError(f"seat {self.seat} waits for a message that seat {peer} never sends")
        return value

    def take_part(self, run: Run) -> Form:
        try:
            return run(self, Form({Fact("input", (self.seat,)): 1}))
        finally:
            for queue in self._mail[self.seat]:
                queue.put(None)

    def _next(self, fact: Fact) -> Fact:
        self._uses[fact] += 1
        return fact._replace(number=self._uses[fact] - 1)

    def _draw(self, secret: Fact) -> Form:
        self.drawn.append(secret)
        return Form({secret: 1})


def trace(run: Run, size: int) -> Trace:
    """What `size` members draw and send when each calls `run` with its own input."""
    mail = [[SimpleQueue[Form | None]() for _ in range(size)] for _ in range(size)]
    parties = [_SymbolicParty(seat, mail) for seat in range(size)]
    with ThreadPoolExecutor(size) as threads:
        totals = list(threads.map(lambda party: party.take_part(run), parties))
    inputs = [Fact("input", (seat,)) for seat in range(size)]
    drawn = dict.fromkeys(secret for party in parties for secret in party.drawn)
    messages = {name: form for party in parties for name, form in party.sent.items()}
    return Trace(size, [*inputs, *drawn], messages, totals[0])
