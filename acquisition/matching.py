"""Makes trials from markers: by the session's trial records, or by a table of codes."""

import math
from bisect import insort
from dataclasses import dataclass
from typing import Any

from .feed import MARKER, Event, Item, Note
from .timeline import Place
from .triggers import Codes, marker_key

NO_TRIGGER = "no trigger"
NO_RECORD = "trigger without a trial record"
STAMP_IS_ONSET = "stamp_is_onset"
"""Set in a trial record that needs no trigger, because its stamp is on the EEG's own time axis."""

_TRIGGER_WINDOW = 1.0
"""Seconds by which a trigger may differ from its record's time. Codes recur only after many trials."""
_TWINS = 0.2
"""Seconds within which a code that comes by two ways, such as a channel and a stream, is one and the same."""
_RECORD_DELAY = 5.0


@dataclass(frozen=True)
class Marker:
    place: Place
    label: str
    source: int
    """The number of its stream, or of its trigger channel."""
    from_channel: bool = False
    fault: str | None = None


@dataclass(frozen=True)
class TrialRecord:
    place: Place
    entry: dict[str, Any]
    fault: str | None = None


class Matcher:
    """Collects markers and trial records, and gives events and notes in the order of their times.

    It waits by the EEG's time and by no other clock, so a replay decides as the live session did.
    """

    def __init__(self, sfreq: float, codes: Codes | None) -> None:
        self.codes = codes or {}
        self.expects_records = False
        """Whether a trial record may still come for a trigger."""
        self.has_records = False
        """Whether triggers are Limen's own, so that one without a record is a lost trial."""
        self._sfreq = sfreq
        self._markers: list[Marker] = []
        self._records: list[TrialRecord] = []

    def add(self, item: Marker | TrialRecord) -> None:
        if isinstance(item, Marker):
            insort(self._markers, item, key=lambda marker: marker.place.time)
        else:
            insort(self._records, item, key=lambda record: record.place.time)

    def release(self, now: float) -> list[Item]:
        """All that is settled once the EEG has reached `now`; everything, if that is infinite."""
        items: list[Item] = []
        while self._records:
            record = self._records[0]
            items += self._release_markers(before=record.place.time - 2 * _TRIGGER_WINDOW)
            event = self._match(record, now)
            if event is None:
                return items
            del self._records[0]
            # Records come in order, so none will come for an earlier trigger.
            items += [*self._release_markers(before=event.onset - _TWINS), event]
        while self._markers and now >= self._markers[0].place.time + self._patience(self._markers[0]):
            items.append(self._explain(self._take(self._markers[0])))
        return items

    def _match(self, record: TrialRecord, now: float) -> Event | None:
        entry, place = dict(record.entry), record.place
        if entry.pop(STAMP_IS_ONSET, False):
            return Event.of(entry, place.time, place.sample, record.fault or place.fault)
        lag, code = entry.get("trigger_lag") or 0.0, str(entry.get("code"))
        due = place.time + lag
        near = (marker for marker in self._markers if abs(marker.place.time - due) <= _TRIGGER_WINDOW)
        trigger = next((marker for marker in near if marker_key(marker.label) == code), None)
        if now < (trigger.place.time if trigger else due + _TRIGGER_WINDOW) + _TWINS:
            return None
        if trigger is None:
            return Event.of(entry, place.time, place.sample, record.fault or place.fault or NO_TRIGGER)
        place = self._take(trigger).place
        return Event.of(entry, place.time - lag, place.sample - lag * self._sfreq, place.fault)

    def _release_markers(self, before: float) -> list[Item]:
        items = []
        while self._markers and self._markers[0].place.time < before:
            items.append(self._explain(self._take(self._markers[0])))
        return items

    def _take(self, marker: Marker) -> Marker:
        """Remove a marker and its twin, if it has one. The one from the channel is exact to the sample."""
        self._markers.remove(marker)
        for other in self._markers:
            if other.place.time > marker.place.time + _TWINS:
                break
            close = other.place.time >= marker.place.time - _TWINS
            if close and self._are_twins(marker, other):
                self._markers.remove(other)
                return other if other.from_channel else marker
        return marker

    def _are_twins(self, one: Marker, other: Marker) -> bool:
        key = marker_key(one.label)
        if (one.source, one.from_channel) == (other.source, other.from_channel):
            # A marker that was sent twice would make two trials of the same EEG.
            at_once = abs(one.place.time - other.place.time) < 1 / self._sfreq
            return at_once and key in self.codes and key == marker_key(other.label)
        return key == marker_key(other.label) and (
            one.from_channel or other.from_channel or key in self.codes
        )

    def _could_be_own(self, marker: Marker) -> bool:
        key = marker_key(marker.label)
        return key not in self.codes and key.isdecimal() and len(key) <= 3 and 1 <= int(key) <= 255

    def _patience(self, marker: Marker) -> float:
        awaited = self.has_records or (self.expects_records and not self.codes)
        return _RECORD_DELAY if awaited and self._could_be_own(marker) else _TWINS

    def _explain(self, marker: Marker) -> Event | Note:
        place, key = marker.place, marker_key(marker.label)
        if key in self.codes:
            return Event.of(self.codes[key], place.time, place.sample, marker.fault or place.fault)
        if self.has_records and self._could_be_own(marker):
            return Event.of({"code": int(key), "block": 0}, place.time, place.sample, NO_RECORD)
        sample = {} if math.isnan(place.sample) else {"sample": round(place.sample, 3)}
        return Note(place.time, MARKER, {"label": marker.label, **sample})
