"""Mean and variability profiles: how a response, and its SD over trials, depend on the level.

They are taken alike from a group of electrodes and from projected activity.
"""

import numpy as np
import pandas as pd

from .design import NOISE, WINDOW_NAMES, Unsupported
from .group import Group
from .statistics import describe, fdr, repeated_measures_anova, t_test, tidy

STATISTICS = ("mean", "sd")


def less_noise(group: Group, profiles: np.ndarray) -> np.ndarray:
    """Profiles (n_people, 2, n_levels, ...), each less its value for noise alone."""
    if group.levels[0] != NOISE:
        raise Unsupported("Profiles are measured from trials of noise alone, and there are too few.")
    return profiles - profiles[:, :, :1]


def profile_table(group: Group, profiles: np.ndarray) -> pd.DataFrame:
    """From (n_people, 2, n_levels, n_windows)."""
    return tidy(
        {"statistic": STATISTICS, "snr_db": group.snr_db, "window_ms": WINDOW_NAMES}, describe(profiles)
    )


def profile_tests(group: Group, profiles: np.ndarray) -> pd.DataFrame:
    """Whether the profiles bend, and whether the variability has a peak, in each window.

    The first is the paper's test: a repeated-measures ANOVA on the slopes between neighbouring levels, with
    noise alone one step below the faintest. For a peak, some level must beat both ends of the profile in
    one-sided paired t tests, with Bonferroni's correction for the choice of that level.
    """
    profiles = profiles[np.isfinite(profiles).any(axis=(1, 2, 3))]
    complete = np.isfinite(profiles).all(axis=(0, 1, 3))
    profiles, levels = profiles[:, :, complete], group.levels[complete]
    if len(profiles) < 2 or len(levels) < 4:
        raise Unsupported("The tests need two people or more, with noise alone and three levels in common.")
    steps = np.diff(levels[1:])
    slopes = np.diff(profiles, axis=2) / np.append(steps[0], steps)[:, None]
    table = tidy({"window_ms": WINDOW_NAMES}, {})
    for index, statistic in enumerate(STATISTICS):
        anova = repeated_measures_anova(slopes[:, index])
        table["df"] = f"{anova['df1']}, {anova['df2']}"
        table[f"{statistic}_F"], table[f"{statistic}_p_fdr"] = anova["F"], anova["p_fdr"]

    sd, inner = profiles[:, 1], levels[1:-1]
    p = np.maximum(*(t_test(sd[:, 1:-1] - sd[:, [end]], one_sided=True)["p"] for end in (0, -1)))
    return table.assign(
        peak_snr_db=inner[sd[:, 1:-1].mean(axis=0).argmax(axis=0)],
        peak_p_fdr=fdr(np.minimum(1, len(inner) * p.min(axis=0))),
    )
