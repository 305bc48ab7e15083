"""Statistics over people. The first axis is the person, and NaN is a person who lacks that value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import bdtr, fdtrc, stdtr

ALPHA = 0.05
Columns = dict[str, np.ndarray]

_quietly = np.errstate(invalid="ignore", divide="ignore")


def tidy(axes: Mapping[str, Any], columns: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each combination of the axes' labels. Each column has their shape, or broadcasts to it."""
    index = pd.MultiIndex.from_product([list(labels) for labels in axes.values()], names=list(axes))
    shape = [len(labels) for labels in axes.values()]
    values = {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()}
    return pd.DataFrame(values, index).reset_index()


@_quietly
def describe(values: np.ndarray) -> Columns:
    """The `mean`, its standard error `sem`, and the number of people `n`."""
    n = np.isfinite(values).sum(axis=0)
    mean = np.nansum(values, axis=0) / n
    return {"mean": mean, "sem": np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (n * (n - 1))), "n": n}


@_quietly
def t_test(values: np.ndarray, null: float = 0.0, one_sided: bool = False) -> Columns:
    """`describe`, with Student's test against `null`, corrected over all the values' other axes."""
    summary = describe(values)
    t = (summary["mean"] - null) / summary["sem"]
    p = stdtr(summary["n"] - 1, -t) if one_sided else 2 * stdtr(summary["n"] - 1, -np.abs(t))
    return summary | {"t": t, "cohens_d": t / np.sqrt(summary["n"]), "p": p, "p_fdr": fdr(p)}


@_quietly
def welch_test(first: np.ndarray, second: np.ndarray) -> Columns:
    """Two groups of different people."""
    a, b = describe(first), describe(second)
    variance = a["sem"] ** 2 + b["sem"] ** 2
    t = (a["mean"] - b["mean"]) / np.sqrt(variance)
    p = 2 * stdtr(variance**2 / sum(g["sem"] ** 4 / (g["n"] - 1) for g in (a, b)), -np.abs(t))
    return {"t": t, "p": p, "p_fdr": fdr(p)}


def sign_test(values: np.ndarray, null: float) -> np.ndarray:
    """The two-sided p value. Ties are left out."""
    above, below = (values > null).sum(axis=0), (values < null).sum(axis=0)
    p = np.minimum(1, 2 * bdtr(np.minimum(above, below), above + below, 0.5))
    return np.where(np.isnan(values).all(axis=0), np.nan, p)


def fdr(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p values, over all of `p` that are not NaN."""
    adjusted, known = np.full(np.shape(p), np.nan), np.isfinite(p)
    adjusted[known] = stats.false_discovery_control(np.asarray(p)[known])
    return adjusted


@_quietly
def repeated_measures_anova(values: np.ndarray) -> Columns:
    """One way, over the second axis of (n_people, n_conditions, ...)."""
    n, k = values.shape[:2]
    within = values - values.mean(axis=1, keepdims=True)
    effect = within.mean(axis=0)
    df = k - 1, (k - 1) * (n - 1)
    f = (n * (effect**2).sum(axis=0) / df[0]) / (((within - effect) ** 2).sum(axis=(0, 1)) / df[1])
    p = fdtrc(*df, f)
    return {"F": f, "df1": np.array(df[0]), "df2": np.array(df[1]), "p": p, "p_fdr": fdr(p)}


@_quietly
def correlate(series: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Pearson's r of each column of (n_levels, n) with (n_levels,), on three or more shared levels."""
    both = np.isfinite(profile) & np.isfinite(series).all(axis=1)
    if both.sum() < 3:
        return np.full(series.shape[1], np.nan)
    x, y = series[both] - series[both].mean(axis=0), profile[both] - profile[both].mean()
    return y @ x / (np.linalg.norm(x, axis=0) * np.linalg.norm(y))


def auc(score: np.ndarray, positive: np.ndarray, strata: np.ndarray, fewest: int = 3) -> np.ndarray:
    """The AUC of each column of (n_trials, n), from pairs of trials in the same stratum.

    A stratum counts if it has `fewest` trials of each class. NaN if none does.
    """
    wins, pairs = np.zeros(score.shape[1]), 0
    for stratum in np.unique(strata):
        label = positive[strata == stratum]
        n, m = int(label.sum()), int((~label).sum())
        if min(n, m) >= fewest:
            wins += stats.rankdata(score[strata == stratum], axis=0)[label].sum(axis=0) - n * (n + 1) / 2
            pairs += n * m
    return wins / pairs if pairs else wins * np.nan
