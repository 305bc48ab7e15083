"""The finding for one person: one of four outcomes, and the figures behind it."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..decoder.trial import SCORED, UNCALIBRATED, ScoredTrial, Waveform
from ..models.comparison import LARGER_JITTERS, MAX_JITTER, Comparison
from ..models.states import States, why_no_states
from .file import Calibration
from .flags import Flag, raise_flags
from .hearing import Hearing, detect_response
from .steps import Steps, take_steps
from .training import AtChance, HeldOut, TooFewTrials, held_out, separability, train
from .trials import TrialSet

FORMAT_VERSION = 1
Outcome = Literal["not-interpretable", "no-response", "response", "two-state"]

ALPHA = 0.05
MIN_CHANNELS = 16
"""With fewer, a response is easily missed, and so are the artefacts that mimic two states."""
MOST_REJECTED = 0.5
ENOUGH_POWER = 0.8
_USUAL_MICROVOLTS = (0.5, 500.0)

HEADLINES = {
    "not-interpretable": "Not interpretable",
    "no-response": "No auditory response detected",
    "response": "Auditory response detected; two states not demonstrated",
    "two-state": "Late response better described by two states than by the graded alternatives tested",
}
_UNDECIDED = "Auditory response detected; could not decide on two states"
_NO_RESPONSE = (
    "The EEG after louder sounds did not differ reliably from that after fainter ones or noise alone "
    "(p = {p:.2g}). That cannot tell hearing loss from a slipped earphone, sounds that were too faint or "
    "a response too small to measure. Check the ears and the earphones, and repeat the recording. "
    "This is no evidence that a response is absent."
)
_ONLY_ARTEFACTS = (
    "No ordinary auditory response was detected, but something else follows the louder sounds and may hide "
    "one. See the flags, and have a physician read the EEG."
)
_TWO_STATES = (
    "Near the threshold, a late response that is either full or absent on each trial fitted better than "
    "every graded alternative (p = {p:.2g}), including one whose threshold jitters with an SD of up to "
    "{jitter} logits. No artefact was flagged. The result should be replicated on another day, and a "
    "physician should read the EEG."
)
_NOT_SHOWN = (
    "Two states did not clearly beat the best graded alternative (p = {p:.2g}). If they were there, this "
    "recording had a chance of {power:.0%} of showing them."
)
_TOO_LITTLE_POWER = "That is too little to decide; a new recording needs more trials near the threshold."


@dataclass(frozen=True)
class Finding:
    data: TrialSet
    hearing: Hearing
    alpha: float
    seed: int
    problem: str = ""
    """Why the recording is not interpretable, and what to fix."""
    held: HeldOut | None = None
    calibration: Calibration | None = None
    """Fitted to all the trials; None if the late response cannot be decoded."""
    steps: Steps | None = None
    flags: list[Flag] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        if self.problem:
            return "not-interpretable"
        if not self.hearing.detected:
            return "no-response"
        return "two-state" if self.steps and self.steps.comparison.won and not self.flags else "response"

    @property
    def states(self) -> States | None:
        return self.calibration.states if self.calibration else None

    @property
    def power(self) -> float | None:
        """The chance that this recording had of showing two states; None where they could not be tested."""
        return self.steps.power if self.steps else None

    @property
    def undecided(self) -> bool:
        """Whether a `response` says nothing about two states either way."""
        return self.outcome == "response" and (bool(self.flags) or (self.power or 0) < ENOUGH_POWER)

    @property
    def headline(self) -> str:
        return _UNDECIDED if self.undecided else HEADLINES[self.outcome]

    @property
    def explanation(self) -> str:
        """One paragraph for a reader who sees nothing else."""
        if self.problem:
            return self.problem
        if not self.hearing.detected:
            return _NO_RESPONSE.format(p=self.hearing.p)
        if self.steps and self.outcome == "two-state":
            return _TWO_STATES.format(p=self.steps.comparison.p, jitter=MAX_JITTER)
        return f"{self._why_not_two_states()} This is no evidence that two states are absent."

    def _why_not_two_states(self) -> str:
        if self.flags:
            return " ".join(["A finding of two states is withheld.", *(flag.detail for flag in self.flags)])
        if not self.calibration:
            return "Two states could not be tested, as no late response could be decoded on single trials."
        if not self.steps:
            return f"Two states could not be tested, as {why_no_states(self.data.snr_db[self.data.scored])}."
        result = _NOT_SHOWN.format(p=self.steps.comparison.p, power=self.steps.power)
        return f"{result} {_TOO_LITTLE_POWER}" if self.undecided else result

    @property
    def trials(self) -> list[ScoredTrial]:
        """Every trial, scored out of sample. Without a decodable late response there are no probabilities."""
        if self.calibration:
            return self.calibration.held_out
        data = self.data
        score = self.held.score if self.held else np.full(len(data), np.nan)
        usable = SCORED if self.held else UNCALIBRATED
        return [
            ScoredTrial(event, usable, value, waveform=Waveform(data.times, epoch))
            if status == SCORED
            else ScoredTrial(event, status)
            for event, status, value, epoch in zip(
                data.events, data.status, score.tolist(), data.epochs, strict=True
            )
        ]

    def to_json(self) -> dict[str, Any]:
        """The content of `finding.json`. What could not be had is None."""
        data, steps, tested = self.data, self.steps, not np.isnan(self.hearing.p)
        auc = separability(self.held.score[data.scored], data.snr_db[data.scored]) if self.held else None
        return {
            "format": "limen-finding",
            "version": FORMAT_VERSION,
            "outcome": self.outcome,
            "undecided": self.undecided,
            "headline": self.headline,
            "explanation": self.explanation,
            "simulated": data.montage.simulated,
            "flags": [asdict(flag) for flag in self.flags],
            "trials": {"played": len(data), "by_status": dict(Counter(data.status.tolist()))},
            "channels": {"used": list(data.montage.names), "left_out": list(data.dropped)},
            "response": {"p": self.hearing.p, "latency_s": self.hearing.latency} if tested else None,
            "decoder": auc and {"auc": auc[0], "auc_interval": auc[1], "p": auc[2]},
            "transition": steps and asdict(steps.transition),
            "alpha": self.alpha,
            "p": steps and steps.comparison.p,
            "power": self.power,
            "comparison": steps and _comparison_json(steps.comparison),
            "jitter": steps
            and {
                "bound": MAX_JITTER,
                "vanishes_at": steps.vanishing_jitter,
                "largest_tried": LARGER_JITTERS[-1],
            },
            "drift": steps and asdict(steps.drift),
            "evidence_without_block": steps and {str(n): value for n, value in steps.without_block.items()},
            "seed": self.seed,
            "limen": version("limen"),
        }

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self.to_json(), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def assess(data: TrialSet, alpha: float = ALPHA, seed: int = 0) -> Finding:
    """The finding from all of one person's trials, each scored out of sample.

    `alpha` is the chance of `two-state` that a graded response may have. A caller who looks at the
    same person's trials more than once must share it out among the looks.
    """
    _refuse_repeats(data)
    hearing = detect_response(data, seed)
    finding = Finding(data, hearing, alpha, seed, _problem(data, hearing))
    try:
        held = held_out(data)
    except TooFewTrials as error:
        return replace(finding, problem=finding.problem or str(error))
    finding = replace(finding, held=held)
    if finding.outcome == "no-response" and (flags := raise_flags(data, _guesses(data, held, None))):
        # The test for a response gives little weight to large events, even if the sounds evoke them.
        return replace(finding, problem=_ONLY_ARTEFACTS, flags=flags)
    if finding.outcome != "response":
        return finding

    try:
        calibration = train(data, held=held)
    except AtChance:
        calibration = None
    states = calibration and calibration.states
    steps = take_steps(data, held, states, alpha, seed) if states else None
    flags = raise_flags(data, _guesses(data, held, states)) + (_doubts(data, steps) if steps else [])
    finding = replace(finding, calibration=calibration, steps=steps, flags=flags)
    if calibration and finding.outcome == "two-state":
        return replace(finding, calibration=replace(calibration, two_states_shown=True))
    return finding


def _refuse_repeats(data: TrialSet) -> None:
    epochs = data.epochs[data.scored][:, -1]
    if not epochs.any():
        return
    # Rounding is relative, so that EEG in a wrong unit does not pass for copies.
    n_repeats = len(epochs) - len(np.unique((epochs / np.abs(epochs).mean()).round(3), axis=0))
    if n_repeats > 0.05 * len(epochs):
        raise ValueError(
            f"{n_repeats} trials have the same EEG as others, so they cannot be scored out of sample. "
            "Give each recording once, and list each trial once."
        )


def _problem(data: TrialSet, hearing: Hearing) -> str:
    if not len(data):
        return "The recording holds no trials. List them with --events, or explain its markers with --codes."
    if (~data.scored).mean() > MOST_REJECTED:
        reason, count = Counter(data.status[~data.scored].tolist()).most_common(1)[0]
        return (
            f"{(~data.scored).sum()} of {len(data)} trials could not be scored, {count} of them for this "
            f"reason: {reason}. The rest may not stand for the whole. Remove the cause and record again."
        )
    if hearing.reason or hearing.detected or len(data.montage.names) >= MIN_CHANNELS:
        return hearing.reason
    return (
        f"No response was detected, but only {len(data.montage.names)} channels could be used. "
        f"Record again with at least {MIN_CHANNELS}, and better 32 or more."
    )


def _guesses(data: TrialSet, held: HeldOut, states: States | None) -> list[np.ndarray]:
    """Which trials had a full response, judging by loudness, and by the score as well."""
    level = np.nan_to_num(data.snr_db, nan=-np.inf)
    loud = (level >= np.nanquantile(data.snr_db, 0.7)).astype(float)
    if not states:
        return [loud]
    return [loud, np.where(data.scored, states.p_high(held.score, data.snr_db), states.prior(data.snr_db))]


def _doubts(data: TrialSet, steps: Steps) -> list[Flag]:
    """Reasons other than artefacts not to trust the comparison."""
    n_channels, usual = len(data.montage.names), float(np.median(data.epochs[data.scored].std(1)))
    flags = []
    if not steps.transition.bracketed:
        detail = "The levels do not lie on both sides of the threshold. Record again with a wider range."
        flags.append(Flag("not-bracketed", detail))
    if not steps.comparison.converged:
        flags.append(Flag("not-converged", "The fit of a model did not converge."))
    if n_channels < MIN_CHANNELS:
        detail = f"With {n_channels} channels, artefacts cannot be ruled out. Use at least {MIN_CHANNELS}."
        flags.append(Flag("few-channels", detail))
    if not _USUAL_MICROVOLTS[0] < usual < _USUAL_MICROVOLTS[1]:
        detail = (
            f"The EEG varies by {usual:.2g} µV, so its unit is probably wrong. Correct it in the recording."
        )
        flags.append(Flag("amplitude", detail))
    return flags


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    rivals = {
        name: {
            "evidence_nats": contest.evidence,
            "p": comparison.p_by_rival[name],
            "simulations": len(comparison.simulated[name]),
            "parameters": {key: float(value[0]) for key, value in contest.rival.parameters.items()},
        }
        for name, contest in comparison.contests.items()
    }
    cut_off = comparison.cut_off if comparison.converged else None
    return {"evidence_nats": comparison.evidence, "cut_off_nats": cut_off, "rivals": rivals}
