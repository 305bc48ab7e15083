"""The paper's decoder: a logistic regression at each sample, trained on one level against noise alone."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from ...calibration.training import make_folds
from ...models.logistic import Classifiers, fit_classifiers
from .design import LATE_MS, NOISE, SFREQ, TIMES, WINDOWS_MS, Unsupported, during

_SMOOTHING = signal.butter(6, 10, fs=SFREQ, output="sos")


@dataclass(frozen=True)
class Labelled:
    """Epochs laid out for the classifiers."""

    x: np.ndarray
    """(n_times, n_trials, n_channels)."""
    level: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, epochs: np.ndarray, level: np.ndarray, block: np.ndarray) -> "Labelled":
        return cls(np.ascontiguousarray(epochs.transpose(2, 0, 1)), level, make_folds(block))


def train(data: Labelled, level: float) -> list[Classifiers]:
    """For each fold in order, classifiers that never saw it."""
    contrast, classifiers = np.isin(data.level, (NOISE, level)), []
    for fold in np.unique(data.fold):
        chosen = contrast & (data.fold != fold)
        if len(set(data.level[chosen])) < 2:
            raise Unsupported(f"All trials of noise alone, or at {level:g} dB, are in one block.")
        classifiers.append(fit_classifiers(data.x[:, chosen], data.level[chosen] == level))
    return classifiers


def generalisation(classifiers: list[Classifiers], data: Labelled, levels: np.ndarray) -> np.ndarray:
    """Each level's AUC against noise alone, averaged over folds, (level, training time, testing time)."""
    total, n_folds = np.zeros((len(levels), len(TIMES), len(TIMES)), np.float32), np.zeros(len(levels))
    for index, fold in enumerate(np.unique(data.fold)):
        # Another session may have more folds than there are classifiers; none of them has seen it.
        classifier, tested = classifiers[index % len(classifiers)], data.fold == fold
        noise = classifier.generalise(data.x[:, tested & (data.level == NOISE)])
        for row, level in enumerate(levels):
            sounds = classifier.generalise(data.x[:, tested & (data.level == level)])
            if len(sounds) and len(noise):
                wins = np.zeros(noise.shape, np.uint16)
                for sound in sounds:
                    wins += sound > noise
                total[row] += wins.mean(axis=0, dtype=np.float32) / len(sounds)
                n_folds[row] += 1
    with np.errstate(invalid="ignore"):
        return total / n_folds[:, None, None].astype(np.float32)


def project(classifiers: list[Classifiers], data: Labelled) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each trial's held-out projected activity, in three forms.

    Along the diagonal, low-passed at 10 Hz, (n_trials, n_times). Averaged over training and testing times in
    each of the paper's windows, (n_trials, n_windows). Averaged along the diagonal from 250 to 700 ms,
    (n_trials,).
    """
    diagonal, windows = np.empty((len(TIMES), len(data.level))), np.empty((len(WINDOWS_MS), len(data.level)))
    for classifier, fold in zip(classifiers, np.unique(data.fold), strict=True):
        tested = data.fold == fold
        x = data.x[:, tested]
        diagonal[:, tested] = classifier.diagonal(x)
        for row, window in enumerate(WINDOWS_MS):
            times = during(*window)
            weights, bias = classifier.weights[times].mean(axis=0), classifier.bias[times].mean()
            windows[row, tested] = x[times].mean(axis=0) @ weights + bias
    smooth = signal.sosfiltfilt(_SMOOTHING, diagonal, axis=0)
    return smooth.T.astype(np.float32), windows.T, diagonal[during(*LATE_MS)].mean(axis=0)
