"""Several members in one process, each on its own thread, with real keys and masks."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hushmine import compute, limits
from hushmine.errors import InputError
from hushmine.feedback import SILENT, Feedback
from hushmine.net.handshake import Seating, open_channels
from hushmine.net.link import Closed, MemoryLink, memory_links
from hushmine.secure.joint import SecureJoint, too_few_members
from hushmine.secure.protocols import SumProtocol

R = TypeVar("R")


def check_size(size: int) -> None:
    if size < limits.MIN_MEMBERS:
        raise too_few_members(size)
    if size > limits.MAX_MEMBERS:
        raise InputError(f"A job takes at most {limits.MAX_MEMBERS} members, not {size}.")


def rehearse(
    programs: Sequence[Callable[[SecureJoint], R]],
    protocol: SumProtocol,
    *,
    feedbacks: Sequence[Feedback] | None = None,
    links: Sequence[MemoryLink] | None = None,
) -> list[R]:
    """Run one program for each member. The first is the requester, and runs on this thread."""
    size = len(programs)
    check_size(size)
    names = [f"member {seat + 1}" for seat in range(size)]
    keys = [Ed25519PrivateKey.generate() for _ in names]
    identities = [key.public_key() for key in keys]
    ends = links or memory_links(size)
    results: dict[int, R] = {}
    failures: dict[int, BaseException] = {}
    abandoned = Event()

    def take_part(seat: int) -> None:
        if seat:
            compute.abandoned.set(abandoned)
        try:
            seating = Seating(seat, names, identities, keys[seat])
            channels = open_channels(ends[seat], seating, context=b"rehearsal")
            feedback = feedbacks[seat] if feedbacks else SILENT
            results[seat] = programs[seat](SecureJoint(channels, protocol, feedback=feedback))
        except BaseException as failure:  # noqa: BLE001 - raised again on the caller's thread
            failures[seat] = failure
        finally:
            ends[seat].close()

    threads = ThreadPoolExecutor(size - 1, thread_name_prefix="hushmine-member")
    for seat in range(1, size):
        threads.submit(take_part, seat)
    take_part(0)
    interrupted = isinstance(failures.get(0), KeyboardInterrupt)
    if interrupted:
        abandoned.set()
    threads.shutdown(wait=not interrupted)
    if interrupted:
        raise failures[0]
    if failures:
        # One person owns all the sources here, so give the cause, not word that a member stopped.
        raise min(failures.items(), key=lambda item: (isinstance(item[1], Closed), item[0]))[1]
    return [results[seat] for seat in range(size)]
