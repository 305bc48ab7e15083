"""The time and peak memory of every command and of every function in `limen.app.api`, beside a peer.

python -m benchmarks.everything [JOB ...] [--sizes small usual large]

Each job is a process of its own, so `total` includes start-up; `function` is the part spent in the call to
`limen.app.api`. `large` is ten times `usual`, and takes 5 GB of disk. Peers are in `by_hand.py`.
"""

import argparse
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from tqdm import tqdm

from .cost import limen, measure, python

SIZES = ("small", "usual", "large")


@dataclass
class Job:
    input: str
    command: list[str]
    peer: list[str] | None = None
    beside: list[str] | None = None
    """The other end of a stream."""


@dataclass
class Inputs:
    """The files of one size, each made when it is first needed."""

    root: Path
    size: str
    out: Path = field(init=False)

    def __post_init__(self):
        self.out = self.root / "out"
        self.trials = self.pick(96, 288, 2880)
        self.described = f"{self.trials} trials, 64 channels"

    def pick(self, *amounts):
        return amounts[SIZES.index(self.size)]

    def made(self, name, command):
        if not (self.root / name).exists():
            measure(command(self.root / name))
        return self.root / name

    @property
    def recording(self):
        options = ("--trials", self.trials, "--sitting", 1)
        return self.made("session/recording.xdf", lambda path: limen("simulate", *options, "-o", path))

    @property
    def training(self):
        return self.made("training.xdf", lambda path: limen("simulate", "-o", path))

    @property
    def calibration(self):
        return self.made("calibration.npz", lambda path: limen("calibrate", self.training, "-o", path))

    @property
    def peers_model(self):
        return self.made("model", lambda path: by_hand("calibrate", self.training, path))

    def protocol(self, preset, blocks):
        text = (files("limen.stimulus") / f"presets/{preset}.toml").read_text(encoding="utf-8")
        (path := self.root / f"{preset}.toml").write_text(
            re.sub(r"(?m)^blocks = \d+", f"blocks = {blocks}", text)
        )
        return path


def timed(function, *arguments):
    return python("benchmarks.timed", function, *arguments)


def by_hand(*arguments):
    return python("benchmarks.by_hand", *arguments)


def help_(given):
    return Job("", limen("--help"))


def check(given):
    return Job("the disk", limen("check", "disk", "--folder", given.root))


def blink_model(given):
    return Job("1,568 trials", timed("blink_model", "blink", "model", "-o", given.out))


def state_trace(given):
    people = given.pick(4, 18, 180)
    table = given.made("blink.tsv", lambda path: python("benchmarks.inputs", "blink", path, people))
    return Job(f"{people} people", timed("state_trace", "blink", "state-trace", table, "-o", given.out))


def simulate(given):
    options = ("--trials", given.trials, "-o", given.out / "simulated.xdf")
    return Job(given.described, timed("simulate", "simulate", *options))


def inspect(given):
    command = timed("summarise", "inspect", given.recording)
    return Job(given.described, command, by_hand("inspect", given.recording))


def calibrate(given):
    command = timed("calibrate", "calibrate", given.recording, "-o", given.out / "calibration.npz")
    return Job(given.described, command, by_hand("calibrate", given.recording, given.root / "unused"))


def assess(given):
    return Job(given.described, timed("assess_recordings", "assess", given.recording, "-o", given.out))


def replay(given):
    options = ("--calibration", given.calibration, "--headless", "-o", given.out)
    peer = by_hand("replay", given.recording, given.peers_model, given.out)
    return Job(given.described, timed("replay", "replay", given.recording, *options), peer)


def export(given):
    command = timed("export", "export", given.recording.parent, "-o", given.out)
    return Job(given.described, command, by_hand("export", given.recording, given.out))


def _streaming(given):
    listening = ("listen", "--calibration", given.calibration, "--headless", "-o", given.out)
    return f"{given.described}, at 40×", ("stream", given.recording, "--speed", 40), listening


def stream(given):
    described, streaming, listening = _streaming(given)
    return Job(described, timed("serve", *streaming), beside=limen(*listening))


def listen(given):
    described, streaming, listening = _streaming(given)
    return Job(described, timed("listen", *listening), beside=limen(*streaming))


def run(given):
    trials = given.pick(48, 288, 2880)
    options = (
        "--simulate",
        "--speed",
        "max",
        "--headless",
        "--calibration",
        given.calibration,
        "-o",
        given.out,
    )
    protocol = given.protocol("passive", trials // 48)
    return Job(
        f"{trials} trials, simulated clock", timed("run", "run", protocol, "--trials", trials, *options)
    )


def demo(given):
    trials = given.pick(4, 48, 480)
    return Job(
        f"{trials} trials in real time",
        timed("demo", "demo", "--trials", trials, "--headless", "-o", given.out),
    )


def unblind(given):
    options = ("--simulate", "--speed", "max", "--headless")
    first = given.made(
        "run-0", lambda path: limen("run", given.protocol("neurofeedback", 4), *options, "-o", path)
    )
    runs = [given.root / f"run-{number}" for number in range(given.pick(1, 8, 80))]
    for folder in runs[1:]:
        shutil.copytree(first, folder, copy_function=os.link)
    return Job(f"{len(runs)} runs of 160 trials", timed("unblind", "unblind", *runs, "-o", given.out))


def study(given):
    people, trials = given.pick((2, 192), (2, 480), (20, 480))
    bids = given.made("bids", lambda path: python("benchmarks.inputs", "study", path, people, trials))
    return Job(f"{people} people, {trials} trials", timed("run_study", "study", bids, "-o", given.out))


def _from_python(function):
    return lambda given: Job(given.described, timed(function, "--use", given.recording, given.calibration))


_ONE_SIZE = {"help": help_, "check": check, "blink-model": blink_model}
_COMMANDS = (simulate, inspect, calibrate, assess, replay, export, stream, listen, run, unblind, study, demo)
_FUNCTIONS = ("open_recording", "from_arrays", "make_scorer", "Calibration", "Patient")
JOBS = {
    **_ONE_SIZE,
    "blink-state-trace": state_trace,
    **{function: _from_python(function) for function in _FUNCTIONS},
    **{job.__name__: job for job in _COMMANDS},
}


def row(name, given):
    job = JOBS[name](given)
    with ThreadPoolExecutor() as pool:
        other_end = job.beside and pool.submit(measure, job.beside)
        cost = measure(job.command)
        if other_end:
            other_end.result()
    shutil.rmtree(given.out, ignore_errors=True)
    inside = re.search(r"^function: (\S+)", cost.output, re.M)
    cells = [name, given.size, job.input, f"{cost.seconds:.2f}", f"{cost.processor:.2f}"]
    cells += [inside[1] if inside else "", f"{cost.megabytes:.0f}"]
    if job.peer:
        peer = measure(job.peer)
        shutil.rmtree(given.out, ignore_errors=True)
        ratios = f"{peer.seconds / cost.seconds:.1f}× total, {peer.processor / cost.processor:.1f}× CPU"
        cells.append(f"{ratios}, {peer.megabytes:.0f} MB")
    return f"| {' | '.join(cells + [''] * (8 - len(cells)))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"by default all: {' '.join(JOBS)}")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"there is no job {', '.join(sorted(unknown))}; choose among {' '.join(JOBS)}")
    os.environ["LIMEN_LSL_SESSION"] = f"benchmark-{os.getpid()}"
    print("| Job | Size | Input | Total, s | CPU, s | Function, s | Peak, MB | Peer |\n" + "|---" * 8 + "|")
    for size in args.sizes:
        names = [name for name in args.jobs or JOBS if size == args.sizes[0] or name not in _ONE_SIZE]
        with tempfile.TemporaryDirectory() as root:
            os.environ["LIMEN_DATA"] = str(Path(root, "data"))
            for name in tqdm(names, desc=size, disable=None, leave=False):
                tqdm.write(row(name, Inputs(Path(root), size)))


if __name__ == "__main__":
    main()
