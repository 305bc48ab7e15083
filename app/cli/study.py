"""Run the group analyses of Sergent et al. 2021 on a BIDS folder or on their public files."""

import argparse
import logging
from pathlib import Path

from ._options import add_output_folder

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the recordings of all the people")
    add_output_folder(parser, required=True)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="people to analyse at once (default: as cores and memory allow)",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers can read DIR")


def run(args: argparse.Namespace) -> None:
    from ..study.study import run_study

    report = run_study(
        args.folder, args.output, jobs=args.jobs, scheduler=args.scheduler, overwrite=args.overwrite
    )
    log.info("The report is %s", report)
