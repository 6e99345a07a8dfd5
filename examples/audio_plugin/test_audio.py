import wave

import numpy as np
from unidata_audio import AudioDataset

from unidata.testing import check_dataset


def test_the_promises(tmp_path):
    check_dataset(AudioDataset.sample(tmp_path))


def test_a_clip_is_decoded_once_and_keeps_its_pitch(tmp_path, monkeypatch):
    data = AudioDataset.sample(tmp_path).reset_preprocessing().preprocess(rate=4000, frames=4000)
    first = data.get_batch()
    assert np.abs(np.fft.rfft(first.sound[0])).argmax() == 400
    monkeypatch.delattr(wave, "open")
    assert np.array_equal(data.get_batch().sound, first.sound)
