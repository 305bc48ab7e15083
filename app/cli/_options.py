"""Options that several commands share."""

import argparse
from pathlib import Path


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    trials = parser.add_mutually_exclusive_group()
    trials.add_argument(
        "--events",
        type=Path,
        metavar="TABLE",
        help="the trials of a recording made elsewhere: onset, duration, trial_type, snr_db, block",
    )
    trials.add_argument(
        "--codes", type=Path, metavar="TABLE", help="what its markers mean: marker, trial_type, snr_db"
    )
    parser.add_argument("--stream", metavar="NAME", help="the EEG stream to use, if there are several")


def add_output_folder(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", required=required, help="folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace results that are already there")
