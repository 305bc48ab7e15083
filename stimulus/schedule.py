"""Blocks of trials: balanced, shuffled and jittered. A block follows from the seed and its number alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .messages import Trial
from .protocol import Protocol

NOISE = "noise"


def make_block(
    protocol: Protocol,
    block: int,
    first_number: int,
    seed: int,
    levels: Sequence[float | None] | None = None,
) -> tuple[Trial, ...]:
    """One block of a protocol, with its trials numbered from `first_number`.

    `levels` replaces the protocol's own: one SNR a trial, in any order, with None for noise alone.
    """
    rng = np.random.default_rng([seed, block])
    if protocol.kind == "staircase":
        plan = protocol.staircase
        levels = [plan.start_db] * plan.sounds + [None] * plan.noise
        return _shuffled(protocol, block, first_number, rng, levels, plan.interval)
    if levels is None:
        levels = protocol.trials.block_levels()
    if protocol.task and block == 0:
        levels = _training_levels(levels, protocol.task.training_trials)
    return _shuffled(protocol, block, first_number, rng, levels, protocol.trials.interval)


def hearing_block(protocol: Protocol, block: int, first_number: int, seed: int) -> tuple[Trial, ...]:
    """Clearly audible sounds among silent trials, for the hearing check."""
    plan = protocol.hearing
    levels = [plan.snr_db] * plan.sounds + [None] * plan.noise
    return _shuffled(
        protocol, block, first_number, np.random.default_rng([seed, block]), levels, plan.interval
    )


def _training_levels(levels: Sequence[float | None], n_trials: int) -> list[float | None]:
    """Every level in turn, from the loudest down to noise alone."""
    distinct = [*sorted({level for level in levels if level is not None}, reverse=True), None]
    return [distinct[i % len(distinct)] for i in range(n_trials)]


def _shuffled(
    protocol: Protocol,
    block: int,
    first_number: int,
    rng: np.random.Generator,
    levels: Sequence[float | None],
    interval: list[float],
) -> tuple[Trial, ...]:
    """Targets take turns through the levels, so they are balanced within each and over the block."""
    names = protocol.sound.names
    counts = Counter(None if level is None else float(level) for level in levels)
    conditions: list[tuple[str, float | None]] = [(NOISE, None)] * counts.pop(None, 0)
    sounds = enumerate(counts.elements(), start=block)
    conditions += [(names[turn % len(names)], level) for turn, level in sounds]
    order = rng.permutation(len(conditions))
    delays = rng.uniform(*interval, len(conditions)).tolist()
    return tuple(
        Trial(first_number + i, block, *conditions[condition], delays[i]) for i, condition in enumerate(order)
    )
