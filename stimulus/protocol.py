"""Protocols: what a session plays and asks. They are TOML files, and the presets are examples to copy."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from .level import CEILING_DB, DEFAULT_DB, REASON_ABOVE_DB, Level
from .settings import Table, read_settings
from .targets import BUILT_IN, make_target, target_name

PRESETS = Path(__file__).parent / "presets"


def _ordered(span: list[float]) -> list[float]:
    if len(span) != 2 or span[0] > span[1]:
        raise ValueError("give the shortest and the longest time in seconds, such as [2.0, 3.0]")
    return span


Span = Annotated[list[Annotated[float, Field(ge=1, le=60)]], AfterValidator(_ordered)]
"""The bounds of a uniformly jittered time, seconds."""
Snr = Annotated[float, Field(ge=-60, le=40)]
Count = Annotated[int, Field(ge=0, le=1000)]
Positive = Annotated[int, Field(ge=1, le=1000)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Sound(Table):
    noise_db: float = Field(DEFAULT_DB, ge=30)
    reason: str = ""
    sfreq: Literal[44100, 48000, 96000] = 48000
    targets: list[str] = Field(["a", "e"], min_length=1)

    @field_validator("noise_db")
    @classmethod
    def _within_ceiling(cls, noise_db: float) -> float:
        if noise_db > CEILING_DB:
            raise ValueError(f"the ceiling is {CEILING_DB:g} dB SPL and cannot be raised; use {DEFAULT_DB:g}")
        return noise_db

    @field_validator("targets")
    @classmethod
    def _readable(cls, targets: list[str], info: ValidationInfo) -> list[str]:
        """Paths count from the protocol's own folder."""
        folder = Path(info.context or "")
        found = [each if each in BUILT_IN else str((folder / each).resolve()) for each in targets]
        for given, target in zip(targets, found, strict=True):
            if target not in BUILT_IN and not Path(target).is_file():
                raise ValueError(
                    f'"{given}" is no file beside the protocol and none of {", ".join(BUILT_IN)}'
                )
            make_target(target, 48000)
        names = [target_name(each) for each in found]
        if len({*names, "noise"}) <= len(names):
            raise ValueError('give each target a name of its own, other than "noise"')
        return found

    @model_validator(mode="after")
    def _explained(self) -> Self:
        if self.noise_db > REASON_ABOVE_DB and not self.reason.strip():
            raise ValueError(
                f"noise_db = {self.noise_db:g} is above {REASON_ABOVE_DB:g}; lower it, or say why in `reason`"
            )
        return self

    @property
    def names(self) -> list[str]:
        return [target_name(each) for each in self.targets]

    def waves(self) -> dict[str, np.ndarray]:
        return {target_name(each): make_target(each, self.sfreq) for each in self.targets}


class Trials(Table):
    """What each block holds."""

    levels: list[Snr] = Field(min_length=1)
    relative: bool = False
    """Whether the levels count from the listener's threshold."""
    repeats: list[Positive]
    noise: Count
    interval: Span = Field([2.0, 3.0])

    @field_validator("repeats", mode="before")
    @classmethod
    def _one_for_each_level(cls, repeats: object, info: ValidationInfo) -> object:
        if "levels" not in info.data:
            return [1]
        n_levels = len(info.data["levels"])
        counts = repeats if isinstance(repeats, list) else [repeats] * n_levels
        if len(counts) != n_levels:
            raise ValueError(f"give one count for all levels, or a list of {n_levels}, one for each")
        return counts

    def block_levels(self, threshold: float | None = None) -> list[float | None]:
        """The SNR of each trial of a block, unshuffled, with None for noise alone."""
        if self.relative and threshold is None:
            raise ValueError(
                "trials.relative = true needs a calibration with a threshold; give one, or use levels in SNR"
            )
        origin = round(threshold, 1) if self.relative and threshold is not None else 0.0
        levels = np.repeat(np.round(np.add(self.levels, origin), 2), self.repeats).tolist()
        return [*levels, *[None] * self.noise]


class Hearing(Table):
    """The check for an auditory response that opens a bedside session."""

    sounds: Positive = 120
    noise: Count = 40
    snr_db: Snr = 5.0
    interval: Span = Field([1.3, 1.7])


class Search(Table):
    """The adaptive search, which takes the first blocks of a bedside session."""

    blocks: Positive = 3


class FeedbackPlan(Table):
    modality: Literal["visual", "sound"] = "visual"
    baseline_blocks: Positive = 1
    transfer_blocks: Count = 1
    reward_rate: Share = 0.5
    """The share of the last block's trials that the next reward threshold would have rewarded."""
    arms: Literal["real", "allocate"] = "real"
    snr_db: Snr = 0.0
    """Of the feedback sound."""


class Probes(Table):
    """Experience probes after trials that were clearly high or clearly low."""

    rate: Share = 0.25
    high: float = Field(0.75, gt=0.5, lt=1)
    low: float = Field(0.25, gt=0, lt=0.5)


class Task(Table):
    """What the listener does after each sound in the experiments of Sergent et al."""

    name: Literal["active", "passive"]
    hold: Span = Field([2.0, 3.0])
    """From the end of the target to the response screen."""
    training_trials: Count = 12


class StaircasePlan(Table):
    start_db: Snr = 0.0
    first_step_db: float = Field(4.0, gt=0, le=10)
    last_step_db: float = Field(1.0, gt=0, le=10)
    sounds: int = Field(50, ge=10, le=1000)
    noise: Count = 10
    interval: Span = Field([1.0, 2.5])


class Rsvp(Table):
    """A rapid serial visual presentation with two letters among digits."""

    items: int = Field(ge=5, le=60)
    item_ms: float = Field(ge=20, le=500)
    t1_positions: list[Positive] = Field(min_length=1)
    lags: list[Positive] = Field(min_length=1)
    repeats: list[Positive]
    absent: Count = 0
    """Trials a block without a second target."""
    colour_marked: bool
    training_trials: Count = 6

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.repeats) != len(self.lags):
            raise ValueError(f"repeats = {self.repeats} needs {len(self.lags)} counts, one for each lag")
        if (last := max(self.t1_positions) + max(self.lags)) >= self.items:
            raise ValueError(
                f"items = {self.items} leaves nothing to mask a T2 at {last}; use {last + 1} or more"
            )
        return self


Kind = Literal["calibration", "passive", "bedside", "neurofeedback", "experiment", "staircase", "rsvp"]

# The tables that each kind needs, and those that it may have.
_TABLES: dict[str, tuple[set[str], set[str]]] = {
    "calibration": ({"trials"}, {"sound"}),
    "passive": ({"trials"}, {"sound", "probes"}),
    "bedside": ({"trials"}, {"sound", "hearing", "search"}),
    "neurofeedback": ({"trials"}, {"sound", "feedback"}),
    "experiment": ({"trials", "task"}, {"sound"}),
    "staircase": (set(), {"sound", "staircase"}),
    "rsvp": ({"rsvp"}, set()),
}


class Protocol(Table):
    version: Literal[1] = 1
    kind: Kind
    title: str = ""
    language: Literal["en", "fr"] = "en"
    blocks: Positive
    sound: Sound = Sound.model_validate({})
    trials: Trials = Trials.model_validate({"levels": [0], "repeats": 1, "noise": 0})
    hearing: Hearing = Hearing.model_validate({})
    search: Search = Search()
    feedback: FeedbackPlan = FeedbackPlan()
    probes: Probes | None = None
    task: Task | None = None
    staircase: StaircasePlan = StaircasePlan.model_validate({})
    rsvp: Rsvp | None = None

    @model_validator(mode="after")
    def _has_its_tables(self) -> Self:
        needed, allowed = _TABLES[self.kind]
        given = {name for name in self.model_fields_set if isinstance(getattr(self, name), Table)}
        if missing := sorted(needed - given):
            raise ValueError(f'kind = "{self.kind}" needs a [{missing[0]}] table; copy it from a preset')
        if spare := sorted(given - needed - allowed):
            raise ValueError(f'[{spare[0]}] has no effect with kind = "{self.kind}"; remove it')
        return self

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.kind == "bedside" and self.blocks <= self.search.blocks:
            raise ValueError(
                f"blocks = {self.blocks} leaves none after the search; raise it or lower search.blocks"
            )
        if self.kind == "calibration" and self.trials.relative:
            raise ValueError(
                "trials.relative = true needs a threshold, which a calibration has yet to find; remove it"
            )
        if self.kind == "neurofeedback":
            if self.blocks <= self.feedback.baseline_blocks + self.feedback.transfer_blocks:
                raise ValueError(
                    f"blocks = {self.blocks} leaves none between baseline and transfer; raise it"
                )
            if self.trials.interval[0] < 3:
                raise ValueError(
                    f"trials.interval = {self.trials.interval} leaves no room for feedback; start at 3 s"
                )
        if self.task and self.task.name == "active" and len(self.sound.targets) != 2:
            raise ValueError(f"sound.targets = {self.sound.names}: the active task tells two apart; list two")
        return self

    @model_validator(mode="after")
    def _within_ceiling(self) -> Self:
        if self.has_sound:
            self.check_levels(Level(self.sound.noise_db))
        return self

    @property
    def has_sound(self) -> bool:
        return self.kind != "rsvp"

    @property
    def has_screens(self) -> bool:
        visual_feedback = self.kind == "neurofeedback" and self.feedback.modality == "visual"
        return visual_feedback or self.probes is not None or self.kind in ("experiment", "staircase", "rsvp")

    @property
    def block_numbers(self) -> range:
        """From 1, or from 0 where a training block comes first."""
        task = self.task or self.rsvp
        return range(0 if task and task.training_trials else 1, self.blocks + 1)

    def phase(self, block: int) -> Literal["baseline", "training", "transfer"]:
        """The part of a neurofeedback run that this block belongs to."""
        if block <= self.feedback.baseline_blocks:
            return "baseline"
        return "training" if block <= self.blocks - self.feedback.transfer_blocks else "transfer"

    def max_snr_db(self, level: Level) -> float:
        """The highest SNR at which every target is safe, rounded down to 0.1 dB. Adaptive rules stop here."""
        crest = max(np.abs(wave).max() for wave in self.sound.waves().values())
        return float(np.floor(10 * level.max_snr_db(crest) + 1e-9) / 10)

    def check_levels(self, level: Level) -> None:
        """Refuse a protocol that names an SNR which is unsafe at this level."""
        asked = {}
        if self.kind == "staircase":
            asked["staircase.start_db"] = self.staircase.start_db
        elif not self.trials.relative:
            asked["trials.levels"] = max(self.trials.levels)
        if self.kind == "bedside":
            asked["hearing.snr_db"] = self.hearing.snr_db
        if self.kind == "neurofeedback" and self.feedback.modality == "sound":
            asked["feedback.snr_db"] = self.feedback.snr_db
        highest = self.max_snr_db(level)
        for key, snr_db in asked.items():
            if snr_db > highest:
                raise ValueError(
                    f"{key} has {snr_db:g} dB, which in noise at {level.noise_db:g} dB SPL passes the "
                    f"ceiling or clips; use at most {highest:g}, or lower sound.noise_db"
                )

    def fingerprint(self) -> str:
        """Changes with any setting or any WAV file, but not with comments, layout or where files lie."""
        digest = hashlib.sha256(self.model_dump_json(exclude={"sound": {"targets"}}).encode())
        for target in self.sound.targets:
            digest.update(target.encode() if target in BUILT_IN else Path(target).read_bytes())
        return digest.hexdigest()[:16]


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_protocol(name_or_path: str | Path) -> Protocol:
    """A preset by its name, or a TOML file. A mistake is a `ValueError` naming key, value and fix."""
    path = PRESETS / f"{name_or_path}.toml" if name_or_path in preset_names() else Path(name_or_path)
    if not path.is_file():
        raise ValueError(
            f"{name_or_path} is neither a file nor a preset. Presets: {', '.join(preset_names())}"
        )
    protocol = read_settings(path, Protocol)
    return protocol if protocol.title else protocol.model_copy(update={"title": path.stem})
