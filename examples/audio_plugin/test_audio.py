from unidata_audio import AudioDataset

from unidata.testing import check_dataset


def test_the_promises(tmp_path):
    check_dataset(AudioDataset.sample(tmp_path))
