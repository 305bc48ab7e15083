import dataclasses
import json

import numpy as np
import pytest
from scipy.special import expit

from limen.models.states import States, fit_states, state_intervals

LEVELS = np.array([np.nan, -13, -11, -9, -7, -5])


def listener(rng, n, distance=2.5, threshold=-9.0, levels=LEVELS):
    snr = rng.choice(levels, n)
    high = rng.random(n) < expit(snr - threshold)
    return high * distance * rng.lognormal(0, 0.2, n) + 0.85 * rng.standard_t(8, n), snr, high


def calibration_error(p, truth):
    bins = np.minimum((p * 10).astype(int), 9)
    return np.abs(np.bincount(bins, p - truth)).sum() / len(p)


@pytest.mark.parametrize("threshold", [-26.0, -9.0, 6.0])
def test_threshold_and_separation_are_recovered_wherever_the_levels_lie(threshold):
    levels = threshold + np.array([np.nan, -8, -1, -1, 0, 0, 0, 1, 1, 6, 14])
    score, snr, _ = listener(np.random.default_rng(0), 900, threshold=threshold, levels=levels)
    states = fit_states(score, snr)
    assert states.threshold == pytest.approx(threshold, abs=0.4)
    assert states.separation == pytest.approx(2.4, abs=0.35)


def test_probabilities_near_threshold_are_calibrated_on_new_trials():
    rng, errors = np.random.default_rng(1), []
    for _ in range(10):
        states = fit_states(*listener(rng, 288)[:2])
        score, snr, high = listener(rng, 20000, levels=[-11.0, -9.0, -7.0])
        errors.append(calibration_error(states.p_high(score, snr), high))
    assert np.mean(errors) < 0.05


def test_a_short_calibration_on_noise_gives_little_evidence():
    rng = np.random.default_rng(2)
    fits = [fit_states(*listener(rng, 48, distance=0)[:2]) for _ in range(30)]
    typical = [np.median(np.abs(states.log_bf(rng.normal(size=500), -9.0))) for states in fits]
    assert np.median(typical) < 0.3
    assert np.quantile(typical, 0.9) < np.log(4)


def test_too_few_levels_give_no_states():
    score, snr, _ = listener(np.random.default_rng(3), 200, levels=[np.nan, -5.0])
    assert fit_states(score, snr) is None


def test_noise_alone_is_judged_at_threshold_and_is_never_high():
    score, snr, _ = listener(np.random.default_rng(4), 200)
    score[::7] = np.nan
    states = fit_states(score, snr)
    assert states.log_bf(2.0, np.nan) == states.log_bf(2.0, states.threshold)
    assert states.p_high(2.0, np.nan) == 0
    assert states.p_high(score, snr)[1] == states.p_high(float(score[1]), float(snr[1]))
    assert States(**json.loads(json.dumps(dataclasses.asdict(states)))) == states


def test_intervals_hold_the_truth_and_narrow_with_more_trials():
    rng = np.random.default_rng(5)
    short, long = (state_intervals(*listener(rng, n)[:2], rng) for n in (150, 900))
    for threshold, separation in (short, long):
        assert threshold[0] < -9 < threshold[1]
        assert separation[0] < 2.35 < separation[1]
    assert np.ptp(long[0]) < 0.6 * np.ptp(short[0])
