"""Which of a session's parts are running, and the starting of those that are not."""

from pathlib import Path

from ..folder import next_recording, recordings_in
from ..rigs.rig import Lost, Part, Rig
from ..setup import Setup

_WHAT_TO_DO: dict[Part, str] = {
    "stimulus": "The sound has stopped, and the recording goes on. Resume to start it again.",
    "recorder": "The recording is whole up to its last second. Resume to go on in a new file.",
    "scorer": "Nothing is lost: a new one is catching up from the recording.",
}
_MOST_SCORER_DEATHS = 5


class Crew:
    def __init__(self, setup: Setup, rig: Rig) -> None:
        self._setup, self._rig = setup, rig
        self.recordings: list[Path] = []
        """In order. The last is the one being written."""
        self.calibration = setup.calibration
        self.starting: set[Part] = set()
        self.arriving = False
        """Whether the recorder is getting EEG."""
        self.stalled = False
        """Whether it has stopped writing."""
        self.error = ""
        """Why the latest start failed."""
        self._running: set[Part] = set()
        self._next_recording = Path()
        self._scorer_deaths = 0

    @property
    def recording(self) -> bool:
        return "recorder" in self._running

    @property
    def flowing(self) -> bool:
        """Whether EEG is reaching the disk."""
        return self.arriving and not self.stalled

    @property
    def scoring(self) -> bool:
        return "scorer" in self._running | self.starting

    def start_missing(self) -> None:
        self.error = ""
        missing = {"recorder", "stimulus"} - self._running - self.starting
        if "recorder" in missing:
            self._start_recorder()
        if "stimulus" in missing and self._setup.protocol:
            self.starting.add("stimulus")
            self._rig.start_stimulus()

    def score_with(self, calibration: Path | None) -> None:
        """Score everything again from the start, so that the results are those that a replay will give."""
        self.calibration = calibration
        self._running.discard("scorer")
        self.starting.add("scorer")
        self._rig.start_scorer(self.recordings, calibration)

    def ready(self, part: Part) -> None:
        self.starting.discard(part)
        self._running.add(part)
        if part == "recorder":
            earlier = [path for path in recordings_in(self._setup.folder) if path != self._next_recording]
            self.recordings = [*earlier, self._next_recording]
            self.score_with(self.calibration)

    def lose(self, lost: Lost, replace_it: bool = True) -> str:
        """What to tell the operator. A part whose return makes no sound is started again at once."""
        part, was_starting = lost.part, lost.part in self.starting
        self.starting.discard(part)
        self._running.discard(part)
        self.arriving &= part != "recorder"
        cause = (
            lost.error[:1].upper() + lost.error[1:].rstrip(".") if lost.error else f"The {part} process died"
        )
        self.error = f"{cause}." if was_starting else f"{cause}. {_WHAT_TO_DO.get(part, '')}"
        if not replace_it:
            return self.error
        if part == "amplifier" or (
            part == "scorer" and (lost.error or self._scorer_deaths >= _MOST_SCORER_DEATHS)
        ):
            raise ValueError(f"{cause}.")
        told = self.error
        if part == "scorer":
            self._scorer_deaths, self.error = self._scorer_deaths + 1, ""
            self.score_with(self.calibration)
        elif part == "recorder" and not self._setup.protocol and not was_starting:
            if lost.error:
                raise OSError(f"{cause}. The recording is whole up to its last second.")
            self._start_recorder()
            told, self.error = f"{cause}. The recording goes on in a new file.", ""
        return told

    def stop_recording(self) -> None:
        """The scorer, if there is one, runs on to the end of the file."""
        self._rig.stop_recording()
        self._running &= {"scorer"}
        self.arriving = False

    def stop_scoring(self) -> None:
        self._rig.stop_scorer()
        self._running.clear()
        self.starting.clear()

    def _start_recorder(self) -> None:
        self._next_recording = next_recording(self._setup.folder)
        self.starting.add("recorder")
        self.arriving, self.stalled = not self._setup.eeg, False
        self._rig.start_recorder(self._next_recording)
