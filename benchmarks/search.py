"""The search for the threshold beside the paper's fixed levels, with real EEG as the background.

    python -m benchmarks.search --results search.jsonl

Simulated patients have thresholds anywhere from −16 to −2 dB, and onsets are 2–3 s apart. The
threshold is read after 144 trials (6 minutes), and the finding is made once, after 288 (12 minutes).

    bedside   the search as `limen run bedside` runs it, after a hearing check whose trials are pooled
    search    the search with no hearing check, so that all of its sound is in the 12 minutes
    fixed     the paper's six levels
"""

import numpy as np

from limen.app.simulation.patient import Patient
from limen.app.simulation.recordings import PAPER_LEVELS, Sitting
from limen.calibration.finding import assess
from limen.calibration.search import SEARCH_TRIALS, plan_block
from limen.calibration.training import AtChance, held_out_scores
from limen.calibration.trials import collect

from . import rates
from .finding import FIRST_SEED, STRENGTHS, background
from .responses import PEOPLE

RULES = ("bedside", "search", "fixed")
KINDS = ("two-state", "graded", "graded-drifting", "graded-jitter")
N_TRIALS, BLOCK = 288, 24
HEARING_CHECK = [[5.0] * 30 + [None] * 10] * 4
CEILING = 8.0
LAG = 7
"""Trials that are still to be scored when the next block is planned."""


def plan(recorded, n_planned):
    """The next block, from what a live session would have by then."""
    if recorded is None:
        return plan_block(np.empty(0), np.empty(0), n_planned, CEILING)
    data = collect([recorded.recording]).subset(slice(-LAG if n_planned else None))
    try:
        score = held_out_scores(data)
    except AtChance:
        score = np.full(len(data), np.nan)
    return plan_block(score, data.snr_db, n_planned, CEILING)


def measure(rule, listener, kind, person, seed):
    seed = 10 * seed + int(person[1:])
    threshold = np.random.default_rng(seed).uniform(-16, -2)
    sitting = Sitting(Patient(kind, seed, threshold, STRENGTHS[listener], background(person)))
    recorded = sitting.play(*HEARING_CHECK) if rule == "bedside" else None
    n_played, levels, error = 0, list(PAPER_LEVELS) * 4, np.inf
    if rule == "fixed":
        n_played, recorded = SEARCH_TRIALS, sitting.play(*[levels] * (SEARCH_TRIALS // BLOCK))
    while True:
        planned = plan(recorded, n_played)
        if n_played == SEARCH_TRIALS and planned.estimate:
            error = planned.estimate.threshold - threshold
        if rule == "fixed":
            break
        levels = planned.levels
        if planned.frozen or planned.problem:
            break
        n_played, recorded = n_played + BLOCK, sitting.play(levels)
    recorded = sitting.play(*[levels] * ((N_TRIALS - n_played) // BLOCK))
    finding = assess(collect([recorded.recording]))
    flags = [flag.name for flag in finding.flags]
    return {
        "threshold": threshold,
        "error": error,
        "searched": n_played,
        "outcome": finding.outcome,
        "flags": flags,
    }


def main():
    parser = rates.parser(__doc__, seeds=10)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--listeners", nargs="+", choices=STRENGTHS, default=("attending",))
    args = parser.parse_args()
    cases = [
        {"rule": rule, "listener": listener, "kind": kind, "person": person, "seed": FIRST_SEED + seed}
        for seed in range(args.seeds)
        for person in PEOPLE
        for listener in args.listeners
        for rule in args.rules
        for kind in args.kinds
    ]
    rates.show(
        rates.run(measure, cases, args.results).sort_values(["listener", "rule"], kind="stable"),
        ["listener", "rule", "kind"],
        **{
            "within 1 dB": lambda group: rates.rate(group.error.abs() <= 1),
            "two-state": lambda group: rates.rate(group.outcome == "two-state"),
        },
    )


if __name__ == "__main__":
    main()
