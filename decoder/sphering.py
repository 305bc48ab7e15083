"""The directions in channel space that hold EEG, and how much each holds."""

import numpy as np

MAX_COMPONENTS = 64
"""More components would cost more in estimation error than they bring."""
_NULL = 1e-7
"""Directions with less than this share of the largest variance are empty, as after an average reference."""
_DF = 5.0


def principal_axes(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Robust principal axes of differences in time, (n_samples, n_channels).

    Returns unit axes, (n_channels, n_components), and their variances, largest first. Samples have Student-t
    weights, so that artefacts do not set the axes.
    """
    distance = np.square(steps).sum(1)
    axes, variance = _weighted_axes(steps, 1 / np.maximum(distance / np.median(distance[distance > 0]), 1))
    for _ in range(2):
        weight = student_weights(np.square(steps @ axes) @ (1 / variance), len(variance))
        axes, variance = _weighted_axes(steps, weight)
    return axes, variance


def _weighted_axes(steps: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weighted = steps * np.sqrt(weight / weight.sum())[:, None]
    variance, axes = np.linalg.eigh(weighted.T @ weighted)
    keep = np.flatnonzero(variance > _NULL * variance[-1])[::-1][:MAX_COMPONENTS]
    return axes[:, keep], variance[keep]


def student_weights(distance: np.ndarray, n_components: int) -> np.ndarray:
    """Weights of samples by their squared Mahalanobis distance; the median sample's is 1."""
    scaled = distance * n_components / np.median(distance[distance > 0])
    return (_DF + n_components) / (_DF + scaled)


def source_rotation(runs: np.ndarray) -> np.ndarray:
    """The rotation of white noise whose components change most in power from run to run.

    An eye, a muscle or a loose electrode then has a component to itself, and can be given less weight alone.
    It lowers the sum of log(1 + power) over runs and components, by Newton steps on every pair's angle
    (the criterion of Pham & Cardoso 2001, made robust). `runs` is (n_runs, n_samples, n_components).
    """
    # The response is slow, so it is the slow noise that is worth separating.
    slow = ((runs[:, 1:] + runs[:, :-1]) / np.sqrt(2)).astype(np.float32)
    n_runs, length, size = slow.shape
    rotation, identity = np.eye(size), np.eye(size)
    for _ in range(20):
        sources = slow.reshape(-1, size) @ rotation.astype(np.float32)
        by_run = sources.reshape(slow.shape)
        power = np.einsum("rtc,rtc->rc", by_run, by_run) / length
        gain = 1 / (1 + power)
        gradient = sources.T @ (by_run * gain[:, None]).reshape(-1, size) / len(sources)
        curvature = power.T @ gain / n_runs - np.diag(gradient) - 2 / length * (power * gain**2).mean(0)
        angles = (gradient.T - gradient).astype(np.float64) / np.maximum(curvature + curvature.T, 0.01)
        angles /= max(1, 2 * np.abs(angles).max())
        rotation = rotation @ np.linalg.solve(identity - angles / 2, identity + angles / 2)
    return rotation
