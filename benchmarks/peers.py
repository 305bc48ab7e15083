"""Other decoders. Each gives the test trials' scores under every setting that is tried for it."""

import numpy as np
from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfilt, sosfiltfilt
from scipy.stats import median_abs_deviation
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toeplitzlda.classification import ShrinkageLinearDiscriminantAnalysis, ToeplitzLDA

# blockmatrix, under toeplitzlda, still calls this alias, which NumPy 2 dropped.
np.product = np.prod  # noqa: NPY003, NPY201

BANDS = ((0.1, 8), (0.4, 8), (1, 8), (0.4, 16))


def _cut(data, case, times):
    return data[np.round((case.onset[:, None] + times) * case.sfreq).astype(int)]


def _classes(case, n_levels):
    """Training trials and their labels: the loudest levels against the faintest and noise alone."""
    level = np.nan_to_num(case.snr_db[: case.n_train], nan=-np.inf)
    levels = np.unique(level)
    n_levels = min(n_levels, len(levels) // 2)
    chosen = np.flatnonzero((level <= levels[n_levels - 1]) | (level >= levels[-n_levels]))
    return chosen, level[chosen] >= levels[-n_levels]


def paper(case, start):
    """Sergent et al. 2021: a logistic regression at each time point, the loudest level against noise alone.

    As there, the filters are not causal, and the output is low-passed at 10 Hz and averaged over 30 ms.
    Each window is a setting.
    """
    data = case.data - case.data.mean(1, keepdims=True)
    data = sosfiltfilt(butter(2, (0.4, 40), "band", fs=case.sfreq, output="sos"), data, axis=0)
    times = np.arange(start - 0.06, 0.96, 0.01)
    epochs = _cut(data, case, times) - _cut(data, case, np.arange(-0.5, 0, 0.01)).mean(1, keepdims=True)
    chosen, label = _classes(case, 1)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1, solver="liblinear"))
    output = [
        model.fit(at[chosen], label).decision_function(at[case.n_train :]) for at in epochs.swapaxes(0, 1)
    ]
    output = sosfiltfilt(butter(2, 10, fs=100, output="sos"), output, axis=0)
    return {f"{times[i]:.2f} s": output[i : i + 3].mean(0) for i in range(6, len(times) - 6, 3)}


def _prepared(case, start):
    """For each pass band: causally filtered, clipped epochs, with the quietest 94% of the training trials."""
    for band in BANDS:
        sos = butter(2, band, "band", fs=case.sfreq, output="sos")
        data = sosfilt(sos, case.data - case.data[0], axis=0)
        limit = 4 * median_abs_deviation(data[: case.train_stop : 8], scale="normal")
        epochs = _cut(data, case, np.arange(start, 0.901, 0.05))
        chosen, label = _classes(case, 2)
        size = np.abs(epochs[chosen] / limit).max((1, 2))
        quiet = size <= np.quantile(size, 0.94)
        yield f"{band[0]}–{band[1]} Hz", np.clip(epochs, -limit, limit), chosen[quiet], label[quiet]


def _lda(case, start, kind):
    scores = {}
    for setting, epochs, chosen, label in _prepared(case, start):
        flat = epochs.reshape(len(epochs), -1)
        model = kind(n_channels=epochs.shape[2])
        model.fit(flat[chosen], label.astype(int))
        # Its `decision_function` calls a method that scikit-learn no longer has.
        scores[setting] = flat[case.n_train :] @ (model.coef_[1] - model.coef_[0])
    return scores


def shrinkage_lda(case, start):
    return _lda(case, start, ShrinkageLinearDiscriminantAnalysis)


def toeplitz_lda(case, start):
    """Sosulski & Tangermann 2022."""
    return _lda(case, start, ToeplitzLDA)


def xdawn(case, start):
    """pyRiemann's pipeline: xDAWN covariances, the tangent space and a logistic regression.

    It gets the first 20 principal components, since it overfits 64 channels.
    """
    scores = {}
    for setting, epochs, chosen, label in _prepared(case, start):
        axes = np.linalg.eigh(np.cov(np.vstack(epochs[chosen]).T))[1][:, -20:]
        trials = (epochs @ axes).swapaxes(1, 2)
        for n_filters in (2, 4):
            covariances = XdawnCovariances(n_filters, estimator="oas", xdawn_estimator="oas")
            model = make_pipeline(covariances, TangentSpace(), LogisticRegression(max_iter=500))
            model.fit(trials[chosen], label)
            scores[f"{setting}, {n_filters} filters"] = model.decision_function(trials[case.n_train :])
    return scores


PEERS = {"paper": paper, "shrinkage LDA": shrinkage_lda, "Toeplitz LDA": toeplitz_lda, "xDAWN": xdawn}
