from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from limen.models.state_trace import Constraint, StateTrace, restrict
from limen.models.state_trace_orderings import ordering_probabilities, orderings, probit_approximation

cells = st.integers(0, 200).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def trace(first, second, n):
    k = np.array([[first], [second]])
    return StateTrace.from_counts("abcdefgh"[: len(first)], k, np.full(k.shape, n))


@pytest.mark.parametrize("posterior", ["beta", "probit"])
def test_all_orderings_of_the_first_participant(shared, posterior):
    counts = pd.read_csv(shared / "blink/data/colour_marked_exp1_counts.csv").query(
        "participant == 1 and lag < 8"
    )
    expected = pd.read_csv(shared / "blink/reference/state_trace_orderings_participant1.csv", index_col=0)
    expected = expected.loc[["<".join(map(str, row)) for row in counts.lag.to_numpy()[orderings(5)]]]
    for measure, k in {"accuracy": counts.n_t2_correct, "visibility": counts.n_high_visibility}.items():
        ours = ordering_probabilities(k, counts.n_trials, posterior)
        np.testing.assert_allclose(ours, expected[f"{measure}_{posterior}"], rtol=1e-5)


def test_exact_fractions():
    assert ordering_probabilities([0, 1], [1, 1])[0] == pytest.approx(5 / 6, rel=1e-5)
    assert ordering_probabilities([1, 2, 3], [4, 4, 4])[0] == pytest.approx(997 / 2002, rel=1e-5)
    assert probit_approximation(11, 19) == pytest.approx((0.18001237, 0.27511192))


@pytest.mark.parametrize("n", [10, 160, 400])
def test_an_ordering_that_the_data_all_but_exclude_keeps_its_relative_accuracy(n):
    assert ordering_probabilities([n, 0], [n, n])[0] * comb(2 * n + 2, n + 1) == pytest.approx(1, rel=5e-3)


@given(cells, cells)
def test_two_normals_have_a_closed_form(first, second):
    k, n = np.array([first, second]).T
    mean, sd = probit_approximation(k, n)
    z = (mean[1] - mean[0]) / np.hypot(*sd)
    np.testing.assert_allclose(ordering_probabilities(k, n, "probit"), ndtr([z, -z]), rtol=2e-3)


@given(st.lists(cells, min_size=3, max_size=6))
def test_an_extra_condition_leaves_the_order_of_two_others_alone(counts):
    k, n = np.array(counts).T
    rank = np.argsort(orderings(len(k)))
    marginal = ordering_probabilities(k, n)[rank[:, 0] < rank[:, 1]].sum()
    assert marginal == pytest.approx(ordering_probabilities(k[:2], n[:2])[0], rel=5e-3)


def test_no_data_give_no_evidence():
    factors = trace([0] * 4, [0] * 4, 0).factors([Constraint(0, "a", "b"), Constraint(1, "c", "d")])
    np.testing.assert_allclose([factors.validity, factors.monotonicity], 0, atol=1e-4)


def test_decisive_data_give_finite_factors_on_the_right_side():
    rising = [0, 200, 400]
    assert trace(rising, rising, 400).factors().monotonicity > 50
    assert trace(rising, [0, 400, 200], 400).factors().monotonicity < -50
    assert trace(rising, rising, 400).factors([Constraint(0, "a", "b")]).validity > 50


def test_evidence_beyond_double_precision_is_refused():
    with pytest.raises(ValueError, match="too small"):
        trace([0, 5000], [0, 5000], 5000).factors([Constraint(0, "b", "a")])


def test_factors_that_the_constraints_decide_are_undefined():
    analysis = trace([1, 5], [2, 6], 10)
    assert analysis.factors().validity is None
    assert analysis.factors([Constraint(0, "a", "b"), Constraint(1, "a", "b")]).monotonicity is None
    assert analysis.factors([Constraint(0, "a", "b"), Constraint(1, "b", "a")]).monotonicity is None


def test_contradictory_constraints_are_named():
    circle = [Constraint(0, "a", "b"), Constraint(0, "b", "c"), Constraint(0, "c", "a")]
    with pytest.raises(ValueError, match="c < a on the first measure"):
        trace([1, 2, 3], [1, 2, 3], 5).factors(circle)


def test_too_many_conditions_are_refused():
    with pytest.raises(ValueError, match="2 to 8 conditions"):
        ordering_probabilities([1] * 9, [2] * 9)


def test_leaving_a_condition_out_keeps_what_ran_through_it():
    chain = [Constraint(1, "a", "b"), Constraint(1, "b", "c"), Constraint(0, "b", "c")]
    assert restrict(chain, "ac") == [Constraint(1, "a", "c")]
