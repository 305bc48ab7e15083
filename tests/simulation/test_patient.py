import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch
from scipy.special import expit
from sessions import small_patient

from limen.acquisition.quality import channel_quality
from limen.acquisition.recording import open_recording
from limen.app.simulation.amplifier import Amplifier
from limen.app.simulation.head import LARGEST_LATE
from limen.app.simulation.listener import Percept
from limen.app.simulation.patient import Patient


@pytest.fixture(scope="module")
def head():
    return small_patient().head()


def late_sizes(kind, snr_db, n_trials=2000):
    listener = Patient(kind, threshold=-9).listener()
    return np.array([listener.hear(2.5 * i, snr_db).sizes.get("late", 0) for i in range(n_trials)])


@pytest.mark.parametrize("snr_db", [-12, -9, -7])
def test_two_states_are_all_or_none_and_graded_is_between(snr_db):
    two_state, graded = late_sizes("two-state", snr_db), late_sizes("graded", snr_db)
    assert (two_state > 0).mean() == pytest.approx(expit(snr_db + 9), abs=0.03)
    assert two_state[two_state > 0].min() > 0.3
    assert graded.min() > 0
    assert graded.mean() == pytest.approx(two_state.mean(), abs=0.04)


def test_no_late_response_without_a_sound_or_in_the_kinds_that_have_none():
    assert not late_sizes("two-state", None).any()
    assert not late_sizes("early-only", 10).any()
    assert not late_sizes("none", 10).any()


def test_the_background_looks_like_eeg():
    head = Patient().head()
    data, names = head.read(30_000), head.montage.names
    assert data.shape[1] == 64 and head.montage.sfreq == 500
    assert {channel.state for channel in channel_quality(data[:10_000], head.montage)} == {"good"}
    _, power = welch(data[:, names.index("Oz")], 500, nperseg=500)
    assert power[2] > power[20] > power[40]
    assert power[10] > 2 * power[14] and power[50] > 2 * power[45]
    correlation = np.corrcoef(data.T)[names.index("Cz")]
    assert correlation[names.index("C1")] > 0.7 > correlation[names.index("Oz")]
    assert data[:, names.index("Fp1")].max() > 80


def test_another_sitting_is_the_same_person_with_new_noise():
    first, second = small_patient(), small_patient(sitting=1)
    assert first.listener().threshold == second.listener().threshold
    assert abs(np.corrcoef(*(np.diff(each.head().read(2000)[:, 0]) for each in (first, second)))[0, 1]) < 0.3


def test_a_real_recording_can_be_the_background(shared):
    recording = open_recording(shared / "data/formats/S001R01.edf")
    head = Patient(background=recording).head()
    assert head.montage.names == recording.montage.names and head.montage.simulated
    once, again = np.split(head.read(2 * round(recording.duration * 160 + 1)), 2)
    np.testing.assert_array_equal(once, again)


def test_a_noisy_background_does_not_get_a_response_as_large_as_a_k_complex(shared):
    patient = Patient(background=open_recording(shared / "data/formats/S001R01.edf"))
    silent, stimulated = patient.head(), patient.head()
    stimulated.evoke(Percept(0.0, True, 1.0, {"late": 1.0}, 0.0), 0.0)
    assert 10 < np.abs(stimulated.read(160) - silent.read(160)).max() <= LARGEST_LATE


@given(st.lists(st.floats(0, 0.1), min_size=2, max_size=8))
def test_every_pulse_reaches_the_trigger_channel_however_late_it_is_read(head, waits):
    now, line = [0.0], []
    amplifier = Amplifier(head, lambda: now[0], "test")
    for code, wait in enumerate(waits, start=1):
        amplifier.receive(bytes([code, 0]))
        now[0] += wait
        line += amplifier.pull()[0][:, -1].tolist()
    now[0] += 1
    line = np.array(line + amplifier.pull()[0][:, -1].tolist())
    assert line[np.diff(line, prepend=0) > 0].tolist() == list(range(1, len(waits) + 1))
