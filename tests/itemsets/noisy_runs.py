"""Noisy jobs under seeded noise, and how near they come to the exact answer."""

import hashlib
from functools import partial

import numpy as np

from hushmine.data import Baskets
from hushmine.feedback import Feedback
from hushmine.jobs import run as running
from hushmine.privacy.accounting import Accountant
from hushmine.secure.rehearsal import rehearse
from hushmine.secure.streams import Stream
from tests.itemsets.baskets import baskets_of, job_of


def stream(*seed):
    return Stream(hashlib.sha256(repr(seed).encode()).digest())


def dealt(rows, members=3):
    return [baskets_of(rows[seat::members]) for seat in range(members)]


def noisy(members, support, seed=0, transcript=None, **asked):
    """What each member finds, as in a group."""
    job = job_of(support, **{"min_cell": 5, "exact": False, **asked})

    def take_part(seat, joint):
        own = members[seat] if isinstance(members[seat], Baskets) else baskets_of(members[seat])
        part = running._take_part(
            job, own, bytes(32), Accountant(job.cap), stream(seed, seat), joint
        )
        return part.outcome.found

    first = Feedback() if transcript is None else Feedback(transcript=transcript.append)
    feedbacks = [first, *[Feedback()] * (len(members) - 1)]
    programs = [partial(take_part, seat) for seat in range(len(members))]
    return rehearse(programs, job.sum_protocol, feedbacks=feedbacks)


def estimates(found):
    """{itemset: (count, margin)}"""
    lattice, estimated = found.lattice, {}
    names = [frozenset()]
    for node in range(1, len(lattice) + 1):
        names.append(names[lattice.parent[node]] | {found.keys[lattice.item[node]]})
        estimated[names[node]] = int(lattice.count[node]), int(found.margins[node])
    return estimated


def f_score(found, exact):
    return 2 * len(set(found) & set(exact)) / (len(found) + len(exact))


def survey(count, questions=8, seed=0):
    """Dense baskets: an answer to each question, mostly that of the respondent's type."""
    random, types = np.random.default_rng(seed), np.random.default_rng(0).integers(3, size=(3, 99))
    typical = types[random.integers(3, size=count), :questions]
    answers = np.where(
        random.random(typical.shape) < 0.7, typical, random.integers(3, size=typical.shape)
    )
    return [[f"q{question}={answer}" for question, answer in enumerate(row)] for row in answers]
