"""Whether the latest EEG is good enough to go on with."""

from collections import defaultdict, deque
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ....acquisition.feed import Chunk
from ....acquisition.quality import channel_quality
from ..folder import open_own
from .steps import Verdict

SECONDS = 20.0
ENOUGH_CHANNELS = 32
FEWEST_CHANNELS = 19


def check_signal(path: Path, struck: Collection[str]) -> Verdict:
    """Judge the last `SECONDS` of a recording, without the electrodes that are struck out."""
    recording, recent = open_own(path), deque[Chunk]()
    for item in recording.items():
        if isinstance(item, Chunk):
            recent.append(item)
            while item.time - recent[0].time > SECONDS:
                recent.popleft()
    montage = recording.montage
    data = np.concatenate([chunk.data for chunk in recent])[-round(SECONDS * montage.sfreq) :]
    states = defaultdict(list)
    for channel in channel_quality(data, montage):
        states["struck out" if channel.name in struck else channel.state].append(channel.name)
    n_good = len(states.pop("good", []))
    rate = 1 / (recent[-1].period or 1 / montage.sfreq)
    found = [f"{n_good} of {len(montage.names)} channels are good, at a measured {rate:.1f} Hz."]
    found += [f"{state.capitalize()}: {', '.join(names)}." for state, names in states.items()]
    n_gaps = sum(chunk.after_gap for chunk in list(recent)[1:])
    found.append(f"Gaps with lost samples: {n_gaps}." if n_gaps else "No samples were lost.")
    if n_good < FEWEST_CHANNELS:
        return Verdict(
            " ".join(found),
            f"With fewer than {FEWEST_CHANNELS} good channels there may be no finding. "
            "Check the ground and the reference, add gel, and try again.",
        )
    if n_good < ENOUGH_CHANNELS:
        found.append(f"With fewer than {ENOUGH_CHANNELS}, a response is easier to miss.")
    return Verdict(" ".join(found))
