"""Values at electrodes as a map of the scalp, seen from above with the nose up."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from . import palette
from .head import head_outline

COLOURMAP = LinearSegmentedColormap.from_list("limen", palette.DIVERGING)
_PIXELS = 64
_MIN_ELECTRODES = 8
_REACH = 0.4
"""Head radii from the nearest electrode beyond which nothing is drawn, as over a skull defect."""


def draw_topomap(
    axes: Axes, values: np.ndarray, positions: np.ndarray, limit: float | None = None
) -> AxesImage | None:
    """Map `values`, (n_channels,), on a scale from −limit to limit, and return the image for a colour bar.

    `positions`, (n_channels, 2), are on the unit head circle, and NaN where unknown. With too few known
    positions for a map, the values are drawn as bars in channel order and there is no image.
    """
    known = np.isfinite(positions).all(axis=1) & np.isfinite(values)
    if known.sum() < _MIN_ELECTRODES:
        axes.bar(np.arange(1, len(values) + 1), values, color=palette.LOW)
        axes.set_xlabel("Channel")
        return None
    values, positions = values[known], positions[known]
    radius = max(1.0, float(np.linalg.norm(positions, axis=1).max()) + 0.05)
    side = np.linspace(-radius, radius, _PIXELS)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    # A trace of smoothing lets two names share one position, as T3 and T7 do.
    field = RBFInterpolator(positions, values, kernel="linear", degree=0, smoothing=1e-6)(grid)
    field[np.linalg.norm(grid[:, None] - positions, axis=2).min(axis=1) > _REACH] = np.nan
    limit = limit or float(np.abs(values).max()) or 1.0
    image = axes.imshow(
        field.reshape(_PIXELS, _PIXELS),
        origin="lower",
        extent=(-radius, radius, -radius, radius),
        cmap=COLOURMAP,
        vmin=-limit,
        vmax=limit,
        interpolation="bilinear",
    )
    image.set_clip_path(Circle((0, 0), radius, transform=axes.transData))
    axes.plot(*head_outline().T, color=palette.INK, linewidth=0.8)
    axes.plot(*positions.T, ".", color=palette.INK, markersize=1.2)
    edge = max(radius, 1.15) + 0.02
    axes.set(xlim=(-edge, edge), ylim=(-edge, edge))
    axes.set_axis_off()
    return image
