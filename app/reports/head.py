"""The outline of a head, for screens and reports alike."""

import numpy as np


def head_outline() -> np.ndarray:
    """The unit circle with a nose at the top and two ears: (n_points, 2), with NaN between strokes."""
    turn = np.linspace(0, 2 * np.pi, 91)
    half = np.linspace(-np.pi / 2, np.pi / 2, 15)
    ear = np.column_stack([0.985 + 0.09 * np.cos(half), 0.17 * np.sin(half)])
    nose = np.array([[-0.13, 0.99], [0, 1.14], [0.13, 0.99]])
    lift = np.full((1, 2), np.nan)
    return np.vstack([np.column_stack([np.cos(turn), np.sin(turn)]), lift, nose, lift, ear, lift, -ear])
