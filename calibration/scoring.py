"""The streaming scorer: chunks and events in, scored trials out. Live runs and replays share it."""

import logging
import math
from functools import lru_cache

import numpy as np

from ..acquisition.feed import Item, Montage, Note
from ..decoder.artefacts import FLAT, MISSING
from ..decoder.epochs import TIMES, Cutter, Epoch
from ..decoder.template import Template
from ..decoder.trial import SCORED, ScoredTrial, Waveform
from .file import Calibration
from .training import AtChance, train

log = logging.getLogger(__name__)

NO_CALIBRATION = "no calibration"
TOO_MANY_GONE = "over 20% of the calibrated channels are gone"
AT_CHANCE = "the channels that are left decode at chance"
MAX_GONE = 0.2
STRIKES = 3
"""A channel is dropped when it spoils this many of `MEMORY` trials, and taken back after `MEMORY` clean ones."""
MEMORY = 10


class Scorer:
    """Gives one `ScoredTrial` for each event, in order. Nothing depends on the sizes of the chunks.

    When the set of working channels changes, the calibration is refitted to it and a `Note` of the kind
    `channels dropped` says so; its `names` are all the calibrated channels that are then out of use.
    """

    def __init__(self, calibration: Calibration | None, montage: Montage) -> None:
        self.calibration = calibration
        """The calibration in force: the one given, or its latest refit."""
        self._cutter = Cutter(montage.sfreq)
        self._channels = calibration and _Channels(calibration, montage)
        self._begun: tuple[np.ndarray, Template] | None = None
        self._gone: tuple[str, ...] = ()
        self._columns = np.empty(0, int)
        self._stopped: str | None = NO_CALIBRATION
        self._out: list[ScoredTrial | Note] = []
        if self._channels:
            self._adopt(self._channels, 0.0)

    def push(self, item: Item) -> list[ScoredTrial | Note]:
        if not isinstance(item, Note):
            self._cutter.push(item)
        elif item.kind == "strike" and self._channels:
            self._channels.strikes.append(item)
        while epoch := self._cutter.advance():
            if epoch.done:
                self._out.append(self._score(epoch))
                self._begun = None
            elif self.calibration and not self._stopped and epoch.data is not None:
                self._begun = self.calibration.decoder.begin(epoch.data[:, self._columns])
        out, self._out = self._out, []
        return out

    def finish(self) -> list[ScoredTrial | Note]:
        """The trials whose EEG never came."""
        out, self._out = self._out, []
        return out + [self._score(epoch) for epoch in self._cutter.finish()]

    def _score(self, epoch: Epoch) -> ScoredTrial:
        event = epoch.event
        if epoch.data is None:
            return ScoredTrial(event, str(epoch.fault))
        waveform = Waveform(TIMES, epoch.data)
        channels = self._channels
        if channels is None:
            return ScoredTrial(event, NO_CALIBRATION, waveform=waveform)
        channels.update(epoch.data, event.onset)
        if channels.gone != self._gone:
            self._adopt(channels, event.onset)
        if self._stopped or self.calibration is None:
            return ScoredTrial(event, str(self._stopped))
        decoder, data = self.calibration.decoder, epoch.data[:, self._columns]
        status, blamed = decoder.rule.judge(data)
        channels.blame([self.calibration.montage.names[index] for index in blamed], status)
        if status != SCORED:
            return ScoredTrial(event, status)
        if self._begun is None:
            self._begun = decoder.begin(data)
        return self.calibration.judge(event, decoder.score(self._begun, data[-1]), waveform)

    def _adopt(self, channels: "_Channels", time: float) -> None:
        """Put in force the calibration for the channels that work now."""
        gone, original = channels.gone, channels.calibration
        self._begun, self._stopped = None, None
        if len(gone) > MAX_GONE * len(original.montage.names):
            self._stopped = TOO_MANY_GONE
        elif refitted := channels.refit(gone):
            self.calibration = refitted
            self._columns = np.array([channels.column[name] for name in refitted.montage.names])
        else:
            self._stopped = AT_CHANCE
        if gone != self._gone:
            text = f"Channels out of use: {', '.join(gone)}" if gone else "All channels are back in use"
            text += f"; scoring stops, because {self._stopped}." if self._stopped else "; decoder refitted."
            log.warning("%s", text)
            self._out.append(Note(time, "channels dropped", {"names": list(gone), "text": text}))
        self._gone = gone


class _Channels:
    """Which calibrated channels are out of use: absent, struck out, or failing in the latest trials."""

    def __init__(self, calibration: Calibration, montage: Montage) -> None:
        self.calibration = calibration
        names = calibration.montage.names
        found = calibration.data.columns_in(montage).tolist()
        self.column = {name: index for name, index in zip(names, found, strict=True) if index >= 0}
        self.strikes: list[Note] = []
        self.refit = lru_cache(maxsize=4)(self._refit)
        self._present = montage.names
        self._struck: set[str] = set()
        self._failing: set[str] = set()
        self._spoilt: dict[str, list[int]] = {}
        self._trial = 0
        self.gone = self._list_gone()

    def update(self, epoch: np.ndarray, onset: float) -> None:
        """Before a trial: apply the operator's strikes, and take back channels that have recovered."""
        self._trial += 1
        while self.strikes and self.strikes[0].time <= onset:
            self._struck = set(self.strikes.pop(0).fields.get("names", ()))
            self.gone = self._list_gone()
        for name in tuple(self._failing):
            if not self._looks_usual(name, epoch[:, self.column[name]]):
                self._spoilt[name] = [self._trial]
            elif self._trial - self._spoilt[name][-1] >= MEMORY:
                self._failing.remove(name)
                self.gone = self._list_gone()

    def blame(self, names: list[str], status: str) -> None:
        """After a trial: note the channels that spoilt it. A fault of most channels is the amplifier's."""
        if not names or (status in (FLAT, MISSING) and len(names) == len(self.column) - len(self._failing)):
            return
        for name in names:
            recent = [trial for trial in self._spoilt.get(name, ()) if self._trial - trial < MEMORY]
            self._spoilt[name] = [*recent, self._trial]
            if len(self._spoilt[name]) >= STRIKES:
                self._failing.add(name)
        self.gone = self._list_gone()

    def _looks_usual(self, name: str, trace: np.ndarray) -> bool:
        usual = self.calibration.decoder.rule.step[self.calibration.montage.names.index(name)]
        size = math.sqrt(np.median(np.square(np.diff(trace))))
        return 0.1 * usual < size < 2 * usual

    def _list_gone(self) -> tuple[str, ...]:
        return tuple(
            name
            for name in self.calibration.montage.names
            if name not in self.column
            or name in self._failing
            or self._present[self.column[name]] in self._struck
        )

    def _refit(self, gone: tuple[str, ...]) -> Calibration | None:
        if not gone:
            return self.calibration
        try:
            return train(self.calibration.data.without(gone), self.calibration.patient)
        except AtChance:
            return None


def make_scorer(calibration: Calibration | None, montage: Montage) -> Scorer:
    """A scorer for a recording or a stream. Without a calibration, trials get a waveform but no score."""
    if calibration and calibration.montage.simulated and not montage.simulated:
        log.warning("This calibration is of a simulated patient: its scores say nothing about a person.")
    return Scorer(calibration, montage)
