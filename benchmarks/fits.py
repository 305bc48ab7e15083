"""Limen's batched fits of the paper's models beside the paper's own method, Nelder–Mead in SciPy.

    python -m benchmarks.fits

The series are 84 time windows of one simulated listener with the paper's 960 trials: no response,
then a graded one, then two states. Nelder–Mead has the paper's equations, parameters and starting
values, Limen's constraints, and enough iterations to finish. Times are CPU time on one core.
"""

import time

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from limen.models.response import Trials, fit
from limen.models.response_paper import paper_models

LEVELS = np.array([-np.inf, -13, -11, -9, -7, -5])
S_MAX = LEVELS[-1]


def windows(rng, condition):
    drive = LEVELS[condition] + 9
    high = rng.random(len(drive)) < expit(drive)
    times = np.arange(-0.5, 1.99, 0.03)[:, None]
    graded = 0.8 * np.exp(-0.5 * ((times - 0.17) / 0.06) ** 2) * expit(drive / 2)
    late = (
        2.0 * np.exp(-0.5 * ((times - 0.6) / 0.3) ** 2) * (times > 0.24) * high * (0.7 + 0.5 * expit(drive))
    )
    return graded + late + rng.normal(size=late.shape)


def normal(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def single_state(x, condition, mean, c, d, floor):
    sd = c * mean + d
    return normal(x, mean[condition], sd[condition]) if sd.min() >= floor else np.zeros(1)


def null(p, x, condition, floor):
    return normal(x, *p)


def linear(p, x, condition, floor):
    a, mu_max, mu_noise, c, d = p
    mean = np.append(mu_noise, np.maximum(mu_noise, mu_max + a * (LEVELS[1:] - S_MAX)))
    return single_state(x, condition, mean, c, d, floor)


def unimodal(p, x, condition, floor):
    height, k, theta, mu_max, c, d = p
    mean = mu_max + height * (expit(k * (LEVELS - theta)) - expit(k * (S_MAX - theta)))
    return single_state(x, condition, mean, c, d, floor)


def bifurcation(p, x, condition, floor):
    sigma, mu_noise, k, theta, step, height, k_high = p
    beta = expit(k * (LEVELS - theta))[condition]
    high = (mu_noise + step + height * expit(k_high * (LEVELS - theta)))[condition]
    return beta * normal(x, high, sigma) + (1 - beta) * normal(x, mu_noise, sigma)


def nelder_mead(density, x, condition):
    """The highest log likelihood that the paper's method reaches on one series."""
    mean, sd = (np.array([f(x[condition == c]) for c in range(len(LEVELS))]) for f in (np.mean, np.std))
    slope, floor = (mean[-1] - mean[1]) / (S_MAX - LEVELS[1]), 0.1 * np.sqrt(np.mean(sd**2))
    c = np.clip((sd[-1] - sd[1]) / (mean[-1] - mean[1]), 0, 1)
    free, positive, k, theta = (-np.inf, np.inf), (0, np.inf), (0.05, 5), (-15, -3)
    spread = [(c, (0, 1)), (sd[1] - c * mean[1], free)]
    start, bounds = zip(
        *{
            null: [(0, free), (1, (floor, np.inf))],
            linear: [(slope, positive), (mean[-1], free), (mean[0], free), *spread],
            unimodal: [(2 * mean[-1], positive), (slope, k), (-9, theta), (mean[-1], free), *spread],
            bifurcation: [
                *[(sd[0], (floor, np.inf)), (mean[0], free), (slope, k), (-9, theta)],
                *[(mean[1] - mean[0], positive), (mean[-1] - mean[1], positive), (slope, k)],
            ],
        }[density],
        strict=True,
    )

    def cost(p):
        densities = density(p, x, condition, floor)
        return -np.log(densities + 1e-300).sum() if len(densities) > 1 else 1e12

    start = np.clip(start, *np.transpose(bounds))
    return -minimize(cost, start, method="Nelder-Mead", bounds=bounds, options={"maxfev": 5000}).fun


def main():
    rng = np.random.default_rng(0)
    condition = rng.permutation(np.arange(960) % len(LEVELS))
    x, snr = windows(rng, condition), np.where(condition > 0, LEVELS[condition], np.nan)
    print("model | Nelder-Mead, ms | Limen, ms | ratio | converged | better | worse | mean gain, nats")
    totals = np.zeros(2)
    for density in (null, linear, unimodal, bifurcation):
        began = time.process_time()
        theirs = np.array([nelder_mead(density, series, condition) for series in x])
        between = time.process_time()
        ours = fit(paper_models(snr)[density.__name__], Trials(x, snr))
        ms = np.array([between - began, time.process_time() - between]) * 1000 / len(x)
        totals += ms
        gain = ours.objective - theirs
        print(
            f"{density.__name__} | {ms[0]:.1f} | {ms[1]:.3f} | {ms[0] / ms[1]:.0f} | "
            f"{ours.converged.sum()}/{len(x)} | {(gain > 1e-3).sum()} | {(gain < -1e-3).sum()} | "
            f"{gain.mean():.2f}"
        )
    print(f"all | {totals[0]:.1f} | {totals[1]:.3f} | {totals[0] / totals[1]:.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
