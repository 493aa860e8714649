"""A member online. One thread applies what the relay brings, and posts the outbox."""

import contextlib
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from typing import Self, TypeVar

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, local_failure
from hushmine.group import inbox, letters, recaps, transitions
from hushmine.group.membership import roster_changes
from hushmine.group.relay_login import ANSWER_SECONDS, greeting, relay_url
from hushmine.group.storage.state import Outgoing
from hushmine.group.storage.store import Snapshot, Store, now
from hushmine.net import wire
from hushmine.net.connection import Connection, Event, refused
from hushmine.net.relay_link import RelayLink

T = TypeVar("T")

# Letters and the relay's news are acted on at once. This is for expiry, and for retries.
_REVIEW_SECONDS = 1.0
_MAX_BATCH = 64


def _gone_offline() -> LostError:
    return LostError("This member has gone offline.", public="it has gone offline")


class RelayClient:
    def __init__(self, store: Store, *, on_change: Callable[[], None] | None = None) -> None:
        """With `on_change`, which is called after each review, the member counts as serving."""
        self.store = store
        self.snapshot = store.read()
        """As of the latest review. Not to be changed."""
        self.serving: frozenset[int] = frozenset()
        """The numbers of the members whose `serve` is online."""
        self.on_trouble: Callable[[], None] = lambda: None
        self.online = False
        """Connected, with every waiting letter read."""
        self.trouble: HushmineError | None = None
        """What is being retried."""
        self.fatal: HushmineError | None = None
        self._on_change = on_change
        self._connection = Connection(relay_url(self.snapshot.membership.relay), self._greet)
        self._links: dict[str, RelayLink] = {}
        self._calls: dict[int, wire.Call] = {}
        self._answers: dict[int, wire.Done | wire.Refusal] = {}
        self._posted: set[int] = set()
        self._recaps = recaps.Schedule()
        self._closing = False
        self._pokes = self._pokes_served = 0
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="hushmine-client", daemon=True)

    def __enter__(self) -> Self:
        self._connection.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self.interrupt(_gone_offline())
        self._connection.events.put(None)
        self._thread.join(ANSWER_SECONDS)
        self._connection.__exit__()

    @property
    def challenge(self) -> wire.Challenge | None:
        """What the relay last said about itself."""
        return self._connection.challenge

    @property
    def relay_knows_withdrawal(self) -> bool:
        return self.challenge is not None and self.challenge.revision >= 2

    def poke(self) -> None:
        """The state was changed by this process: review it now."""
        with self._changed:
            self._pokes += 1
        self._connection.events.put(None)

    def wait_for(self, outcome: Callable[[], T | None], timeout: float) -> T | None:
        """The first true `outcome` after a review that has seen this process's changes."""
        deadline, pokes = time.monotonic() + timeout, self._pokes
        with self._changed:
            while True:
                if self.fatal:
                    raise self.fatal
                if self._pokes_served >= pokes and (found := outcome()):
                    return found
                if (left := deadline - time.monotonic()) <= 0:
                    return None
                self._changed.wait(min(left, _REVIEW_SECONDS / 4))

    def sync(self, patience: float = 0.0, *, timeout: float = ANSWER_SECONDS) -> None:
        """Wait until all letters are read and posted. Trouble is borne for `patience` seconds."""
        give_up = time.monotonic() + patience

        def settled() -> bool:
            hopeless = not isinstance(self.trouble, LostError) or time.monotonic() >= give_up
            if self.trouble and (hopeless or isinstance(self.trouble, ProtocolError)):
                raise self.trouble
            return self.online and not self.snapshot.state.outbox

        self.poke()
        if not self.wait_for(settled, patience or timeout):
            raise self.trouble or self._no_answer()

    def catch_up(self) -> None:
        """As `sync`, and for a client that has been open for a while: nothing is on its way."""
        self.call(lambda ticket: wire.Post(ticket, {}, standing=False))
        self.sync()

    def call(self, make: Callable[[int], wire.Call]) -> wire.Done:
        """Have the relay do something. `make` is given the call's ticket."""
        ticket = secrets.randbits(62)
        self._calls[ticket] = make(ticket)
        try:
            self._connection.send(self._calls[ticket])
            answer = self.wait_for(lambda: self._answers.pop(ticket, None), ANSWER_SECONDS)
        finally:
            del self._calls[ticket]
        if answer is None:
            raise self.trouble or self._no_answer()
        if isinstance(answer, wire.Refusal):
            raise refused(answer)
        return answer

    def post_unrecorded(self, letter: letters.Letter) -> None:
        """For when the state cannot be written, as on a full disk. It is tried once."""
        self._post(0, Outgoing(letter, [one.number for one in self.snapshot.others]))

    @contextlib.contextmanager
    def carrying(self, link: RelayLink) -> Iterator[None]:
        """Carry a job's packets, and fail its link as soon as the job has ended elsewhere."""
        self._links[link.job.hex()] = link
        self._connection.attach(link)
        try:
            if self.fatal or self._closing:
                raise self.fatal or _gone_offline()
            yield
        finally:
            self._connection.detach(link)
            del self._links[link.job.hex()]

    def interrupt(self, error: HushmineError) -> None:
        for link in list(self._links.values()):
            link.fail(error)

    def _greet(self, nonce: bytes) -> wire.Hello:
        key, roster = self.store.identity.signing_key, self.snapshot.roster
        return greeting(key, roster.group_id, roster.entries, serving=bool(self._on_change))(nonce)

    def _no_answer(self) -> LostError:
        url = self._connection.url
        return LostError(f"The relay at {url} does not answer.", public="it cannot reach the relay")

    def _work(self) -> None:
        events: list[Event] = []
        while not self._closing and not self.fatal:
            if events:  # They could not be entered; try again.
                time.sleep(_REVIEW_SECONDS)
            with contextlib.suppress(queue.Empty):
                while len(events) < _MAX_BATCH:
                    events.append(self._connection.events.get(not events, _REVIEW_SECONDS))
            pokes = self._pokes
            try:
                self._review(events)
                events = []
                if self._on_change:
                    self._on_change()
            except (OSError, InputError) as error:  # Of this machine's own files.
                self.trouble = local_failure(error)
                self.on_trouble()
            except Exception as error:  # noqa: BLE001 - raised again on the threads that wait
                self.fatal = local_failure(error)
                self.interrupt(self.fatal)
            with self._changed:
                self._pokes_served = pokes
                self._changed.notify_all()
        if self.fatal:
            self._connection.__exit__()

    def _review(self, events: list[Event]) -> None:
        collected: list[int] = []
        with self.store.change() as snapshot:
            for event in events:
                self._enter(snapshot, event, collected)
            # A letter that is still waiting may show that this folder was restored.
            has_read_all = self.online or any(isinstance(one, wire.Presence) for one in events)
            transitions.review(snapshot, may_approve=has_read_all)
        self.snapshot = snapshot
        snapshot.me  # noqa: B018 - raises for a former member, now that its departure is on record
        if self.online:
            self.trouble = None
        for event in events:
            self._note(event)
        if collected:
            self._connection.send(wire.Collected(collected))
        if (url := relay_url(snapshot.membership.relay)) != self._connection.url:
            self._connection.move(url)
        for job_id, link in list(self._links.items()):
            if (tracked := snapshot.state.requests.get(job_id)) and tracked.stage == "ended":
                link.fail(transitions.error_of(tracked))
        self._posted &= snapshot.state.outbox.keys()
        for ticket, outgoing in snapshot.state.outbox.items():
            if self.online and not self.trouble and ticket not in self._posted:
                self._posted.add(ticket)
                self._post(ticket, outgoing)
        if self.online and self._recaps.is_due(snapshot):
            offer = snapshot.state.offers[snapshot.me.key]
            self._post(0, Outgoing(offer, [one.number for one in snapshot.roster.members]))

    def _enter(self, snapshot: Snapshot, event: Event, collected: list[int]) -> None:
        if isinstance(event, wire.Welcome | wire.RosterNews):
            roster_changes.adopt(snapshot, event.roster)
            if isinstance(event, wire.Welcome):
                self._recaps = recaps.Schedule()
        elif isinstance(event, wire.Done):
            snapshot.state.outbox.pop(event.ticket, None)
        elif isinstance(event, wire.Presence) and snapshot.is_member:
            self._recaps.note_all_read(snapshot)
        elif isinstance(event, wire.Delivery) and snapshot.is_member:
            sender, letter = inbox.read(snapshot, event.letter) or (None, None)
            if not isinstance(letter, letters.Offer):
                collected.append(event.serial)
            elif sender is snapshot.me:
                self._recaps.may_be_lost = False

    def _note(self, event: Event) -> None:
        if isinstance(event, LostError):
            self.online, self.serving, self.trouble = False, frozenset(), event
        elif isinstance(event, wire.Welcome):
            self._posted.clear()
            for call in list(self._calls.values()):
                self._connection.send(call)
            withdrawn = [key for key, end in self.snapshot.state.withdrawn.items() if end > now()]
            if withdrawn and self.relay_knows_withdrawal:  # A restore may have brought them back.
                self._connection.send(wire.Withdraw(0, withdrawn[-limits.MAX_INVITATIONS :]))
        elif isinstance(event, wire.Presence):
            self.online, self.serving, self.trouble = True, event.serving, None
        elif isinstance(event, wire.Done | wire.Refusal) and event.ticket in self._calls:
            self._answers[event.ticket] = event
        elif isinstance(event, wire.Refusal):
            self.trouble = refused(event)
            self._posted.discard(event.ticket or 0)
            if event.ticket is None:
                raise self.trouble

    def _post(self, ticket: int, outgoing: Outgoing) -> None:
        roster, letter = self.snapshot.roster, outgoing.letter
        if isinstance(letter, letters.Offer):
            letter = recaps.with_recap(self.snapshot, letter)
        sealed = {
            one.number: letters.seal(letter, self.store.identity, roster, one)
            for one in roster.members
            if one.number in outgoing.readers
        }
        self._connection.send(wire.Post(ticket, sealed, isinstance(letter, letters.Offer)))
