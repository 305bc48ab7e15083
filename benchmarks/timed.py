"""Runs a command, and prints the seconds that it spent in one function of `limen.app.api`.

python -m benchmarks.timed FUNCTION COMMAND [ARGUMENT ...]
python -m benchmarks.timed FUNCTION --use RECORDING CALIBRATION     for a function without a command
"""

import sys
import time
from contextlib import contextmanager

from limen.app import api
from limen.app.cli.main import main


@contextmanager
def stopwatch():
    began = time.perf_counter()
    yield
    print(f"\nfunction: {time.perf_counter() - began:.2f}")


def use(name, path, calibration):
    """Each is timed with the work that it puts off, such as reading."""
    import numpy as np

    from limen.acquisition.feed import Chunk

    function, recording = getattr(api, name), api.open_recording(path)
    if name == "from_arrays":
        data = np.concatenate(
            [item.data.astype("f4") for item in recording.items() if isinstance(item, Chunk)]
        )
    elif name == "make_scorer":
        calibration = api.Calibration.load(calibration)
    with stopwatch():
        match name:
            case "open_recording":
                sum(1 for _ in function(path).items())
            case "from_arrays":
                sum(1 for _ in function(data, recording.montage, []).items())
            case "make_scorer":
                scorer = function(calibration, recording.montage)
                sum(len(scorer.push(item)) for item in recording.items())
            case "Calibration":
                function.load(calibration)
            case "Patient":
                head = function().head()
                for _ in range(round(recording.duration)):
                    head.read(round(head.montage.sfreq))


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    if arguments[0] == "--use":
        use(name, *arguments[1:])
    else:
        # Commands import their function when they run, and so get the one with the stopwatch.
        function = getattr(api, name)
        setattr(sys.modules[function.__module__], name, stopwatch()(function))
        sys.exit(main(arguments))
