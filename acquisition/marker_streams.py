"""Marker streams and logs: their samples as labels and entries, on the recorder's clock."""

import json
import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from .clock import WILDEST_STAMP
from .feed import ALERT, Event, Note
from .header import LOG_VERSION, StreamHeader
from .offsets import Offsets


@dataclass
class Message:
    """A marker's label, or an entry of a log."""

    content: str | dict[str, Any]
    stamp: float
    arrival: int
    """How many EEG samples had been received when it came."""
    moment: float = math.nan
    """On the recorder's clock."""
    lap: int = 0

    @property
    def is_note(self) -> bool:
        return isinstance(self.content, dict) and self.content["kind"] != "trial"

    def note(self, time: float) -> Note:
        fields = dict(self.content) if isinstance(self.content, dict) else {}
        return Note(time, fields.pop("kind"), fields)


class MarkerStream:
    """The messages of one stream that are not yet placed in the EEG. Their stamps are never smoothed."""

    def __init__(self, header: StreamHeader) -> None:
        if (header.log_version or 0) > LOG_VERSION:
            raise ValueError(f"The log {header.name!r} was written by a newer Limen. Update this one.")
        self.header = header
        self.offsets = Offsets()
        self.unsynchronised: deque[Message] = deque()
        self.waiting: deque[Message] = deque()
        self._last: tuple[str, float] = ("", -math.inf)

    def decode(self, values: np.ndarray, stamps: np.ndarray, arrival: int) -> list[Message]:
        return [
            Message(content, stamp, arrival)
            for row, stamp in zip(values.tolist(), stamps.tolist(), strict=True)
            if abs(stamp) < WILDEST_STAMP
            for content in self._contents(row, stamp)
        ]

    def synchronise(self, overdue: float) -> None:
        """Move messages to `waiting`. Those that came before sample `overdue` wait for no clock offset."""
        while self.unsynchronised:
            message = self.unsynchronised[0]
            offset = self.offsets.at(message.stamp, wait=message.arrival >= overdue)
            if offset is None:
                return
            message.moment, message.lap = message.stamp + offset, self.offsets.lap
            self.waiting.append(self.unsynchronised.popleft())

    def _contents(self, row: list[Any], stamp: float) -> list[str | dict[str, Any]]:
        if self.header.log_version:
            return [_entry(str(row[0]))]
        if self.header.format == "string":
            # Some connectors send the return of the port to zero as a marker.
            return [] if row[0].strip() in ("0", "-1") else [row[0]]
        if self.header.type == "annotations":
            # mne-lsl's player gives each label a channel.
            return [label for label, value in zip(self.header.labels, row, strict=True) if value]
        label, (last, last_stamp) = f"{row[0]:.15g}", self._last
        self._last = (label, stamp)
        # In a regular stream a code lasts as long as its pulse.
        held = self.header.sfreq and label == last and stamp - last_stamp < 1.5 / self.header.sfreq
        return [] if held or label in ("0", "-0", "-1", "nan") else [label]


def encode_entry(entry: dict[str, Any]) -> str:
    """A log entry as JSON; NumPy's numbers and arrays become plain ones."""
    return json.dumps(entry, default=lambda value: value.tolist())


def _entry(text: str) -> dict[str, Any]:
    try:
        entry = json.loads(text)
        if not isinstance(entry["kind"], str):
            raise TypeError
        if entry["kind"] == "trial":
            Event.of(entry, 0.0, 0.0 - (entry.get("trigger_lag") or 0))
        elif entry["kind"] == "codes":
            for trial in entry["codes"].values():
                Event.of(trial, 0.0, 0.0)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return {"kind": ALERT, "text": "An entry of the log is damaged, and was skipped."}
    return entry
