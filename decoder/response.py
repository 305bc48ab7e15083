"""Estimating one person's late response from trials at all levels."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import expit

from .epochs import LATE, TIMES
from .noise import NoiseModel


def estimate_response(
    noise: NoiseModel, weighted: np.ndarray, weight: np.ndarray, snr_db: np.ndarray
) -> tuple[np.ndarray, float]:
    """The response in sphered components, (n_late, n_components), and its smoothness in seconds."""
    flat = weighted.reshape(len(weighted), -1)
    gram = flat @ flat.T
    np.fill_diagonal(gram, 0)
    levels = np.unique(snr_db[np.isfinite(snr_db)])
    thresholds = np.linspace(levels[0] - 2, levels[-1], 15)
    drives = np.nan_to_num(expit(snr_db - thresholds[:, None]))
    drives /= drives.max(1, keepdims=True)
    centred = drives - (drives @ weight / weight.sum())[:, None]
    drive = drives[np.argmax(((centred @ gram) * centred).sum(1) / (centred**2 @ weight))]
    contrast = drive - drive @ weight / weight.sum()
    count = float(weight @ (drive * contrast))
    mean = noise.colour @ (contrast @ flat) / count
    n, size = weighted.shape[1:]
    blocks = np.einsum("icjc->cij", noise.covariance.reshape(n, size, n, size)) / count
    by_component = mean.reshape(n, size).T[:, :, None]
    times = TIMES[LATE]
    relative = noise.variance / np.exp(np.log(noise.variance).mean())
    centre = np.array([-3, np.log(0.07), 0.45, np.log(0.2), 0.3])
    width = np.array([3, 0.5, 0.2, 0.5, 0.5])

    def kernel(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        power, length, peak, spread, alpha = centre + width * z
        envelope = np.exp(-0.5 * ((times - peak) / np.exp(spread)) ** 2)
        time = np.outer(envelope, envelope) * np.exp(-0.5 * ((times - times[:, None]) / np.exp(length)) ** 2)
        return time, np.exp(power) * relative**alpha

    def cost(z: np.ndarray) -> float:
        time, space = kernel(z)
        total = blocks + space[:, None, None] * time
        fit = (by_component * np.linalg.solve(total, by_component)).sum()
        return 0.5 * (fit + np.linalg.slogdet(total)[1].sum() + z @ z)

    z = minimize(cost, np.zeros(5), method="L-BFGS-B", bounds=[(-4, 4)] * 5, options={"ftol": 1e-4}).x
    time, space = kernel(z)
    prior = np.kron(time, np.diag(space))
    response = prior @ cho_solve(cho_factor(prior + noise.covariance / count), mean)
    return response.reshape(n, size), float(np.exp(centre + width * z)[1])
