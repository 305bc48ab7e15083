"""Whole sessions on the simulated clock."""

import json
import math
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sessions import Operator, quick_protocol, simulated_run, small_patient
from sklearn.metrics import roc_auc_score

from limen.app.session.history import History
from limen.app.session.replay import replay
from limen.app.session.run import run, start
from limen.app.session.scoring import score_files
from limen.app.session.setup import Setup
from limen.app.simulation.amplifier import DeadChannel, Outage
from limen.calibration.file import Calibration
from limen.calibration.training import AtChance


def read(folder):
    return pd.read_csv(folder / "trials.tsv", sep="\t")


def quick_bedside():
    hearing = {"sounds": 40, "noise": 20, "interval": [1.3, 1.4]}
    return quick_protocol("bedside", blocks=9, hearing=hearing)


def test_passive_run_tells_the_true_states_apart(tmp_path, calibration_file):
    seen = []
    results = simulated_run(quick_protocol(), tmp_path, calibration=calibration_file, on_trial=seen.append)
    table = read(tmp_path)
    assert list(table.columns[:5]) == ["onset", "duration", "trial_type", "snr_db", "block"]
    assert table["trial"].tolist() == list(range(1, 97))
    assert (table["status"] == "scored").all() and (table["simulated"] == 1).all()
    near = table[table["snr_db"] < results.calibration.states.threshold + 2]
    assert roc_auc_score(near["true_high"], near["log_bf"]) > 0.9
    np.testing.assert_allclose([trial.p_high for trial in seen], table["p_high"])
    assert {path.name for path in tmp_path.iterdir()} == {
        "recording.xdf",
        "calibration.npz",
        "trials.tsv",
        "report.html",
    }
    assert tmp_path.stat().st_mode & 0o077 == 0


def test_simulated_runs_repeat_and_leave_the_data_folder_alone(tmp_path, calibration_file, data_folder):
    for name in "ab":
        simulated_run(quick_protocol(), tmp_path / name, calibration=calibration_file, trials=6, code="P-1")
    assert (tmp_path / "a/trials.tsv").read_text() == (tmp_path / "b/trials.tsv").read_text()
    assert not list(data_folder.iterdir())


def test_calibration_run_reports_only_held_out_scores(tmp_path):
    results = simulated_run(quick_protocol("calibration", blocks=3), tmp_path / "run")
    assert results.calibration.states.threshold == pytest.approx(small_patient().listener().threshold, abs=2)
    np.testing.assert_allclose(read(tmp_path / "run")["score"], results.calibration.scores)
    replayed = replay(tmp_path / "run/recording.xdf", tmp_path / "replay")
    np.testing.assert_allclose(replayed.trials["score"], results.calibration.scores)


def test_calibration_run_at_chance_keeps_the_recording_and_writes_no_calibration(tmp_path):
    with pytest.raises(AtChance):
        simulated_run(quick_protocol("calibration"), tmp_path, small_patient("none"))
    assert {path.name for path in tmp_path.iterdir()} == {"recording.xdf", "trials.tsv", "report.html"}


def test_bedside_finds_a_threshold_far_from_the_papers_and_two_states(tmp_path):
    results = simulated_run(quick_bedside(), tmp_path / "run", small_patient(threshold=-15.0), code="P-1")
    table = read(tmp_path / "run")
    assert table["phase"].unique().tolist() == ["hearing", "calibration", "passive"]
    assert results.calibration.states.threshold == pytest.approx(-15, abs=1)
    assert table[table["phase"] == "passive"]["snr_db"].median() == pytest.approx(-15, abs=1)
    assert json.loads((tmp_path / "run/finding.json").read_text())["outcome"] == "two-state"
    replayed = replay(tmp_path / "run/recording.xdf", tmp_path / "replay")
    np.testing.assert_allclose(replayed.trials["log_bf"], table["log_bf"], atol=1e-6)
    with pytest.raises(ValueError, match="second look"):
        simulated_run(quick_bedside(), tmp_path / "run", code="P-1", resume=True)


def test_bedside_never_passes_the_ceiling_for_a_deaf_patient(tmp_path):
    protocol = quick_bedside()
    results = simulated_run(protocol, tmp_path, small_patient(threshold=25.0))
    assert results.trials["snr_db"].max() + protocol.sound.noise_db <= 75
    assert results.calibration is None
    assert results.finding.outcome == "no-response"


def test_a_resumed_session_plays_what_was_left(tmp_path, calibration_file):
    protocol = quick_protocol(blocks=1)
    setup = Setup(tmp_path, protocol, simulated=small_patient(), calibration=calibration_file, speed=30)
    operator = Operator(start(setup))
    operator.sees_scored(3)
    n_before = len(operator.running.results().trials)
    assert n_before < 48
    with pytest.raises(FileExistsError, match="--resume"):
        simulated_run(protocol, tmp_path)
    with pytest.raises(ValueError, match="unchanged protocol"):
        simulated_run(quick_protocol(blocks=2), tmp_path, resume=True)
    table = simulated_run(protocol, tmp_path, resume=True).trials
    assert table["trial"].tolist() == list(range(1, 49))
    assert table["recording"].tolist() == ["recording.xdf"] * n_before + ["recording-2.xdf"] * (48 - n_before)


def test_care_goes_on(tmp_path, calibration_file):
    setup = Setup(
        tmp_path, quick_protocol(), simulated=small_patient(), calibration=calibration_file, speed=20
    )
    operator = Operator(start(setup))
    rig = operator.running.session.rig
    operator.sees_scored(2)
    operator.does("pause")
    operator.does("note", "bolus")
    operator.resumes()
    operator.sees_scored()
    rig.disturb(Outage(2.5))
    operator.is_told("EEG")
    operator.until(lambda: "is back" in operator.progress.alert)
    assert operator.progress.state == "paused"
    operator.resumes()
    rig.disturb(DeadChannel("Cz"))
    operator.sees_scored(8)
    results = operator.running.results()

    history = History(score_files([tmp_path / "recording.xdf"], results.calibration))
    assert history.entries("note") == [{"text": "bolus"}]
    assert len(history.entries("pause")) == len(history.entries("resume")) == 2
    assert history.entries("channels dropped")[0]["names"] == ["Cz"]
    assert results.trials["trial"].tolist() == list(range(1, len(results.trials) + 1))
    np.testing.assert_allclose(
        [trial.log_bf for trial in history.trials], results.trials["log_bf"], atol=1e-6
    )
    assert "bolus" in (tmp_path / "report.html").read_text()


def test_another_patients_calibration_is_refused(tmp_path, calibration_file):
    replace(Calibration.load(calibration_file), patient="P-1").save(tmp_path / "theirs.npz")
    with pytest.raises(ValueError, match="that of P-1, not of P-2"):
        simulated_run(quick_protocol(), tmp_path / "run", calibration=tmp_path / "theirs.npz", code="P-2")
    assert not (tmp_path / "run").exists()


def test_yesterdays_calibration_is_checked_on_new_trials(tmp_path, calibration_file):
    calibration, old = Calibration.load(calibration_file), tmp_path / "old.npz"
    replace(calibration, created=calibration.created - timedelta(days=1)).save(old)
    table = simulated_run(quick_protocol(), tmp_path / "same", calibration=old, trials=4).trials
    assert table["phase"].fillna("").tolist() == ["calibration check"] * 48 + [""] * 4
    with pytest.raises(ValueError, match="does not hold today"):
        simulated_run(quick_protocol(), tmp_path / "deaf", small_patient("none"), calibration=old)
    assert len(read(tmp_path / "deaf")) == 48


@pytest.mark.parametrize(
    ("protocol", "options", "words"),
    [
        ("calibration", {}, "limen check level"),
        ("passive", {}, "needs a calibration"),
        ("bedside", {"patient": "P-1"}, "needs its window"),
        ("calibration", {"speed": math.inf}, "needs --simulate"),
        ("calibration", {"simulate": "two-state", "audible": True}, "limen check level"),
        ("calibration", {"simulate": "three-state"}, "Choose from"),
        ("calibration", {"simulate": "none", "patient": "../other"}, "study code"),
        ("calibration", {"simulate": "none", "eeg": False}, "needs EEG"),
    ],
)
def test_refusals_come_before_anything_is_written(tmp_path, protocol, options, words):
    with pytest.raises(ValueError, match=words):
        run(protocol, tmp_path / "run", headless=True, **options)
    assert not list(tmp_path.iterdir())


def test_not_even_overwrite_replaces_a_real_recording(tmp_path, shared):
    real = (shared / "data/xdf/ssvep_example.xdf").read_bytes()
    (tmp_path / "recording.xdf").write_bytes(real)
    with pytest.raises(FileExistsError, match="already holds a session"):
        simulated_run(quick_protocol("calibration"), tmp_path, overwrite=True)
    assert (tmp_path / "recording.xdf").read_bytes() == real
