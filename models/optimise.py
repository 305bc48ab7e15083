"""Many small bounded maximisations at once.

SciPy's optimisers take one problem at a time, and for a model of seven parameters their overhead
is most of the cost. Here each row of a batch runs its own projected BFGS (Bertsekas 1982, with
Powell's damping), and leaves the batch when it has converged.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes points (n, n_parameters) and the problem that each belongs to (n,); gives values and gradients."""

MAX_STEPS = 300
_SHORTEST_STEP = 1e-5


@dataclass(frozen=True)
class Box:
    """Where parameters may lie. Each array is (n_problems, n_parameters)."""

    lower: np.ndarray
    upper: np.ndarray
    stride: np.ndarray
    """The most that a parameter may move in one step, which also sets its scale."""

    def __getitem__(self, rows: np.ndarray) -> "Box":
        return Box(self.lower[rows], self.upper[rows], self.stride[rows])


def maximise(
    objective: Objective, start: np.ndarray, box: Box, curvature: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Climb from each start. Returns the points reached, their values, and which converged.

    `curvature` (n_parameters, n_parameters) is a first guess at minus the Hessian, in strides.
    A row has converged when a full step promises less than `tolerance`, or when not even a very
    short step gains anything, as at a kink.
    """
    lower, upper = box.lower / box.stride, box.upper / box.stride
    points = np.clip(start / box.stride, lower, upper)
    rows = np.arange(len(points))
    values, gradient = objective(points * box.stride, rows)
    gradient = gradient * box.stride
    hessian = np.tile(curvature, (len(rows), 1, 1))
    reach = np.ones(len(rows))
    converged = np.zeros(len(rows), bool)

    for _ in range(MAX_STEPS):
        step = _newton_step(hessian, gradient, lower[rows] - points[rows], upper[rows] - points[rows])
        done = ((step * gradient).sum(1) < 2 * tolerance) | (reach < _SHORTEST_STEP)
        converged[rows[done]] = True
        going = ~done & np.isfinite(step).all(1)
        rows = rows[going]
        step, gradient, hessian, reach = step[going], gradient[going], hessian[going], reach[going]
        if not len(rows):
            break

        length = np.abs(step).max(1)
        step *= np.minimum(1, reach / length)[:, None]
        tried = np.clip(points[rows] + step, lower[rows], upper[rows])
        new_values, new_gradient = objective(tried * box.stride[rows], rows)
        new_gradient = new_gradient * box.stride[rows]
        _update(hessian, tried - points[rows], gradient - new_gradient)

        better = new_values > values[rows]
        points[rows[better]], values[rows[better]] = tried[better], new_values[better]
        gradient[better] = new_gradient[better]
        reach = np.where(better, np.minimum(2 * reach, 1), np.minimum(reach, length) / 2)
    return points * box.stride, values, converged & np.isfinite(values)


def _newton_step(
    hessian: np.ndarray, gradient: np.ndarray, room_below: np.ndarray, room_above: np.ndarray
) -> np.ndarray:
    """Parameters that are pressed against a bound go to it; the others take a Newton step."""
    alone = gradient / np.einsum("bii->bi", hessian)
    free = (alone > room_below) & (alone < room_above)
    identity = np.eye(gradient.shape[1])
    solvable = hessian + 1e-9 * (hessian + 1) * identity
    reduced = np.where(free[:, :, None] & free[:, None, :], solvable, identity)
    step = np.linalg.solve(reduced, gradient[..., None])[..., 0]
    return np.where(free, step, np.clip(alone, room_below, room_above))


def _update(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> None:
    """The BFGS update in place, damped so that the matrix stays positive definite."""
    expected = np.einsum("bij,bj->bi", hessian, step)
    assumed = (step * expected).sum(1, keepdims=True) + 1e-300
    found = (step * change).sum(1, keepdims=True)
    trust = 0.8 * assumed / np.maximum(assumed - found, 0.8 * assumed)
    change = trust * change + (1 - trust) * expected
    found = trust * found + (1 - trust) * assumed
    hessian += np.einsum("bi,bj->bij", change / found, change)
    hessian -= np.einsum("bi,bj->bij", expected / assumed, expected)


def curvature_at(objective: Objective, point: np.ndarray, stride: np.ndarray, n_rows: int) -> np.ndarray:
    """Minus the Hessian in strides, averaged over the first problems and made positive definite."""
    shifts = 0.01 * np.vstack([np.zeros(len(point)), np.eye(len(point))])
    points = np.tile(point + shifts * stride, (n_rows, 1))
    gradient = objective(points, np.repeat(np.arange(n_rows), len(shifts)))[1] * stride
    gradient = gradient.reshape(n_rows, len(shifts), -1).mean(0)
    hessian = (gradient[0] - gradient[1:]) / 0.01
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
    return vectors * np.maximum(np.abs(values), 0.3) @ vectors.T
