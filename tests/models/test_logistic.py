import numpy as np
import pytest
from mne.decoding import GeneralizingEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from limen.models.logistic import fit_classifiers


@pytest.mark.parametrize(
    ("n_trials", "n_channels", "effect", "share"),
    [(200, 32, 0.3, 0.5), (20, 64, 0.0, 0.5), (150, 8, 30.0, 0.5), (150, 16, 1.0, 0.08)],
    ids=["usual", "more channels than trials", "separable", "unbalanced"],
)
def test_decision_values_are_those_of_mne_and_scikit_learn(n_trials, n_channels, effect, share):
    rng = np.random.default_rng(0)
    y = np.arange(2 * n_trials) % round(1 / share) == 0
    sources = rng.standard_t(3, (len(y), n_channels, 35)) + effect * y[:, None, None] * np.linspace(0, 1, 35)
    epochs = 50 + rng.normal(size=(n_channels, n_channels)) * np.geomspace(10, 0.1, n_channels) @ sources
    epochs -= epochs.mean(axis=1, keepdims=True)
    epochs[:, 0] = 3.0
    train, test = np.split(epochs, 2)

    exact = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-10))
    expected = GeneralizingEstimator(exact, verbose="error").fit(train, y[:n_trials]).decision_function(test)
    classifiers = fit_classifiers(train.transpose(2, 0, 1), y[:n_trials])
    ours = classifiers.generalise(test.transpose(2, 0, 1))
    np.testing.assert_allclose(ours, expected, rtol=0, atol=2e-3 * np.abs(expected).max())
    np.testing.assert_allclose(classifiers.diagonal(test.transpose(2, 0, 1)).T, ours.diagonal(0, 1, 2))


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="both classes"):
        fit_classifiers(np.ones((2, 5, 3)), np.ones(5, bool))
