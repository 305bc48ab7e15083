"""No command loads a heavy library that it does not use."""

import re
import subprocess
import sys

import pytest

from limen.app import api

NAMES = ("Fp1", "Fz", "C3", "Cz", "C4", "Pz", "T7", "T8")
SCREEN_AND_SOUND = {"psychopy", "psychtoolbox", "PyQt6", "pyqtgraph"}
HEAVY = SCREEN_AND_SOUND | {"mne", "sklearn"}
NUMERIC = {"scipy", "pandas", "matplotlib"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imports")
    path = api.simulate(
        folder / "s/recording.xdf", api.Patient(names=NAMES, sfreq=100, strength=2), trials=96
    )
    api.calibrate([api.open_recording(path)], folder / "c.npz")
    return folder


@pytest.mark.parametrize(
    ("command", "status", "unused"),
    [
        ("--help", 0, HEAVY | NUMERIC | {"numpy"}),
        ("replay --no-such-option", 2, HEAVY | NUMERIC | {"numpy"}),
        ("inspect s/recording.xdf", 0, HEAVY | NUMERIC),
        ("stream s/recording.xdf --speed 0", 1, HEAVY | NUMERIC),
        ("calibrate s/recording.xdf -o d.npz", 0, HEAVY | {"matplotlib"}),
        ("replay s/recording.xdf --calibration c.npz --headless -o replay", 0, HEAVY),
        ("listen --calibration missing.npz --headless -o listen", 1, HEAVY),
        ("check disk", 0, HEAVY),
        ("unblind s -o unblind", 1, HEAVY),
        ("blink state-trace missing.tsv", 1, HEAVY),
        ("blink model --data missing.tsv", 1, HEAVY),
        # These take the places of electrodes from MNE, or write through it.
        (
            "run passive --simulate --calibration c.npz --trials 2 --speed max --headless -o run",
            0,
            SCREEN_AND_SOUND,
        ),
        ("simulate --trials 1 -o one.xdf", 0, SCREEN_AND_SOUND | {"sklearn"}),
        ("assess missing.xdf -o assess", 1, SCREEN_AND_SOUND),
        ("export s -o bids", 0, SCREEN_AND_SOUND),
        ("study s -o study", 1, SCREEN_AND_SOUND),
    ],
)
def test_a_command_loads_only_what_it_uses(folder, command, status, unused):
    python = [sys.executable, "-X", "importtime", "-m", "limen.app"]
    done = subprocess.run(
        [*python, *command.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    loaded = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.M))
    assert (done.returncode, "limen" in loaded) == (status, True), done.stderr[-500:]
    assert loaded & unused == set()
