"""Sessions in which the listener answers: probes, the papers' experiments and the staircase."""

import logging
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from ....decoder.trial import ScoredTrial
from ....stimulus.messages import Probe
from ....stimulus.plans import Probes
from ...reports import answers, rsvp
from ..folder import open_own, recordings_in
from ..results.summary import history_table
from .script import Script

log = logging.getLogger(__name__)


class Prober:
    """Picks trials to ask about, so that each level gets as many high ones as low ones, give or take one."""

    def __init__(self, plan: Probes, seed: int) -> None:
        self._plan, self._rng = plan, np.random.default_rng([seed, 11])
        self._excess: Counter[float] = Counter()

    def wants(self, trial: ScoredTrial) -> bool:
        chance, level = self._rng.random(), trial.event.snr_db
        if math.isnan(trial.p_high):
            return False
        if math.isnan(level):
            # A few noise-only trials show how often "heard" is said of nothing.
            return chance < self._plan.rate / 2
        side = (trial.p_high >= self._plan.high) - (trial.p_high <= self._plan.low)
        completes_pair = side * self._excess[level] < 0
        if completes_pair or (side and not self._excess[level] and chance < self._plan.rate):
            self._excess[level] += side
            return True
        return False


class Passive(Script):
    """Passive listening, with experience probes if the protocol asks for them."""

    def perform(self) -> None:
        if self.protocol.probes:
            if not (self.calibration and self.calibration.states):
                raise ValueError(
                    "Probes follow P(high state), which this calibration has too few levels for."
                )
            prober = Prober(self.protocol.probes, self.setup.seed)

            def probe(trial: ScoredTrial) -> None:
                if "phase" not in trial.event.extra and prober.wants(trial):
                    self.session.rig.command(Probe(trial.event.extra["trial"]))

            self.session.watchers.append(probe)
        super().perform()

    def sections(self) -> Sequence[Markup]:
        return [answers.probes_section(history_table(self.session.history))] if self.protocol.probes else ()


class Experiment(Script):
    def sections(self) -> Sequence[Markup]:
        assert self.protocol.task is not None
        if self.protocol.task.name == "active":
            return [answers.active_section(history_table(self.session.history))]
        return [
            answers.passive_section(
                history_table(self.session.history), self.session.history.entries("questionnaire")
            )
        ]


class Staircase(Script):
    def sections(self) -> Sequence[Markup]:
        results = self.session.history.entries("threshold")
        for result in results:
            log.info("%s", answers.threshold_in_words(result))
        return [answers.staircase_section(history_table(self.session.history), results)]


class Blink(Script):
    def sections(self) -> Sequence[Markup]:
        recordings = [open_own(path) for path in recordings_in(self.setup.folder)] if self.setup.eeg else []
        return [
            rsvp.rsvp_section(
                history_table(self.session.history), self.session.history.entries("frames"), recordings
            )
        ]
