"""The directions in channel space that hold EEG, and how much each holds."""

import numpy as np

MAX_COMPONENTS = 64
"""More components would cost more in estimation error than they bring."""
_NULL = 1e-7
"""Directions with less than this share of the largest variance are empty, as after an average reference."""
_DF = 5.0


def principal_axes(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Robust principal axes of first differences, (n_samples, n_channels).

    Returns unit axes, (n_channels, n_components), and their variances, largest first. Samples have Student-t
    weights, so that artefacts do not set the axes.
    """
    distance = np.square(steps).sum(1)
    weight = 1 / np.maximum(distance / np.median(distance[distance > 0]), 1)
    for _ in range(3):
        weighted = steps * np.sqrt(weight / weight.sum())[:, None]
        variance, axes = np.linalg.eigh(weighted.T @ weighted)
        keep = np.flatnonzero(variance > _NULL * variance[-1])[::-1][:MAX_COMPONENTS]
        variance, axes = variance[keep], axes[:, keep]
        weight = student_weights(np.square(steps @ axes) @ (1 / variance), len(keep))
    return axes, variance


def student_weights(distance: np.ndarray, n_components: int) -> np.ndarray:
    """Weights of samples by their squared Mahalanobis distance; the median sample's is 1."""
    scaled = distance * n_components / np.median(distance[distance > 0])
    return (_DF + n_components) / (_DF + scaled)
