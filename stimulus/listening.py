"""The script of a block in which sounds follow one another without waiting for the listener."""

import math

from .messages import Trial
from .screens import Fixation
from .stage import Script, Stage


def listen(stage: Stage, trials: tuple[Trial, ...]) -> Script[None]:
    stage.show(Fixation())
    stage.start_noise(trials[0])
    for trial in trials:
        stage.playback.schedule(trial)
        while stage.playback.next_onset < math.inf:
            yield math.inf
    while stage.marker.open:
        yield math.inf
