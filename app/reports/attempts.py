"""A patient's attempts over days, listed and plotted together. None is left out, whatever it found."""

from collections.abc import Sequence

from markupsafe import Markup
from scipy.special import bdtrc

from ..session.store.attempt import Attempt
from . import palette
from .page import embed, new_figure, styled

_PANELS = {
    "Held-out AUC": ("decoder", "auc"),
    "Threshold (dB SNR)": ("transition", "threshold"),
    "Separation (d′)": ("transition", "separation"),
}


def replication(attempts: Sequence[Attempt]) -> str:
    """What the attempts amount to, allowing for how many there were."""
    n = len(attempts)
    found = [attempt for attempt in attempts if attempt.outcome == "two-state"]
    if n == 1:
        return ""
    if not found:
        return f"None of the {n} attempts has shown two states."
    days = len({attempt.started.astimezone().date() for attempt in found})
    alpha = max(attempt.figure("alpha") or 0.05 for attempt in attempts)
    chance = float(bdtrc(len(found) - 1, n, alpha))
    where = (
        f"on {days} different days" if days > 1 else "on one day only, so the result is not yet replicated"
    )
    return (
        f"Two states were shown in {len(found)} of {n} attempts, {where}. With a graded response, {n} "
        f"independent attempts would give {len(found)} or more such findings with a probability of up to "
        f"{chance:.2g}."
    )


@styled
def plot_attempts(attempts: Sequence[Attempt]) -> Markup | None:
    """A row for each attempt, with its estimates and their 95% intervals."""
    if len(attempts) < 2:
        return None
    figure = new_figure(min(0.85 + 0.22 * len(attempts), 8))
    *panels, clinical = figure.subplots(1, len(_PANELS) + 1, sharey=True)
    for place, attempt in enumerate(attempts):
        marker = {"marker": "o", "color": palette.INK, "markersize": 5, "clip_on": False}
        marker["markerfacecolor"] = palette.INK if attempt.outcome == "two-state" else palette.PAPER
        for axes, (part, name) in zip(panels, _PANELS.values(), strict=True):
            if (value := attempt.figure(part, name)) is not None:
                axes.plot(attempt.figure(part, f"{name}_interval"), [place] * 2, color=palette.INK)
                axes.plot(value, place, **marker)
        if attempt.crs_r is not None:
            clinical.plot(attempt.crs_r, place, **marker)
    for axes, title in zip((*panels, clinical), (*_PANELS, "CRS-R before"), strict=True):
        axes.set_title(title)
        axes.grid(axis="y", color=palette.PANEL)
        if not axes.lines:
            axes.set_xticks([])
    panels[0].axvline(0.5, color=palette.RULE, zorder=0)
    panels[0].set_xlim(min(0.4, panels[0].get_xlim()[0]), 1)
    panels[2].set_xlim(left=0)
    clinical.set(xlim=(0, 23), ylim=(len(attempts) - 0.5, -0.5))
    names = [f"{n}   {attempt.started.astimezone():%d %b}" for n, attempt in enumerate(attempts, start=1)]
    clinical.set_yticks(range(len(attempts)), names)
    return embed(figure, "All attempts together")
