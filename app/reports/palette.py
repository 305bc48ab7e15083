"""The colours of every screen and report, after Okabe and Ito, whose hues colour-blind readers tell apart.

Nothing is red against green, because no result here is good or bad news.
"""

import math
from collections.abc import Iterable

import numpy as np

HIGH = "#E69F00"
LOW = "#0072B2"
UNCERTAIN = "#8A8F98"
NOISE = "#5F6670"
"""Noise-only trials."""
ALERT = "#B8420A"
SIMULATED = "#7A3E8E"
INK = "#1B2430"
MUTED = "#5F6670"
RULE = "#D5D9DF"
PANEL = "#F2F4F7"
PAPER = "#FFFFFF"

SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
"""For categories without an order."""

DIVERGING = (LOW, PAPER, "#D55E00")
"""For signed values, from negative to positive."""

# Luminance falls steadily along the ramp, so that its order survives a monochrome printer.
_LEVEL_RAMP = ("#7CC7B2", "#3FA7B5", "#3A6FB0", "#4B3591", "#2A0A45")


def level_colours(levels: Iterable[float]) -> dict[float, str]:
    """A colour for each level, darker for louder. Noise alone (NaN) is left out: use `NOISE`."""
    ordered = sorted({float(level) for level in levels if not math.isnan(level)})
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _LEVEL_RAMP])
    places = np.linspace(len(stops) - 1, 0, len(ordered))[::-1]
    rgb = np.column_stack([np.interp(places, range(len(stops)), part) for part in stops.T])
    return {level: "#" + bytes(row).hex() for level, row in zip(ordered, rgb.astype(np.uint8), strict=True)}
