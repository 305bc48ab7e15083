"""The recordings on which decoders are compared: real EEG with added responses, and real responses."""

import importlib.util
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

SHARED = Path(__file__).resolve().parents[2] / "shared"
PEOPLE = ("S001", "S002", "S003", "S004", "S005")
ODDBALLS = ("auditory", "visual", "S1", "S2")
TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split()  # noqa: SIM905
VARIATIONS = ("150 ms late", "other threshold", "other sources", "19 channels")
WEAK = 0.63
"""The size of response at which the paper's decoder has an AUC near 0.68 instead of 0.77."""


@dataclass
class Case:
    """A recording in µV, (n_samples, n_channels), whose first `n_train` trials are for training."""

    data: np.ndarray
    names: list[str]
    sfreq: float
    onset: np.ndarray
    snr_db: np.ndarray
    block: np.ndarray
    high: np.ndarray
    n_train: int
    levels: tuple[float, ...] = ()
    """For added responses: the levels within which the true states are told apart."""

    @property
    def train_stop(self):
        """The sample at which the EEG that a decoder may learn from ends."""
        return round(self.onset[self.n_train] * self.sfreq)


@cache
def tool():
    spec = importlib.util.spec_from_file_location("hybrid", SHARED / "tools" / "hybrid.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # It works this out afresh for each recording, though it depends on the background alone.
    module._own_subspace = lru_cache(maxsize=1)(module._own_subspace)
    return module


@lru_cache(maxsize=1)
def _cue_session(person):
    return tool().cues(SHARED / "data" / "eeg64" / f"{person}.zip")


def _from_session(session, n_train, levels=()):
    events, raw = session.events, session.raw
    data = np.ascontiguousarray(raw.get_data().T * 1e6, np.float32)
    columns = (events[name].to_numpy() for name in ("onset", "snr_db", "block"))
    return Case(data, raw.ch_names, raw.info["sfreq"], *columns, session.high, n_train, levels)


def _random_sources(rng):
    """Two to four sources anywhere under the upper scalp, with any orientation, latency and sign."""
    sources = []
    for _ in range(rng.integers(2, 5)):
        direction = rng.normal(size=3)
        direction[2] = abs(direction[2])
        position = np.array([0, 0, 0.04]) + rng.uniform(0.035, 0.06) * direction / np.linalg.norm(direction)
        course = (rng.uniform(0.3, 0.75), rng.uniform(0.04, 0.13), rng.uniform(0.5, 1))
        sources.append((position, rng.normal(size=3), course))
    return sources


def added(person, seed, variation=None, kind="two-state", strength=1.0):
    """Simulated responses of known state on one person's real EEG."""
    head, options = int(person[1:]), {}
    if variation == "150 ms late":
        options["late_by"] = 0.15
    elif variation == "other threshold":
        options["deaf_by"] = 2.0 if (seed + head) % 2 else -2.0
    elif variation == "other sources":
        options["late_sources"] = _random_sources(np.random.default_rng([seed, head]))
    size = strength * tool().LATE_UV[person]
    session = tool().make(_cue_session(person).raw, kind, size, seed, head, **options)
    if variation == "19 channels":
        session.raw.pick(TEN_TWENTY)
    return _from_session(session, 288, tuple(np.array([-11.0, -9.0, -7.0]) + options.get("deaf_by", 0)))


def overlapping(person, seed):
    """Four stimuli a second, each with a small early response, and a late one after a quarter of them."""
    head, raw = int(person[1:]), _cue_session(person).raw.copy().crop(130, 530)
    options = {"soa": (0.2, 0.3), "deaf_by": 2.5}
    session = tool().make(raw, "two-state", tool().LATE_UV[person], seed, head, **options)
    case = _from_session(session, 480)
    case.snr_db = np.where(case.high, 0.0, np.nan)
    return case


def cues(person):
    """One person's real responses to a visual cue, against rest."""
    return _from_session(_cue_session(person), 120)


def oddball(name):
    """Real responses to targets among standards, on 4 or 8 channels. The first half is for training."""
    folder = SHARED / "data" / "oddball"
    if name in ("S1", "S2"):
        file = loadmat(folder / "speller" / f"{name}.mat")
        data, sfreq, trigger = file["y"], float(file["fs"].item()), file["trig"].ravel()
        at = np.flatnonzero(trigger)
        target = trigger[at] > 0
    else:
        runs = [pd.read_csv(path).to_numpy() for path in sorted((folder / name).glob("run*.csv"))]
        joined, sfreq = np.vstack(runs), 256.0
        data, at = joined[:, 1:5], np.flatnonzero(joined[:, -1])
        target = joined[at, -1] == 2
    inside = (at > 2 * sfreq) & (at < len(data) - 2 * sfreq)
    at, target = at[inside], target[inside]
    names = [str(number + 1) for number in range(data.shape[1])]
    block = np.arange(len(at)) * 12 // len(at) + 1
    snr_db = np.where(target, 0.0, np.nan)
    return Case(data.astype(np.float32), names, sfreq, at / sfreq, snr_db, block, target, len(at) // 2)
