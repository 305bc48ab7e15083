"""Writes simulated groups for `everything.py`.

python -m benchmarks.inputs blink TABLE PEOPLE | study DIR PEOPLE TRIALS
"""

import sys

import numpy as np
import pandas as pd

from limen.app.simulation.patient import Patient
from limen.app.study.simulation import simulate_study


def blink(path, n_people):
    """A blink that is deepest at lag 3, with 48 trials at each lag."""
    rng = np.random.default_rng(0)
    person, lag, _ = np.indices((n_people, 6, 48)).reshape(3, -1)
    lag = np.array([1, 2, 3, 4, 6, 8])[lag]
    seen = 0.9 - 0.5 * np.exp(-((lag - 3) ** 2) / 3)
    answers = {"t1_correct": 1, "t2_correct": rng.binomial(1, seen), "visibility": 1 + rng.binomial(5, seen)}
    pd.DataFrame({"participant": person + 1, "lag": lag, **answers}).to_csv(path, sep="\t", index=False)


def study(folder, n_people, n_trials):
    """One active session each, at 125 Hz, to spare the disk."""
    simulate_study(folder, Patient(sfreq=125.0), n_people, n_trials, tasks=["active"])


if __name__ == "__main__":
    {"blink": blink, "study": study}[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))
