"""Triggers: the edges of a trigger channel, and the labels of markers."""

import re
from typing import Any

import numpy as np

Codes = dict[str, dict[str, Any]]
"""For each `marker_key`, the fields of the trial that it stands for."""

_RDA_MARKER = re.compile(r"mk(\d{1,15})=(.*)", re.I)
_EEGO_MARKER = re.compile(r"(\d+)@(\d{1,15})")


def marker_key(label: str) -> str:
    """One spelling for a marker: `12`, `12.0`, `S 12` and `Stimulus/S 12` all give `12`."""
    text = re.sub(r"^(stimulus|response|event)[/,]", "", label.strip().casefold())
    if code := re.fullmatch(r"(?:s|(r))?\s*0*(\d+)(?:[.,]0*)?", text):
        return (code[1] or "") + code[2]
    return text


def split_marker(text: str) -> tuple[str, str | None, int]:
    """A marker's label, and the kind of channel and the value in it that give the marker's exact sample.

    Brain Products' RDA connector sends `mk7=S 12`, with 7 in its marker index channel. ANT's eego sends
    `12@1574241`, with a value of its sample counter.
    """
    if found := _RDA_MARKER.fullmatch(text):
        return found[2], "marker index", int(found[1])
    if found := _EEGO_MARKER.fullmatch(text):
        return found[1], "counter", int(found[2])
    return text, None, 0


class TriggerDecoder:
    """Finds the codes on a trigger channel, whatever the chunks.

    A code starts where the level changes to anything but zero. −1 means "unchanged". The lines of a port do
    not all switch within one sample, so a level that lasts one sample between a code and zero is part of that
    code's edge. A level that is already there at the first sample has no edge, and so no time.
    """

    def __init__(self) -> None:
        self._level: int | None = None
        self._mask = 0xFFFF
        self._edge: tuple[int, bool] | None = None
        """An edge that awaits its next sample: its index, and whether it rose from zero."""

    def push(self, values: np.ndarray, start: int) -> list[tuple[int, int]]:
        """(index, code) for the codes that `values`, (n_samples,), complete. `start` is the first's index."""
        if self._edge is None and self._level == 0 and not values.any():
            return []
        levels = self._levels(values)
        found = []
        changes = np.flatnonzero(levels[1:] != levels[:-1])
        steps = zip(
            (changes + start).tolist(), levels[changes].tolist(), levels[changes + 1].tolist(), strict=True
        )
        for index, before, after in steps:
            if self._edge is not None:
                edge, from_zero = self._edge
                self._edge = None
                if index > edge + 1 or (from_zero and not after):
                    found.append((edge, before))
                elif after:
                    found.append((edge, after))
                    continue
            if after:
                self._edge = (index, before == 0)
        self._level = int(levels[-1])
        if self._edge is not None and self._edge[0] < start + len(values) - 1:
            found.append((self._edge[0], self._level))
            self._edge = None
        return found

    def interrupt(self) -> list[tuple[int, int]]:
        """The code still open at a gap, or at the end. What follows starts afresh."""
        found = [(self._edge[0], self._level)] if self._edge and self._level else []
        self._edge = self._level = None
        return found

    def _levels(self, values: np.ndarray) -> np.ndarray:
        """The level before `values`, then the level at each of them."""
        known = np.abs(values.astype(float)) < 2**53
        known[known] = values[known] != -1
        codes = np.rint(np.where(known, values, 0)).astype(np.int64)
        if self._level is None:
            # BioSemi keeps status flags above bit 15, and holds its unconnected upper inputs high.
            self._mask = 0xFF if codes[0] & 0xFF00 == 0xFF00 else 0xFFFF
            self._level = int(codes[0]) & self._mask
        levels = np.concatenate([[self._level], codes & self._mask])
        latest = np.where(np.concatenate([[True], known]), np.arange(len(levels)), 0)
        return levels[np.maximum.accumulate(latest)]
