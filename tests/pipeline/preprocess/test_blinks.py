import numpy as np
import pytest
from numpy.testing import assert_array_equal


def rms(values):
    return float(np.sqrt((np.asarray(values) ** 2).mean()))


@pytest.mark.parametrize(
    ("extra", "blinks"),
    [
        ([], {}),
        (["VEOG"], {}),
        (["EXG8"], {"method": "component", "channels": "exg8"}),
        (["EXG8"], {"channels": ["Fp1", "EXG8"]}),
        ([], "ica"),
    ],
)
def test_blinks_go_and_the_rest_stays(simulate, run, extra, blinks):
    raw = simulate(seconds=100, blinks=True, extra=extra)
    truth = run(simulate(seconds=100), reject_uv=None).epochs.eeg
    before = run(raw, blinks="none", reject_uv=None).epochs.eeg
    after = run(raw, blinks=blinks)
    assert after.trials.kept.all()
    assert after.remarks.keys() == set(extra)
    assert rms(after.epochs.eeg - truth) < (0.15 if blinks == "ica" else 0.1) * rms(before - truth)
    assert rms(after.epochs.eeg - truth) < 0.25 * rms(truth)


def test_default_leaves_small_caps_and_blinkless_data_alone(simulate, run):
    for raw in (simulate(["TP9", "AF7", "AF8", "TP10"], blinks=True), simulate(extra=["VEOG"])):
        result = run(raw)
        assert result.quality.blinks.startswith("Not corrected")
        assert_array_equal(result.epochs.eeg, run(raw, blinks="none").epochs.eeg)


@pytest.mark.parametrize("shape", [{"Fp1": 150}, {"Fp1": 150, "Fp2": 150, "Fz": 220, "Cz": 250}])
def test_other_large_events_are_not_taken_for_blinks(simulate, run, shape):
    raw = simulate()
    wave = sum(np.exp(-0.5 * ((raw.times - onset - 0.3) / 0.06) ** 2) for onset in raw.annotations.onset[::3])
    for name, height in shape.items():
        raw[name, :] = raw.get_data(name) + height * 1e-6 * wave
    assert "not known to peak near the eyes" in run(raw, detect_bad_channels=False).quality.blinks
