"""Scrolling EEG with the trials and notes marked on it.

Like a chart recorder, it inks only the newest strip of its paper and moves the rest along. Drawing every
trace in every frame would take half a core.
"""

import math

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRect, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PyQt6.QtWidgets import QWidget

from ..reports import palette
from ..reports.levels import STATE_COLOURS, event_name, state_of
from ..reports.wording import clock
from .recent import HIGH_PASS, SHOWN_SECONDS, RecentEEG
from .scene import Scene
from .style import FADED, Align, Panel, button, font, tint

_ROWS = (64, 16)
_SCALES = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
"""µV for the length of the scale bar."""
_BAR = 14
_LEFT, _TOP, _BOTTOM = 58, 18, 16
_CLIP_ROWS = 4
"""A broken channel may stray this far before it is cut off, so that it cannot bury the others."""


class Traces(Panel):
    def __init__(self, scene: Scene) -> None:
        self._scene, self.chart = scene, Chart(scene)
        self._rows = button("", self.chart.change_rows, role="small")
        self._page = button("Next", self.chart.turn_page, "PgDown", role="small")
        smaller = button("Gain −", lambda: self.chart.change_scale(1), "Down", role="small")
        larger = button("Gain +", lambda: self.chart.change_scale(-1), "Up", role="small")
        super().__init__("EEG", self.chart, self._page, self._rows, smaller, larger)

    def refresh(self) -> None:
        montage, eeg = self._scene.montage, self._scene.eeg
        count = len(montage.names) if montage else 0
        self._rows.setVisible(count > _ROWS[1])
        self._rows.setText(f"Show {min(count, _ROWS[self.chart.rows == _ROWS[0]])}")
        self._page.setVisible(count > self.chart.rows)
        if eeg:
            self.caption.setText(f"{HIGH_PASS:g}–{eeg.low_pass:g} Hz, negative up")
        self.chart.advance()


class Chart(QWidget):
    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._scene = scene
        self.rows, self._first, self._scale = _ROWS[0], 0, _SCALES.index(100)
        self._paper = QPixmap()
        self._edge = 0
        """The paper's right edge, in device pixels from the start of the recording."""
        self._inked_until = -math.inf
        self._inked_as: tuple[object, ...] = ()
        self._staleness, self._chosen = "", None

    def change_rows(self) -> None:
        self.rows, self._first = _ROWS[self.rows == _ROWS[0]], 0
        self.change_scale(1 if self.rows == _ROWS[0] else -1)

    def change_scale(self, steps: int) -> None:
        self._scale = min(max(self._scale + steps, 0), len(_SCALES) - 1)

    def turn_page(self) -> None:
        self._first = self._first + self.rows if self._first + self.rows < len(self._all_names) else 0

    def wheelEvent(self, a0: QWheelEvent | None) -> None:
        if a0 and a0.angleDelta().y():
            self._first -= int(math.copysign(self.rows // 4, a0.angleDelta().y()))
            self._first = max(0, min(self._first, len(self._all_names) - self.rows))

    @property
    def _all_names(self) -> tuple[str, ...]:
        return self._scene.montage.names if self._scene.montage else ()

    @property
    def names(self) -> tuple[str, ...]:
        """The channels on the screen."""
        return self._all_names[self._first : self._first + self.rows]

    @property
    def _area(self) -> QRect:
        return self.rect().adjusted(_LEFT, _TOP, 0, -_BOTTOM)

    def advance(self) -> None:
        """Bring the paper up to date, and ask for as little repainting as that needs."""
        scene = self._scene
        if scene.chosen != self._chosen or not self.names:
            self._chosen = scene.chosen
            place = self._all_names.index(scene.chosen) if scene.chosen in self._all_names else 0
            self._first = place - place % self.rows
        inks = tuple(map(self._ink, self.names))
        look = (scene.eeg, self.size(), self.devicePixelRatioF(), self.names, self._scale, inks)
        if look != self._inked_as or scene.now < self._inked_until:
            self._inked_as, self._inked_until = look, -math.inf
            self._paper = QPixmap(self._area.size() * self.devicePixelRatioF())
            self._paper.fill(QColor(palette.PAPER))
            self.update()
        if scene.eeg and scene.now > self._inked_until and not self._paper.isNull():
            self._ink_strip(scene.eeg, inks)
            self.update(self.rect().adjusted(_LEFT, 0, 0, 0))
        if scene.staleness != self._staleness:
            self._staleness = scene.staleness
            self.update()

    def _ink(self, name: str) -> str:
        if name in self._scene.unused:
            return FADED
        if self._scene.quality.get(name, "good") != "good":
            return palette.ALERT
        return palette.LOW if name == self._scene.chosen else palette.INK

    def _ink_strip(self, eeg: RecentEEG, inks: tuple[str, ...]) -> None:
        width, height = self._paper.width(), self._paper.height()
        per_second = width / SHOWN_SECONDS
        edge = math.ceil(eeg.now * per_second)
        # The last columns are inked again, since their lines ended at what was then the newest sample.
        since = max(self._inked_until - 0.05, eeg.now - SHOWN_SECONDS)
        left = max(0, math.floor(since * per_second) - edge + width)
        if left:
            self._paper.scroll(self._edge - edge, 0, self._paper.rect())
        self._edge, self._inked_until = edge, eeg.now
        times, data = eeg.shown(since - 2 / per_second)
        strip = QRect(left, 0, width - left, height)
        with QPainter(self._paper) as painter:
            painter.setClipRect(strip)
            painter.fillRect(strip, QColor(palette.PAPER))
            painter.setPen(QColor("#E6E9ED"))
            for second in range(math.floor(since), math.ceil(eeg.now) + 1):
                x = round(second * per_second) - edge + width
                painter.drawLine(x, 0, x, height)
            if len(times) < 2:
                return
            pitch = height / (len(inks) + 1)
            gain = _BAR * self.devicePixelRatioF() / _SCALES[self._scale]
            reach = _CLIP_ROWS * pitch
            swing = (gain * data[:, self._first : self._first + len(inks)].T).clip(-reach, reach)
            y = pitch * np.arange(1, len(inks) + 1)[:, None] + swing
            # A column of NaN lifts the pen between channels.
            y = np.column_stack([y, np.full(len(y), np.nan)])
            x = np.append(times * per_second - edge + width, 0)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for ink in dict.fromkeys(inks):
                lines = y[np.array(inks) == ink]
                painter.setPen(pg.mkPen(ink))
                painter.drawPath(pg.arrayToQPath(np.tile(x, len(lines)), lines.ravel(), connect="finite"))

    def paintEvent(self, a0: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(palette.PAPER))
            painter.drawPixmap(self._area, self._paper)
            if a0 and a0.rect().left() < _LEFT:
                self._paint_names(painter)
                self._paint_scale_bar(painter)
            painter.setClipRect(self.rect().adjusted(_LEFT, 0, 0, 0))
            painter.setFont(font(11))
            if self._scene.now:
                self._paint_marks(painter)
                self._paint_times(painter)
            if self._staleness:
                self._paint_staleness(painter)

    def _x(self, time: float) -> float:
        return (
            self.width() + time * self._area.width() / SHOWN_SECONDS - self._edge / self.devicePixelRatioF()
        )

    def _paint_names(self, painter: QPainter) -> None:
        pitch = self._area.height() / (len(self.names) + 1)
        staggered = pitch < 11
        painter.setFont(font(9 if staggered else min(12, pitch - 1)))
        for place, name in enumerate(self.names):
            right = _LEFT - 4 - (27 if staggered and place % 2 == 0 else 0)
            ink = self._ink(name)
            painter.setPen(QColor(palette.MUTED if ink == palette.INK else ink))
            box = QRectF(0, _TOP + (place + 1) * pitch - 8, right, 16)
            painter.drawText(box, Align.AlignRight | Align.AlignVCenter, name)

    def _paint_marks(self, painter: QPainter) -> None:
        scene, area = self._scene, self._area
        oldest = scene.now - SHOWN_SECONDS - 1
        outcomes = {trial.event.onset: trial for trial in scene.trials[-40:]}
        for event in (event for event in scene.events if oldest < event.onset <= scene.now):
            text, colour, trial = event_name(event), palette.UNCERTAIN, outcomes.get(event.onset)
            if trial and math.isfinite(trial.p_high + event.snr_db) and not scene.scores_hidden:
                state = state_of(trial.p_high)
                text, colour = f"{event_name(event, '')} {state}", STATE_COLOURS[state]
            x = self._x(event.onset)
            width = max(2.0, self._x(event.onset + min(event.duration, 1.0)) - x)
            painter.fillRect(QRectF(x, area.top(), width, area.height()), tint(colour, 0.22))
            self._flag(painter, x, 0, text, colour)
        for marker in (marker for marker in scene.markers if marker.time > oldest):
            self._flag(painter, self._x(marker.time), 0, marker.label, FADED)
        for place, entry in enumerate(scene.entries[-10:], start=max(0, len(scene.entries) - 10)):
            if entry.time > oldest:
                self._flag(painter, self._x(entry.time), _TOP + 18 * (place % 3), entry.label, palette.INK)

    def _flag(self, painter: QPainter, x: float, top: int, text: str, colour: str) -> None:
        box = QRectF(x, top, painter.fontMetrics().horizontalAdvance(text) + 8, 16)
        painter.fillRect(QRectF(x, top, 1, self._area.bottom() - top), QColor(colour))
        painter.fillRect(box, QColor(colour))
        painter.setPen(QColor(palette.INK if colour in (palette.HIGH, FADED) else palette.PAPER))
        painter.drawText(box, Align.AlignCenter, text)

    def _paint_times(self, painter: QPainter) -> None:
        painter.setPen(QColor(palette.MUTED))
        now = self._scene.now
        for second in range(max(0, 2 * math.ceil((now - SHOWN_SECONDS) / 2)), math.ceil(now), 2):
            painter.drawText(QPointF(self._x(second) + 2, self.height() - 3), clock(second))

    def _paint_scale_bar(self, painter: QPainter) -> None:
        painter.fillRect(0, self.height() - _BAR - 1, 2, _BAR, QColor(palette.INK))
        painter.setPen(QColor(palette.INK))
        painter.setFont(font(11))
        painter.drawText(5, self.height() - 3, f"{_SCALES[self._scale]} µV")

    def _paint_staleness(self, painter: QPainter) -> None:
        # A paused replay is there to be read, so it is hardly veiled.
        at_rest = self._scene.at_rest
        painter.fillRect(self.rect(), tint(palette.PANEL, 0.3 if at_rest else 0.8))
        painter.setFont(font(14 if at_rest else 24, bold=True))
        box = painter.boundingRect(self._area, Align.AlignCenter, self._staleness).adjusted(-14, -6, 14, 6)
        if at_rest:
            box.moveBottom(self._area.bottom() - 6)
        painter.fillRect(box, QColor(palette.MUTED if at_rest or not self._scene.now else palette.ALERT))
        painter.setPen(QColor(palette.PAPER))
        painter.drawText(box, Align.AlignCenter, self._staleness)
