"""One person's trials and continuous EEG at the low rate: everything that a fit needs."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from ..acquisition.channels import match_channels
from ..acquisition.feed import Chunk, Event, Item, Montage, Note
from ..acquisition.recording import Recording
from ..decoder.artefacts import ArtefactRule, failed_channels, fit_rule
from ..decoder.epochs import TIMES, Cutter, Epoch
from ..decoder.filtering import STEP, WIDTH, first_tap, n_taps, smooth
from ..decoder.noise import NoiseModel, fit_noise
from ..decoder.trial import SCORED

log = logging.getLogger(__name__)

TOO_LITTLE = "too little usable EEG"
MIN_TRIALS_FOR_RULE = 3
MAX_SPOILT = 0.05
"""A channel that spoils a larger share of the trials is left out."""
_ROUNDING = 1e-9
"""µV. The filter leaves less than this of the constant values that a frozen amplifier repeats."""


@dataclass(frozen=True, eq=False)
class TrialSet:
    """Trials in order. Statuses and the noise model are worked out when first needed, blind to the levels."""

    montage: Montage
    """The channels in use."""
    events: tuple[Event, ...]
    block: np.ndarray
    """Each trial's block; blocks of different recordings never share a number."""
    epochs: np.ndarray
    """µV less the baseline's mean, (n_trials, n_times, n_channels); NaN where there is no EEG."""
    muscle: np.ndarray
    """Mean square of the full-rate first differences under the same windows, µV²: muscle and mains."""
    continuous: tuple[np.ndarray, ...]
    """Stretches of EEG without gaps at the rate of the epochs, each (n_samples, n_channels), µV."""
    recorded: tuple[str, ...]
    """All the channels of the (first) recording, in its order."""

    def __len__(self) -> int:
        return len(self.events)

    @property
    def times(self) -> np.ndarray:
        return TIMES

    @property
    def dropped(self) -> tuple[str, ...]:
        """Channels that were left out: struck, dead, or missing from one of the recordings."""
        return tuple(name for name in self.recorded if name not in self.montage.names)

    def columns_in(self, present: Montage) -> np.ndarray:
        """Where the channels in use are in another montage, or −1."""
        found = match_channels(replace(self.montage, names=self.recorded), present)
        return found[[self.recorded.index(name) for name in self.montage.names]]

    @cached_property
    def snr_db(self) -> np.ndarray:
        return np.array([event.snr_db for event in self.events], float)

    @cached_property
    def rule(self) -> ArtefactRule | None:
        """None if there is too little EEG to tell what is usual."""
        whole = self.epochs[np.isfinite(self.epochs).all((1, 2))]
        whole = whole[(np.abs(whole) > _ROUNDING).any((1, 2))]
        return fit_rule(whole) if len(whole) >= MIN_TRIALS_FOR_RULE else None

    @cached_property
    def status(self) -> np.ndarray:
        """`SCORED` for each trial that can be, else the reason."""
        rule = self.rule
        statuses = [
            event.fault or (rule.judge(epoch) if rule else TOO_LITTLE)
            for event, epoch in zip(self.events, self.epochs, strict=True)
        ]
        return np.array(statuses, dtype=object)

    @property
    def scored(self) -> np.ndarray:
        return np.asarray(self.status == SCORED, bool)

    @cached_property
    def noise(self) -> NoiseModel:
        return fit_noise(self.continuous)

    def subset(self, mask: np.ndarray | slice) -> "TrialSet":
        """Some of the trials, with all of the continuous EEG and the same artefact rule and noise model."""
        chosen = np.arange(len(self))[mask]
        events = tuple(self.events[index] for index in chosen)
        part = replace(
            self, events=events, block=self.block[mask], epochs=self.epochs[mask], muscle=self.muscle[mask]
        )
        vars(part).update(rule=self.rule, **({"noise": self.noise} if "noise" in vars(self) else {}))
        return part

    def without(self, names: Iterable[str]) -> "TrialSet":
        """The same trials on fewer channels."""
        gone = set(names) & set(self.montage.names)
        if not gone:
            return self
        return self._pick([index for index, name in enumerate(self.montage.names) if name not in gone])

    def against_average(self) -> "TrialSet":
        """The same trials under the average reference. A decoder fitted to them takes any reference."""
        epochs, *continuous = (
            data - data.mean(-1, np.float64, keepdims=True) for data in (self.epochs, *self.continuous)
        )
        # In single precision, the rounding of large offsets would pass for a source common to all channels.
        return replace(self, epochs=epochs.astype(np.float32), continuous=tuple(continuous))

    def _pick(self, columns: Sequence[int]) -> "TrialSet":
        return replace(
            self,
            montage=replace(self.montage, names=tuple(self.montage.names[index] for index in columns)),
            epochs=self.epochs.take(columns, 2),
            muscle=self.muscle.take(columns, 2),
            continuous=tuple(segment.take(columns, 1) for segment in self.continuous),
        )

    def _without_failing_channels(self) -> "TrialSet":
        """Leave out the dead channels, then those that keep causing artefacts."""
        cut = np.array([not event.fault for event in self.events], bool)
        if not cut.any() or not self.montage.names:
            return self
        data = self._without_often(failed_channels(self.epochs[cut]))
        while rule := data.rule:
            # A channel that is merely noisy at times is worth more with its weights than left out.
            faulty = np.array([rule.faulty(epoch) for epoch in data.epochs[cut]])
            fewer = data._without_often(faulty & ~data.scored[cut, None])
            if fewer is data:
                break
            data = fewer
        return data

    def _without_often(self, faulty: np.ndarray) -> "TrialSet":
        """`faulty` is (n_trials, n_channels). A trial in which most channels fail counts against none."""
        count = faulty[faulty.mean(1) <= 0.5].sum(0)
        often = (count > max(MAX_SPOILT * len(faulty), 2)) | faulty.all(0)
        return self.without(np.compress(often, self.montage.names).tolist())


class _Collector:
    """Gathers a `TrialSet` from one recording. It keeps nothing at the full rate."""

    def __init__(self, montage: Montage) -> None:
        self.montage = montage
        self._cutter = Cutter(montage.sfreq)
        self._events: list[Event] = []
        self._epochs: list[np.ndarray] = []
        self._muscle: list[np.ndarray] = []
        self._segments: list[list[np.ndarray]] = []
        self._first_centre = 0.0
        self._n_smoothed = 0
        self._struck: tuple[str, ...] = ()

    def push(self, item: Item) -> None:
        if isinstance(item, Note):
            if item.kind == "strike":
                self._struck = tuple(item.fields.get("names", ()))
            return
        if isinstance(item, Chunk):
            self._extend_continuous(least=1 if item.after_gap else round(4 / STEP))
            if item.after_gap or not self._segments:
                self._segments.append([])
                self._first_centre, self._n_smoothed = item.start + WIDTH * self.montage.sfreq / 2, 0
        self._cutter.push(item)
        while epoch := self._cutter.advance():
            if epoch.done:
                self._keep(epoch)

    def finish(self) -> None:
        """Say that the feed has ended, so that trials still waiting for their EEG get a reason."""
        for epoch in self._cutter.finish():
            self._keep(epoch)

    def _as_recorded(self) -> TrialSet:
        self._extend_continuous(least=1)
        shape = (len(self._events), len(TIMES), len(self.montage.names))
        return TrialSet(
            self.montage,
            tuple(self._events),
            np.array([event.block for event in self._events], int),
            np.array(self._epochs, np.float32).reshape(shape),
            np.array(self._muscle, np.float32).reshape(shape),
            tuple(np.concatenate(parts) for parts in self._segments if parts),
            self.montage.names,
        )

    def _keep(self, epoch: Epoch) -> None:
        self._events.append(replace(epoch.event, fault=epoch.fault))
        if epoch.data is None:
            nothing = np.full((len(TIMES), len(self.montage.names)), np.nan, np.float32)
            self._epochs.append(nothing)
            self._muscle.append(nothing)
            return
        centres = epoch.event.sample + TIMES * self.montage.sfreq
        start, raw = self._read(centres)
        power = np.square(np.diff(raw, axis=0, prepend=raw[:1]))
        self._epochs.append(epoch.data)
        self._muscle.append(smooth(power, start, centres, self.montage.sfreq).astype(np.float32))

    def _extend_continuous(self, least: int) -> None:
        """Smooth the samples that have come since the last time, if they give at least so many rows."""
        sfreq = self.montage.sfreq
        room = self._cutter.buffer.stop - 2 - WIDTH * sfreq / 2 - self._first_centre
        total = math.floor(room / (STEP * sfreq)) + 1
        if self._segments and total - self._n_smoothed >= least:
            for row in range(self._n_smoothed, total, 1000):
                centres = self._first_centre + STEP * sfreq * np.arange(row, min(row + 1000, total))
                start, raw = self._read(centres)
                self._segments[-1].append(smooth(raw, start, centres, sfreq).astype(np.float32))
            self._n_smoothed = total

    def _read(self, centres: np.ndarray) -> tuple[int, np.ndarray]:
        sfreq = self.montage.sfreq
        start = first_tap(centres[0], sfreq)
        return start, self._cutter.buffer.read(start, first_tap(centres[-1], sfreq) + n_taps(sfreq))


def collect(recordings: Iterable[Recording], exclude: Iterable[str] = ()) -> TrialSet:
    """The trials of one person's recordings, on the working channels that all of them have."""
    collectors = []
    for recording in recordings:
        collector = _Collector(recording.montage)
        shown = {"desc": "Reading", "unit": "s", "unit_scale": True, "delay": 2, "leave": False}
        with tqdm(total=recording.duration, disable=None, **shown) as bar:
            for item in recording.items():
                collector.push(item)
                if isinstance(item, Chunk):
                    bar.update(len(item.data) / recording.montage.sfreq)
        collector.finish()
        collectors.append(collector)
    if not collectors:
        raise ValueError("No recording was given.")
    data = _pool(collectors, exclude)
    if data.dropped:
        log.info("Channels left out as struck, dead, noisy or absent: %s.", ", ".join(data.dropped))
    return data


def _pool(collectors: Sequence[_Collector], exclude: Iterable[str]) -> TrialSet:
    parts = [collector._as_recorded() for collector in collectors]
    first = parts[0].montage
    matches = [match_channels(first, part.montage) for part in parts]
    shared = [index for index in range(len(first.names)) if all(found[index] >= 0 for found in matches)]
    if len(shared) < len(first.names) / 2:
        raise ValueError(
            f"The recordings share only {len(shared)} of {len(first.names)} channels. "
            "Give recordings made with the same cap, or give them one at a time."
        )
    parts = [part._pick(found[shared].tolist()) for part, found in zip(parts, matches, strict=True)]
    _refuse_copies(parts)
    pooled = TrialSet(
        replace(parts[0].montage, simulated=any(part.montage.simulated for part in parts)),
        tuple(event for part in parts for event in part.events),
        _number_blocks(parts),
        np.concatenate([part.epochs for part in parts]),
        np.concatenate([part.muscle for part in parts]),
        tuple(segment for part in parts for segment in part.continuous),
        first.names,
    )
    struck = [name for collector in collectors for name in collector._struck]
    return pooled.without([*exclude, *struck])._without_failing_channels()


def _number_blocks(parts: Sequence[TrialSet]) -> np.ndarray:
    """The trials' blocks, moved up where a recording's numbers would clash with an earlier one's."""
    blocks = parts[0].block
    for part in parts[1:]:
        shift = max(blocks.max() + 1 - part.block.min(), 0) if len(blocks) and len(part) else 0
        blocks = np.concatenate([blocks, part.block + shift])
    return blocks


def _refuse_copies(parts: Sequence[TrialSet]) -> None:
    """A trial that is in two recordings would be scored by a decoder that has seen it."""
    seen: dict[bytes, int] = {}
    for number, part in enumerate(parts, 1):
        for epoch in part.epochs[np.isfinite(part.epochs).all((1, 2))]:
            rounded = np.round(epoch[:, :4]).astype(int)
            if (
                rounded.std(0).max(initial=0) > 1
                and (first := seen.setdefault(rounded.tobytes(), number)) != number
            ):
                raise ValueError(
                    f"Recordings {first} and {number} hold the same trials. Give only one of them."
                )
