"""The report of a group study. Every figure is drawn from the table of the same name, and nothing else."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from ..study.design import LATE_MS
from ..study.tables import Study
from . import page
from . import study_dynamics as dynamics
from . import study_responses as responses
from .study_plots import split
from .wording import MISSING

_FOR_EACH_TASK: dict[str, Callable[[Any], Figure]] = {
    "behaviour": responses.behaviour,
    "audibility": responses.audibility,
    "mind-wandering": responses.mind_wandering,
    "evoked": responses.evoked,
    "topographies": responses.topographies,
    "evoked-profiles": responses.profiles,
    "evoked-by-report": responses.evoked_by_report,
    "topographies-by-report": responses.topographies_by_report,
    "order-control": responses.order_control,
    "generalisation": dynamics.generalisation,
    "sensitivity": dynamics.sensitivity,
    "cross-decoding": dynamics.cross_decoding,
    "projected-profiles": responses.profiles,
    "projected-distributions": responses.distributions,
    "projected-by-report": responses.projected_by_report,
    "correlation": responses.correlation,
    "model-comparison": dynamics.model_comparison,
    "predicted-reports": dynamics.prediction,
    "predicted-mind-wandering": dynamics.prediction,
    "beyond-the-paper": dynamics.beyond_the_paper,
}
_FOR_THE_STUDY: dict[str, Callable[[Any], Figure]] = {
    "source-maps": dynamics.source_maps,
    "source-regions": dynamics.source_regions,
    "model-distributions": responses.model_distributions,
    "model-profiles": responses.model_profiles,
}
_WORDS = {word.lower(): word for word in ("AUC", "dB", "EEG", "FDR", "SD", "SEM", "SNR")}
_WORDS |= {"chi2": "χ²", "cohens": "Cohen’s", "ms": "(ms)"}
_PRINTED = ("cleaning", "evoked-tests", "projected-tests", "mixed-model", "correlation-by-window", "findings")


def write_study_report(path: Path, study: Study, name: str) -> None:
    tables = study.tables
    figures = {name: _figures(name, table) for name, table in tables.items()}
    printed = {name: _as_text(tables[name]) for name in _PRINTED if name in tables}
    if "threshold-shifts" in tables:
        shifts = tables["threshold-shifts"].groupby(["task", "levels_shifted"]).size()
        printed["threshold-shifts"] = _as_text(shifts.rename("people").reset_index())
    remarks = tables["cleaning"].groupby(["task", "notes"], sort=False)["person"]
    page.write_page(
        path,
        "study.html",
        title=f"Group study: {name}",
        simulated=study.simulated,
        summary=_summary(tables),
        remarks=[(", ".join(people), task, note) for (task, note), people in remarks if note],
        figures=figures,
        printed=printed,
        left_out=study.left_out,
    )


@page.styled
def _figures(name: str, table: pd.DataFrame) -> list[tuple[str, Markup]]:
    """Each with the task that it shows."""
    if name in _FOR_THE_STUDY:
        return [("", page.embed(_FOR_THE_STUDY[name](table), name))]
    tasks = split(table, "task") if name in _FOR_EACH_TASK else []
    return [(task, page.embed(_FOR_EACH_TASK[name](rows), f"{name}, {task}")) for task, rows in tasks]


def _as_text(table: Any) -> pd.DataFrame:
    def text(cell: Any) -> str:
        if pd.isna(cell):
            return MISSING
        if pd.api.types.is_bool(cell):
            return "yes" if cell else "no"
        return f"{cell:.3g}".replace("-", "−") if isinstance(cell, float) else str(cell)

    def heading(name: str) -> str:
        return " ".join(_WORDS.get(word, word) for word in name.split("_"))

    shown = table.drop(columns=["notes", "explanation"], errors="ignore").astype(object)
    return shown.map(text).rename(columns=heading)


def _summary(tables: dict[str, Any]) -> dict[str, dict[str, str]]:
    """The main results of each task, in words."""
    summary = {}
    for task, sessions in split(tables["cleaning"], "task"):
        own = {name: table[table["task"] == task] for name, table in tables.items() if "task" in table}
        own = {name: table for name, table in own.items() if len(table)}
        facts = summary[task] = {"People": f"{sessions['used'].sum()} of {len(sessions)} used"}
        if "model-comparison" in own:
            late = own["model-comparison"]
            late = late[late["time_s"].between(LATE_MS[0] / 1000, LATE_MS[1] / 1000)]
            models = late.groupby("model", sort=False)
            title = f"Paper’s comparison, in {late['time_s'].nunique()} late windows"
            facts[title] = "\n".join(
                f"{model}: mean pxp {rows['pxp'].mean():.2f}, above 0.95 in {(rows['pxp'] > 0.95).sum()}, "
                f"past Simes’s threshold in {rows['significant'].sum()}"
                for model, rows in models
            )
            alone = dict(split(own["model-comparison"], "model"))["bifurcation"]["pxp_without_null"]
            times = own["model-comparison"]["time_s"][alone.index]
            facts["Without the null model"] = (
                f"Against the unimodal model alone, bifurcation has a mean pxp of "
                f"{alone[times.isin(late['time_s'])].mean():.2f} in those windows, and "
                f"{alone[times < 0].mean():.2f} before the sound."
            )
        if "beyond-the-paper" in own:
            best = dict(split(own["beyond-the-paper"], "model"))["two-state"].iloc[-1]
            decoder = "Limen’s" if best["decoder"] == "limen" else "the paper’s"
            facts["Against stronger rivals"] = (
                f"With {decoder} decoder, two states have a protected exceedance probability of "
                f"{best['pxp']:.2f}, where 0.50 is chance."
            )
        if "findings" in own:
            counts = own["findings"]["outcome"].value_counts()
            facts["Each person’s finding"] = ", ".join(f"{outcome}: {n}" for outcome, n in counts.items())
    return summary
