import itertools

import numpy as np
import pytest
from scipy.special import expit

from limen.models import drift
from limen.models.comparison import MAX_JITTER, compare, power, vanishing_jitter
from limen.models.response import Trials

N = 288


def recording(gain, height=3.0, seed=0):
    rng = np.random.default_rng(seed)
    snr = rng.permuted(np.tile([np.nan, -13, -11, -9, -7, -5], (N // 48, 8)), axis=1).ravel()
    return Trials(height * gain(np.nan_to_num(snr + 9, nan=-np.inf), rng) + rng.normal(size=N), snr), rng


def two_state(drive, rng):
    return rng.random(N) < expit(drive)


def switching(drive, rng):
    return expit(drive) * (np.arange(N) // 40 % 2)


def test_two_states_beat_every_rival_until_the_jitter_is_unbounded():
    trials, rng = recording(two_state, seed=2)
    result = compare(trials, 0.05, rng)
    assert result.won and result.converged and result.p < 0.02
    assert power(trials, result, rng) > 0.9
    assert vanishing_jitter(trials, 0.05, rng) >= 2 * MAX_JITTER


@pytest.mark.parametrize(
    "gain",
    [
        lambda drive, rng: expit(drive),
        lambda drive, rng: expit(drive + rng.normal(0, 1.2, N)),
        lambda drive, rng: expit(drive + 3 * np.sin(np.arange(N) / 30)),
        lambda drive, rng: expit(drive) + rng.standard_t(2.5, N) / 3,
        switching,
    ],
    ids=["graded", "jitter", "drifting threshold", "heavy tails", "switching"],
)
def test_graded_responses_do_not_pass_for_two_states(gain):
    trials, rng = recording(gain)
    result = compare(trials, 0.05, rng)
    assert not result.won and result.p > 0.05


def test_only_the_drifting_rival_explains_a_response_that_switches_off_and_on():
    trials, rng = recording(switching)
    contests = compare(trials, 0.05, rng).contests
    assert contests["graded-jitter"].evidence > 1 > -1 > contests["graded-drifting"].evidence


def test_a_weak_response_has_little_power():
    trials, rng = recording(two_state, height=0.8)
    assert power(trials, compare(trials, 0.05, rng), rng) < 0.3


def test_the_drift_test_finds_drift_and_holds_its_level():
    def p(gain, seed):
        trials, rng = recording(gain, seed=seed)
        return drift.serial_dependence(
            trials.x[0], trials.condition, np.nan_to_num(expit(trials.snr_db + 9)), rng
        ).p

    assert p(switching, 0) < 0.01
    assert 0.35 < np.mean([p(two_state, seed) for seed in range(30)]) < 0.65


def test_forward_backward_equals_the_sum_over_all_paths():
    density = np.random.default_rng(0).random((1, 4, 5))
    stay = (1 - 1 / drift.DWELL) * np.eye(4) + 1 / drift.DWELL / 4
    paths = np.array(list(itertools.product(range(4), repeat=5)))
    weight = density[0][paths, range(5)].prod(1) * stay[paths[:, :-1], paths[:, 1:]].prod(1) / 4
    value, posterior = drift.infer_arousal(density)
    assert value[0] == pytest.approx(np.log(weight.sum()))
    np.testing.assert_allclose(posterior[0].T, [np.bincount(path, weight) / weight.sum() for path in paths.T])
