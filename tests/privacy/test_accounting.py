"""The accountant, against dp-accounting and the figures that the manual gives."""

import math

import dp_accounting
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.errors import ProtocolError, RefusedError
from hushmine.privacy.accounting import DELTA, NAME_DELTA, Accountant, Spend, cost_of, epsilon_of
from hushmine.privacy.protection import Protection, if_all_others_collude, meaning


@pytest.mark.parametrize("deviations", [[1.0], [4.2, 4.2], [30, 2, 9, 9, 0.7], [12] * 40])
def test_added_costs_give_the_epsilon_of_a_numerical_composition(deviations):
    oracle = dp_accounting.pld.PLDAccountant(value_discretization_interval=1e-3)
    for deviation in set(deviations):
        oracle.compose(dp_accounting.GaussianDpEvent(deviation), deviations.count(deviation))
    ours = epsilon_of(sum(deviation**-2 for deviation in deviations))
    assert ours == pytest.approx(oracle.get_epsilon(DELTA), rel=2e-3)


@given(st.floats(0.01, 20))
def test_a_cap_is_just_within_its_epsilon(epsilon):
    deviation = dp_accounting.get_sigma_gaussian(epsilon, DELTA - 3 * NAME_DELTA)
    assert deviation**-2 * (1 - 1e-6) < cost_of(epsilon) < deviation**-2
    assert epsilon * (1 - 1e-6) < Spend.of(epsilon).epsilon <= epsilon


@pytest.mark.parametrize(
    ("epsilon", "mu", "right"),
    [(1, 0.2367, "55%"), (2, 0.4483, "59%"), (4, 0.8379, "66%"), (8, 1.5315, "78%")],
)
def test_what_an_epsilon_means(epsilon, mu, right):
    assert math.sqrt(cost_of(epsilon, 0)) == pytest.approx(mu, abs=1e-4)
    assert f"at most {right}" in meaning(epsilon)


@pytest.mark.parametrize(("jobs", "each", "total"), [(2, 1, 1.45), (10, 1, 3.52), (4, 8, 18.65)])
def test_totals_over_jobs(jobs, each, total):
    assert epsilon_of(jobs * cost_of(each)) == pytest.approx(total, abs=0.01)


def test_all_the_others_together_face_one_members_noise():
    assert if_all_others_collude(8, members=3) == pytest.approx(12.1, abs=0.05)


def test_tests_of_names_use_up_delta():
    assert (
        epsilon_of(1) < epsilon_of(1, name_tests=500) < epsilon_of(1, name_tests=1000) == math.inf
    )


@given(st.lists(st.floats(allow_nan=True, allow_infinity=True) | st.floats(0, 1), max_size=20))
def test_no_series_of_charges_passes_the_cap_or_what_was_reserved(costs):
    reserved = [Spend()]
    accountant = Accountant(8, reserved.append)
    for cost in costs:
        before = accountant.spent
        try:
            accountant.charge(Spend(cost))
        except ProtocolError:
            assert accountant.spent == before
        assert before <= accountant.spent <= reserved[-1].cost
    assert accountant.spend.epsilon <= 8


def test_choosing_an_epsilon_only_ever_lowers_the_cap():
    reserved = []
    accountant = Accountant(4, reserved.append)
    accountant.charge(Spend(0.001))
    for epsilon, cap in ((20, 4), (1, 1), (3, 1)):
        accountant.settle(epsilon)
        assert accountant.cap == cost_of(cap)
    assert [round(spend.epsilon, 1) for spend in reserved] == [0.1, 4.0]
    accountant.charge(Spend(accountant.left))
    assert Protection.noisy(accountant.spend, 4) == Protection("noisy", 1, 4, 1e-6)


def test_a_refused_reservation_charges_nothing():
    def refuse(_):
        raise RefusedError("no room")

    accountant = Accountant(8, refuse)
    with pytest.raises(RefusedError):
        accountant.charge(Spend(0.1))
    assert accountant.spent == 0
