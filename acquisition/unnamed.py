"""Tells trigger and counter channels by their values, where neither a name nor a type gives them away."""

from collections.abc import Sequence

import numpy as np

from .channels import is_site

_BLOCK = 512
_FEWEST_EDGES = 4


class Sorter:
    """Watches a whole recording's channels that pass for EEG but have no electrode's name.

    In every block of samples, a trigger channel mostly rests, and a counter nearly always rises. EEG does
    neither, so it is out of question after one block. A channel that never moves stays EEG, since it may be
    the reference or a dead electrode.
    """

    def __init__(self, labels: Sequence[str], eeg: Sequence[int]) -> None:
        self.columns = np.array([column for column in eeg if not is_site(labels[column])], dtype=int)
        """Those that are still in question."""
        self._labels, self._n_eeg = labels, len(eeg)
        self._rests, self._rises = np.ones((2, len(labels)), dtype=bool)
        self._edges = np.zeros(len(labels), dtype=int)
        self._held: list[np.ndarray] = []
        self._n_held = 0

    def push(self, values: np.ndarray) -> None:
        """Take the next samples of `columns`, (n_samples, n_columns), with codes as whole numbers."""
        self._held.append(values.astype(float))
        self._n_held += len(values)
        if self._n_held < _BLOCK:
            return
        values, columns = np.nan_to_num(np.concatenate(self._held), posinf=0, neginf=0), self.columns
        self._held, self._n_held = [], 0
        for block in np.array_split(values, len(values) // _BLOCK):
            rising, falling = block[1:] > block[:-1], block[1:] < block[:-1]
            moving = rising | falling
            self._rests[columns] &= (moving.mean(axis=0) < 0.25) & (block.min(axis=0) > -1.5)
            self._rises[columns] &= rising.mean(axis=0) > 0.9
            self._edges[columns] += moving.sum(axis=0)
        self.columns = columns[(self._rests | self._rises)[columns]]

    def sort(self, types: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
        """The channels' declared `types` with what was found, and a notice for each find."""
        found = [column for column in self.columns.tolist() if self._edges[column] >= _FEWEST_EDGES]
        if len(found) == self._n_eeg:
            return tuple(types), []
        kinds = {column: "counter" if self._rises[column] else "trigger" for column in found}
        notices = [
            f"Channel {self._labels[column] or column + 1} is a {kind} by its values, not EEG."
            for column, kind in kinds.items()
        ]
        return tuple(kinds.get(column, declared) for column, declared in enumerate(types)), notices
