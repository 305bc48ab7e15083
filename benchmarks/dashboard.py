"""The dashboard's frame rate and load on 64 channels, beside plain pyqtgraph drawing the traces alone.

Run it on a screen, or with `xvfb-run -s "-screen 0 1920x1080x24" python -m benchmarks.dashboard`.
"""

import time

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from limen.acquisition.feed import Chunk, Event, Montage
from limen.app.dashboard.window import FRAME_MILLISECONDS, Window, application
from limen.app.session.updates import Fitted, Progress
from limen.app.simulation.background import CAP
from limen.decoder.trial import SCORED, ScoredTrial, Waveform
from limen.models.states import fit_states

SFREQ, CHUNK = 500, 10
EARLIER_TRIALS, INTERVAL = 1200, 2.5
SECONDS = 15
SIZE = (1920, 1080)

rng = np.random.default_rng(0)
EEG = rng.normal(0, 25, (20 * SFREQ, len(CAP)))


class Session:
    """Fifty minutes into a session, with 20 ms chunks and trials arriving in real time."""

    def __init__(self):
        self.levels = rng.choice([np.nan, -13, -11, -9, -7, -5], 2 * EARLIER_TRIALS)
        high = rng.random(len(self.levels)) < 1 / (1 + np.exp(-9 - self.levels))
        self.scores = rng.normal(2.0 * high)
        self.states = fit_states(self.scores, self.levels)
        self.sample, self.trial = int((EARLIER_TRIALS * INTERVAL - 10) * SFREQ), 0
        self.start = None

    def poll(self):
        updates = []
        if self.start is None:
            self.start = time.perf_counter() - EARLIER_TRIALS * INTERVAL
            actions = frozenset({"stop", "pause", "note"})
            updates += [Montage(CAP, SFREQ, simulated=True), Fitted(self.states, 0.9)]
            updates.append(Progress("Benchmark", "running", actions=actions))
        now = time.perf_counter() - self.start
        while self.sample + CHUNK <= now * SFREQ:
            updates.append(Chunk(EEG[self.sample % len(EEG) :][:CHUNK], self.sample, self.sample / SFREQ))
            self.sample += CHUNK
        while self.trial * INTERVAL + 1 <= now:
            onset, level, score = self.trial * INTERVAL, self.levels[self.trial], self.scores[self.trial]
            event = Event(onset, onset * SFREQ, 0.2, "a", level, 1)
            waveform = Waveform(np.arange(-15, 25) / 25, rng.normal(0, 10, (40, len(CAP))))
            evidence = self.states.log_bf(score, level), self.states.p_high(score, level)
            updates += [event, ScoredTrial(event, SCORED, score, *evidence, waveform)]
            self.trial += 1
        return updates

    def send(self, action):
        pass


def plain_traces():
    """One curve a channel, with fixed ranges, 1,000 points and a thin pen: pyqtgraph at its fastest."""
    plot = pg.PlotWidget(background="w")
    plot.setRange(xRange=(0, 1000), yRange=(-1, len(CAP)))
    curves = [pg.PlotCurveItem(pen="k", skipFiniteCheck=True) for _ in CAP]
    for curve in curves:
        plot.addItem(curve)
    traces = EEG[::5].T / 200 + np.arange(len(CAP))[:, None]

    def draw():
        first = int(time.perf_counter() * 100) % 1000
        for curve, trace in zip(curves, traces, strict=True):
            curve.setData(trace[first : first + 1000])

    timer = QTimer(plot, interval=FRAME_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer, timeout=draw)
    timer.start()
    return plot


class Paints(QObject):
    def __init__(self, widget):
        super().__init__()
        self.times = []
        widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.times.append(time.perf_counter())
        return False


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(int(1000 * seconds), loop.quit)
    loop.exec()


def measure(name, window, traces):
    """Count the frames in which the traces were really painted. Returns the CPU time of one."""
    window.show()
    wait(2)
    paints, cpu = Paints(traces), time.process_time()
    wait(SECONDS)
    cpu, gaps = time.process_time() - cpu, np.diff(paints.times)
    window.hide()
    print(
        f"{name:32} {1 / gaps.mean():5.1f} frames/s   longest gap {1000 * gaps.max():4.0f} ms   "
        f"{1000 * cpu / len(paints.times):5.1f} ms of CPU a frame   {cpu / SECONDS:4.0%} of a core"
    )
    return cpu / len(paints.times)


def main():
    application()
    window = Window(Session())
    window.resize(*SIZE)
    window.timer.start()
    ours = measure("Limen, the whole dashboard", window, window.traces.chart)
    window.timer.stop()
    plot = plain_traces()
    plot.resize(window.traces.size())
    theirs = measure("pyqtgraph curves, traces alone", plot, plot.viewport())
    print(f"{len(CAP)} channels at {SFREQ} Hz, {SIZE[0]} × {SIZE[1]}: {theirs / ours:.1f} times less CPU")


if __name__ == "__main__":
    main()
