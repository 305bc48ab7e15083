"""Score a recording as if it were live."""

import argparse
from pathlib import Path

from ._options import add_calibration, add_headless, add_output_folder, add_recording_options, speed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="REC", help="XDF, or what MNE reads")
    add_calibration(parser)
    add_recording_options(parser)
    add_headless(parser)
    parser.add_argument("--speed", type=speed, metavar="X|max", help="by default 1, or max when headless")
    add_output_folder(parser)


def run(args: argparse.Namespace) -> None:
    from ...acquisition.recording import open_recording
    from ..session.results.replay import replay

    replay(
        open_recording(args.recording, events=args.events, codes=args.codes, stream=args.stream),
        args.output,
        calibration=args.calibration,
        speed=args.speed,
        headless=args.headless,
        overwrite=args.overwrite,
    )
