"""The steps of a guided session: where it stands, what the step in hand found, and the way on."""

from collections.abc import Callable

from PyQt6.QtWidgets import QLabel, QWidget

from ..session.updates import Action, Step
from .scene import Scene
from .style import Align, button, column, label, row, set_role, squeezable

_MARKS = {"done": "✓", "failed": "✕"}
_REVEALING = ("hearing", "calibration", "passive")
"""Steps whose result is hidden along with the scores."""


class Steps(QWidget):
    def __init__(self, scene: Scene, send: Callable[[Action], None], submit_form: Callable[[], None]) -> None:
        super().__init__()
        self._scene, self._send, self._submit_form = scene, send, submit_form
        self._chips: list[QLabel] = []
        self._chip_row = row(gap=3)
        self.repeat = button("Repeat step  (F5)", lambda: send(Action("repeat")), "F5")
        self.next = button("", self._next, "Return", "Enter")
        self.next.setMinimumWidth(210)
        self.found, self.remedy = label(role="found", wrap=True), label(role="remedy", wrap=True)
        top = row((self._chip_row, 1), self.repeat, self.next)
        self.setLayout(column(top, row((self.found, 1), (self.remedy, 1))))

    def refresh(self) -> None:
        progress, step = self._scene.progress, self._scene.step
        self.setVisible(bool(progress.steps))
        while len(self._chips) < len(progress.steps):
            self._chips.append(chip := squeezable(label(role="step")))
            chip.setAlignment(Align.AlignCenter)
            self._chip_row.addWidget(chip, 1)
        for place, (chip, each) in enumerate(zip(self._chips, progress.steps, strict=False), start=1):
            chip.setText(f"{_MARKS.get(each.state, place)}  {each.title}")
            set_role(chip, "current" if each is step else "failed" if each.state == "failed" else "step")
        self.repeat.setEnabled("repeat" in progress.actions)
        self.next.setEnabled("next" in progress.actions or self._takes_form)
        self.next.setVisible(progress.current != "report")
        self.next.setText(self._next_words(step))
        failed = step is not None and step.state == "failed"
        set_role(self.next, "" if failed else "primary")
        set_role(self.repeat, "primary" if failed else "")
        found, remedy = self._result(step)
        for line, text in ((self.found, found), (self.remedy, remedy and f"What to do: {remedy}")):
            line.setText(text)
            line.setVisible(bool(text))

    def _result(self, step: Step | None) -> tuple[str, str]:
        if step is None or step.key == "report":
            return "", ""
        if self._scene.scores_hidden and step.key in _REVEALING:
            return step.found and "The result is hidden with the scores.", ""
        return step.found, step.remedy

    @property
    def _takes_form(self) -> bool:
        return self._scene.progress.current == "form" and "form" in self._scene.progress.actions

    def _next_words(self, step: Step | None) -> str:
        steps = self._scene.progress.steps
        if step and step.state == "failed":
            return "Go on anyway  (Enter)"
        later = steps[steps.index(step) + 1 :] if step else ()
        # A resumed session has done some of them.
        following = [each for each in later if each.state in ("to do", "running")]
        return f"{following[0].title} ▸  (Enter)" if following else "Next step  (Enter)"

    def _next(self) -> None:
        if self._takes_form:
            self._submit_form()
        else:
            self._send(Action("next"))
