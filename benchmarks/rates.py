"""Long benchmarks that count outcomes: resumable runs, and rates with exact intervals."""

import argparse
import json
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits
from tqdm import tqdm


def parser(description, seeds):
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument("--seeds", type=int, default=seeds, help=f"for each case (default {seeds})")
    arguments.add_argument(
        "--results", type=Path, metavar="FILE", help="keep results here, and resume from them"
    )
    return arguments


def run(measure, cases, results):
    """A table with `measure(**case)` for each case, and for all that the file of results already holds."""
    lines = results.read_text().splitlines() if results and results.exists() else []
    rows = [json.loads(line) for line in lines]
    done = [{key: row[key] for key in cases[0]} for row in rows] if cases else []
    with threadpool_limits(1):
        for case in tqdm([case for case in cases if case not in done], disable=None):
            rows.append(case | measure(**case))
            if results:
                with results.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
    return pd.DataFrame(rows)


def rate(hits):
    """Such as `41/50, 82% (69–91)`, with Clopper and Pearson's 95% interval."""
    k, n = int(sum(hits)), len(hits)
    low, high = binomtest(k, n).proportion_ci()
    return f"{k}/{n}, {k / n:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def show(table, by, **columns):
    """Print a Markdown table with a row for each group. Each column is a function of the group."""
    print(f"| {' | '.join([*by, *columns])} |\n|{'---|' * (len(by) + len(columns))}")
    for key, group in table.groupby(by, sort=False):
        print(f"| {' | '.join([*map(str, key), *(column(group) for column in columns.values())])} |")
    print()
