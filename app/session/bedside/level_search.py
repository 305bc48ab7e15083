"""Plays the adaptive search for a threshold, refitting between blocks while the sound goes on."""

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ....calibration.search import SEARCH_TRIALS, Plan, plan_block
from ..control.playlist import Block
from ..scripts import jobs
from ..scripts.script import Script

_REFIT_LEAD = 6
"""Trials before a block's end at which the fit for the next block starts."""


class LevelSearch:
    def __init__(self, script: Script, first_trial: int) -> None:
        self._script, self._session, self._first_trial = script, script.session, first_trial
        self._block_size = sum(script.protocol.trials.repeats) + script.protocol.trials.noise
        self._plan = plan_block(np.empty(0), np.empty(0), 0, script.ceiling, self._block_size)
        self._refit: Future[Plan] | None = None

    def run(self) -> Plan:
        """The last plan: frozen levels, or a problem."""
        if self._n_planned:
            # A resumed search goes on from what it has found, and not from the widest levels.
            with suppress(OSError, ValueError):
                self._plan = self._session.work(jobs.plan_levels, *self._so_far)
        self._script.conductor.play(self._next_block, self._refit_in_time)
        return self._plan

    @property
    def _n_planned(self) -> int:
        return self._session.playlist.next_number - self._first_trial

    @property
    def _so_far(self) -> tuple[list[Path], int, float, int]:
        return self._session.crew.recordings, self._n_planned, self._script.ceiling, self._block_size

    def _refit_in_time(self) -> None:
        if self._refit is None and 0 < self._session.playlist.n_pending <= _REFIT_LEAD:
            self._refit = self._session.rig.submit(jobs.plan_levels, *self._so_far)

    def _next_block(self) -> Block | None:
        """A fit that is late or has failed never holds up the sound: the last levels play once more."""
        if self._refit and self._refit.done():
            with suppress(OSError, ValueError):
                self._plan = self._refit.result()
            self._refit = None
        if self._n_planned >= self._script.protocol.blocks * self._block_size and not self._plan.frozen:
            ran_out = (
                "The protocol's trials ran out before the search ended. Repeat it, or allow more blocks."
            )
            self._plan = replace(self._plan, problem=self._plan.problem or ran_out)
        plan = self._plan
        estimate = plan.estimate and asdict(plan.estimate)
        self._session.log("plan", text=plan.reason, levels=plan.levels, estimate=estimate)
        if plan.frozen or plan.problem:
            return None
        self._session.show(message=plan.reason)
        self._script.expect(max(SEARCH_TRIALS - self._n_planned, len(plan.levels)))
        return self._script.next_block(plan.levels, "calibration")
