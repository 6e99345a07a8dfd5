"""A new kind for unidata: 16-bit WAV clips in class folders."""

import wave
from pathlib import Path
from typing import NamedTuple

import numpy as np

import unidata


class Clips(NamedTuple):
    sound: np.ndarray
    labels: np.ndarray


class AudioDataset(unidata.BaseDataset):
    kind = "audio"

    def __init__(self, folder, frames=8000, **options):
        super().__init__(**options)
        self.dataset_dir, self.frames = Path(folder).resolve(), frames
        self.paths = sorted(self.dataset_dir.glob("*/*.wav"))
        self.class_names, self.labels = np.unique([p.parent.name for p in self.paths], return_inverse=True)

    def __len__(self):
        return len(self.paths)

    def read(self, indices, context):
        sound = np.zeros((len(indices), self.frames), np.float32)
        places = context.random("start") if context.training else np.zeros(len(indices))
        for row, index, place in zip(sound, indices, places, strict=True):
            with wave.open(str(self.paths[index])) as clip:
                if clip.getsampwidth() != 2:
                    raise ValueError(f"{self.paths[index]} is not 16-bit. Convert it.")
                clip.setpos(int(place * max(clip.getnframes() - self.frames, 0)))
                first_channel = np.frombuffer(clip.readframes(self.frames), "<i2")[:: clip.getnchannels()]
            row[: len(first_channel)] = first_channel / 32768
        return Clips(sound, self.labels[indices])

    def split_classes(self):
        return self.labels

    @classmethod
    def recognise(cls, path):
        return 2 * any(path.glob("*/*.wav"))

    @classmethod
    def sample(cls, folder):
        for pitch in range(200, 600, 10):
            (path := folder / ("low" if pitch < 400 else "high") / f"{pitch}.wav").parent.mkdir(exist_ok=True)
            with wave.open(str(path), "wb") as clip:
                clip.setparams((1, 2, 8000, 0, "NONE", ""))
                clip.writeframes((9000 * np.sin(np.arange(12000) * np.pi * pitch / 4000)).astype("<i2"))
        return cls(folder).preprocess(batch_size=8)
